/* The part of patch.cu that checks each global access against the allocations. */
#include "libtrace/probes/memory/bounds.h"

namespace
{

#define SPINS_MAX 2000000 /* about a second; then a thread continues without the evidence */
#define DISTANCE_BITS 24
#define ORDER_BITS (64 - DISTANCE_BITS)

template <typename T> PORTABLE T current(const T &shared_with_other_blocks)
{
    return const_cast<const volatile T &>(shared_with_other_blocks);
}

PORTABLE void raise_to(unsigned long long *maximum, unsigned long long value)
{
    if (value > current(*maximum))
        atomicMax(maximum, value);
}

/* Ranks a violation; higher is better. The violation that is nearest to an allocation shows best
 * which allocation was meant. At equal distances the thread with the lowest index wins. */
PORTABLE unsigned long long closeness_of(unsigned long long distance)
{
    unsigned long long block =
        blockIdx.x + 1ULL * gridDim.x * (blockIdx.y + 1ULL * gridDim.y * blockIdx.z);
    unsigned long long order =
        block * 1024 + threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
    distance = min(distance, (1ULL << DISTANCE_BITS) - 2);
    return ~(distance << ORDER_BITS | min(order, (1ULL << ORDER_BITS) - 1));
}

PORTABLE void write_evidence(violation_slot *slot, violation_evidence *evidence,
                             const out_of_bounds_access &access)
{
    unsigned writes = current(slot->writes) + 1;
    evidence->pc = slot->pc;
    evidence->copies[writes % 2] = access;
    __threadfence_system();
    *const_cast<volatile uint64_t *>(&evidence->writes) = writes;
    __threadfence_system();
    atomicExch(&slot->writes, writes);
    __threadfence();
}

/* Each instruction claims a slot with a compare-and-swap. A thread whose violation is the nearest
 * so far takes the slot's lock and writes the evidence. Every other violating thread spins until
 * some evidence is on the host, because its own access may kill the context. */
PORTABLE void report_violation(bounds *all, uint64_t pc, unsigned long long distance,
                               const out_of_bounds_access &access)
{
    unsigned index = 0;
    for (; index < VIOLATION_SLOTS; index++) {
        unsigned long long owner = current(all->slots[index].pc);
        owner = owner ? owner : atomicCAS(&all->slots[index].pc, 0, pc);
        if (owner == 0 || owner == pc)
            break;
    }
    if (index == VIOLATION_SLOTS)
        return;
    violation_slot *slot = &all->slots[index];
    unsigned long long closeness = closeness_of(distance);
    atomicAdd(&slot->accesses, 1);
    raise_to(&slot->highest, access.address + access.width);
    raise_to(&slot->lowest_inverted, ~access.address);
    bool is_nearest =
        closeness > current(slot->closeness) && closeness > atomicMax(&slot->closeness, closeness);
    for (unsigned spins = 0; spins < SPINS_MAX && (is_nearest || !current(slot->writes)); spins++) {
        bool has_lock = is_nearest && atomicCAS(&slot->lock, 0, 1) == 0;
        is_nearest &= closeness == current(slot->closeness);
        if (has_lock && is_nearest)
            write_evidence(slot, &all->evidence[index], access);
        if (has_lock)
            atomicExch(&slot->lock, 0);
        is_nearest &= !has_lock;
    }
}

/* All lanes in `arrived` call this function, and they leave it together. */
PORTABLE void check_bounds(bounds *all, unsigned arrived, uint64_t pc, uint64_t address,
                           unsigned width, access_op op, bool takes_part)
{
    unsigned long long distance =
        takes_part && all->evidence
            ? distance_out_of_bounds(all->extents, all->extent_count, address, width)
            : 0;
    if (distance)
        report_violation(all, pc, distance,
                         {address,
                          {blockIdx.x, blockIdx.y, blockIdx.z},
                          {threadIdx.x, threadIdx.y, threadIdx.z},
                          (uint32_t)op,
                          width});
    __syncwarp(arrived);
}

} // namespace
