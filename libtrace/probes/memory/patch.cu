/* The *patch*: the device code that runs before each memory instruction of a measured launch.
 *
 * The lanes that arrive together make one request. They compute its cost with warp votes, and the
 * first of these lanes adds the cost to the instruction's slot. */
#include <sanitizer_patching.h>

#include "libtrace/probes/memory/bounds.cu"
#include "libtrace/probes/memory/cost.h"
#include "libtrace/probes/memory/counters.h"

namespace
{

constexpr unsigned PREFETCH_FLAG = 8; /* SANITIZER_MEMORY_DEVICE_FLAG_PREFETCH, from CUDA 12.2 on */

constexpr unsigned REFRESH_HALVINGS = 10;

struct request {
    unsigned long long address; /* this lane's */
    unsigned lanes, leader, width;
    access_op op;
    cost total;
};

/* Along each axis the anchor is the middle index, or 0 if the middle index has no next one. */
PORTABLE unsigned past_anchor(unsigned size, unsigned index)
{
    return index - (size > 2 ? size / 2 : 0);
}

/* Returns 0 at the anchor, 1 to 3 at one step from it along x, y or z, and 4 anywhere else. */
PORTABLE unsigned step_from(dim3 size, uint3 index)
{
    unsigned x = past_anchor(size.x, index.x), y = past_anchor(size.y, index.y),
             z = past_anchor(size.z, index.z);
    return (x | y | z) > 1 || x + y + z > 1 ? 4 : x + 2 * y + 3 * z;
}

PORTABLE bool is_for(const counters *table, uint64_t pc)
{
    return pc - table->function_start < table->function_size && table->grid[0] == gridDim.x &&
           table->grid[1] == gridDim.y && table->grid[2] == gridDim.z &&
           table->block[0] == blockDim.x && table->block[1] == blockDim.y &&
           table->block[2] == blockDim.z;
}

/* Claims a free slot with a compare-and-swap if the key is new. Returns NULL if the table is
 * full. */
PORTABLE counter *find_slot(counters *table, unsigned long long key)
{
    for (unsigned tries = 0; tries < table->slot_count; tries++) {
        unsigned index = (key / INSTRUCTION_BYTES + tries) & (table->slot_count - 1);
        counter *slot = reinterpret_cast<counter *>(table + 1) + index;
        unsigned long long owner = current(slot->key);
        owner = owner ? owner : atomicCAS(&slot->key, 0, key);
        if (owner == 0 || owner == key)
            return slot;
    }
    atomicAdd(&table->lost_requests, 1);
    return nullptr;
}

PORTABLE void add_up(counter *slot, const request &made, unsigned long long weight)
{
    slot->op = made.op;
    slot->width = made.width;
    atomicAdd(&slot->requests, weight);
    atomicAdd(&slot->lanes, weight * warp_count(made.lanes));
    atomicAdd(&slot->bytes, weight * made.total.bytes);
    atomicAdd(&slot->sectors, weight * made.total.actual);
    atomicAdd(&slot->ideal_sectors, weight * made.total.ideal);
    if (made.total.excess)
        atomicAdd(&slot->excess, weight * made.total.excess);
    unsigned alignment = 1U << (made.address - made.leader * made.width) % SECTOR_BYTES;
    if (!(current(slot->alignments) & alignment))
        atomicOr(&slot->alignments, alignment);
}

PORTABLE busy_instruction &busy_place(counters *first, uint64_t key)
{
    return first->busy[(key / INSTRUCTION_BYTES + key * 101) % BUSY_SLOTS];
}

PORTABLE unsigned open_steps(const counter *slot)
{
    unsigned open = !current(slot->anchor) << STEP_KINDS;
    for (unsigned step = 0; step < STEP_KINDS; step++)
        open |= !current(slot->neighbours[step]) << step;
    return open;
}

/* Marks the instruction as busy once it has made enough requests. */
template <access_space space>
PORTABLE void thin_out(counters *first, const counters *table, counter *slot, const request &made,
                       bool has_counted)
{
    unsigned counted = has_counted ? atomicAdd(&slot->counted, 1) : current(slot->counted);
    if (counted < EXACT_REQUESTS || table->counts_all)
        return;
    extent valid = {0, UINT64_MAX};
    if (space == SPACE_GLOBAL && table->bounds.evidence) {
        uint64_t below =
            extents_below(table->bounds.extents, table->bounds.extent_count, made.address);
        valid = below ? table->bounds.extents[below - 1] : extent{0, 0};
    }
    busy_instruction &busy = busy_place(first, slot->key);
    busy.valid = {valid.start, valid.end - valid.start};
    busy.thinning = {slot->key,
                     min(1 + (counted - EXACT_REQUESTS) / REQUESTS_PER_HALVING, HALVINGS_MAX),
                     space == SPACE_LOCAL ? 0 : open_steps(slot)};
}

/* Returns true at random, with a probability of 1 / 2^halvings. */
PORTABLE bool is_drawn(unsigned halvings, unsigned long long address)
{
    unsigned mixed = ((unsigned)clock() + (unsigned)address) * 0x9e3779b1U;
    mixed = (mixed ^ mixed >> 15) * 0x85ebca6bU;
    return mixed >> (32 - halvings) == 0;
}

PORTABLE void note_poll(counters *table, const request &made)
{
    bool is_first = !(blockIdx.x | blockIdx.y | blockIdx.z);
    if (!is_first &&
        (blockIdx.x + 1 < gridDim.x || blockIdx.y + 1 < gridDim.y || blockIdx.z + 1 < gridDim.z))
        return;
    unsigned thread = threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
    auto &poll = table->polls[!is_first][thread / WARP_LANES];
    poll.repeats = made.op == ACCESS_LOAD && made.address == poll.address ? poll.repeats + 1 : 0;
    poll.address = made.address;
    if (poll.repeats == POLLS_MIN) {
        *table->has_polled = true;
        __threadfence_system();
    }
}

/* Keeps the request with the most waste, and of those the one with the most lanes. The leader lane
 * tries the slot's lock for its whole warp. If another warp has the lock, this warp does not
 * wait. */
PORTABLE void keep_example(counter *slot, const request &made)
{
    unsigned score = made.total.excess * 2 * WARP_LANES + warp_count(made.lanes);
    bool is_leader = warp_lane() == made.leader;
    bool has_lock = is_leader && score > current(slot->example_score) &&
                    atomicCAS(&slot->example_lock, 0, 1) == 0;
    if (!__any_sync(made.lanes, has_lock))
        return;
    slot->example.addresses[warp_lane()] = made.address;
    __threadfence();
    __syncwarp(made.lanes);
    if (is_leader) {
        slot->example_score = score;
        slot->example.lanes = made.lanes;
        slot->example.first_thread =
            threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z) - made.leader;
        slot->example.block[0] = blockIdx.x;
        slot->example.block[1] = blockIdx.y;
        slot->example.block[2] = blockIdx.z;
        __threadfence();
        atomicExch(&slot->example_lock, 0);
    }
}

/* The bits of open_steps that the calling thread would close. */
PORTABLE unsigned own_steps(void)
{
    unsigned block = step_from(gridDim, blockIdx);
    unsigned thread = block <= 3 ? step_from(blockDim, threadIdx) : 4;
    return block == 0 && thread == 0                    ? 1 << STEP_KINDS | 1 << STEP_LOOP
           : block == 0 && (thread == 2 || thread == 3) ? 1 << STEP_THREAD_Y + thread - 2
           : thread == 0                                ? 1 << STEP_BLOCK_X + block - 1
                                                        : 0;
}

/* Each of these addresses is written by only one thread, so no lock is needed. */
PORTABLE void note_steps(counter *slot, unsigned long long address)
{
    const unsigned own = own_steps();
    if (!own)
        return;
    unsigned long long *place = own >> STEP_KINDS && !current(slot->anchor)
                                    ? &slot->anchor
                                    : &slot->neighbours[__ffs(own) - 1];
    if (!current(*place))
        *place = address + 1;
}

/* Checks a request's bounds, and counts it `times` times. */
template <access_space space>
__device__ __noinline__ void examine(counters *first, unsigned arrived, uint64_t pc,
                                     unsigned long long address, unsigned width, access_op op,
                                     unsigned times)
{
    const bool takes_part = width != 0;
    const uint32_t grid[] = {gridDim.x, gridDim.y, gridDim.z};
    const uint32_t block[] = {blockIdx.x, blockIdx.y, blockIdx.z};
    counters *table = first;
    while (table && table->is_in_graph && !is_for(table, pc))
        table = table->next;
    if (!table)
        return;
    if (space == SPACE_GLOBAL)
        check_bounds(&table->bounds, arrived, pc, address, width, op, takes_part);
    unsigned long long weight = times * block_weight(&table->plan, grid, block);
    if (!weight && step_from(gridDim, blockIdx) > 3) {
        if (__any_sync(arrived, is_drawn(REFRESH_HALVINGS, 0)))
            __threadfence(); /* this drops a stale busy_instruction from the cache */
        __syncwarp(arrived);
        return;
    }
    request made = {address, __match_any_sync(arrived, takes_part ? pc : 0), 0, width, op};
    if (takes_part) {
        made.leader = __ffs(made.lanes) - 1;
        made.total = space == SPACE_GLOBAL   ? global_cost(made.lanes, address, width)
                     : space == SPACE_SHARED ? shared_cost(made.lanes, address, width, op)
                                             : cost{0, 0, 0, width * warp_count(made.lanes)};
        counter *slot = warp_lane() == made.leader ? find_slot(table, pc + space) : nullptr;
        if (slot && weight)
            add_up(slot, made, weight);
        if (slot) {
            thin_out<space>(first, table, slot, made, weight);
            note_poll(table, made);
        }
        slot = (counter *)__shfl_sync(made.lanes, (unsigned long long)slot, made.leader);
        if (slot && space != SPACE_LOCAL) {
            keep_example(slot, made);
            note_steps(slot, address);
            if (warp_lane() == made.leader || made.lanes >> warp_lane() == 1) {
                raise_to(&slot->highest, address + width);
                raise_to(&slot->lowest_inverted, ~address);
            }
        }
    }
    __syncwarp(arrived); /* the lanes must reach the patched instruction together */
}

/* Most requests of a long loop end in this function, so it must stay small. Read `arrived` before
 * any branch, because a branch could let the lanes diverge. `width` is 0 for a lane that makes no
 * access. */
template <access_space space>
PORTABLE void count(counters *first, unsigned arrived, uint64_t pc, unsigned long long address,
                    unsigned width, access_op op)
{
    if (!first)
        return;
    const busy_instruction busy = busy_place(first, pc + space);
    const unsigned halvings = busy.thinning.key == pc + space ? busy.thinning.halvings : 0;
    const unsigned times = __shfl_sync(
        arrived, !halvings || is_drawn(halvings, address) ? 1U << halvings : 0, __ffs(arrived) - 1);
    const uint64_t offset = address - busy.valid.start;
    const bool is_routine =
        (!width || (offset < busy.valid.bytes && offset + width <= busy.valid.bytes)) &&
        !(busy.thinning.open_steps & own_steps());
    if (!__all_sync(arrived, !times && is_routine))
        examine<space>(first, arrived, pc, address, width, op, times);
}

/* For an instruction with a generic address, the Sanitizer sets a predicate for each memory space.
 * It then calls the three callbacks in a row, each under its predicate. A callback may change the
 * predicates, so a later callback can be called by mistake. Its first argument is then the result
 * of the earlier callback. So success is returned in all 64 bits, which the later callback reads as
 * a null table. */
typedef uint64_t patch_result;
static_assert(SANITIZER_PATCH_SUCCESS == 0, "success must read as a null pointer");

template <access_space space>
PORTABLE patch_result count_access(void *user, uint64_t pc, void *pointer, unsigned width,
                                   unsigned flags)
{
    unsigned arrived = __ballot_sync(__activemask(), user != nullptr);
    access_op op = !(flags & SANITIZER_MEMORY_DEVICE_FLAG_WRITE) ? ACCESS_LOAD
                   : flags & SANITIZER_MEMORY_DEVICE_FLAG_READ   ? ACCESS_ATOMIC
                                                                 : ACCESS_STORE;
    count<space>(static_cast<counters *>(user), arrived, pc, (unsigned long long)pointer,
                 flags & PREFETCH_FLAG ? 0 : width, op);
    return SANITIZER_PATCH_SUCCESS;
}

} // namespace

#define CALLBACK extern "C" __device__ __noinline__ patch_result

CALLBACK warptrace_global_access(void *user, uint64_t pc, void *pointer, uint32_t width,
                                 uint32_t flags, const void *)
{
    return count_access<SPACE_GLOBAL>(user, pc, pointer, width, flags);
}

CALLBACK warptrace_shared_access(void *user, uint64_t pc, void *pointer, uint32_t width,
                                 uint32_t flags, const void *)
{
    return count_access<SPACE_SHARED>(user, pc, pointer, width, flags);
}

CALLBACK warptrace_local_access(void *user, uint64_t pc, void *pointer, uint32_t width,
                                uint32_t flags, const void *)
{
    return count_access<SPACE_LOCAL>(user, pc, pointer, width, flags);
}

/* cp.async is a global load and a shared store. A lane with no source stores zeros. */
CALLBACK warptrace_async_copy(void *user, uint64_t pc, void *source, uint32_t destination,
                              uint32_t width)
{
    unsigned arrived = __activemask();
    counters *table = static_cast<counters *>(user);
    count<SPACE_GLOBAL>(table, arrived, pc, (unsigned long long)source, source ? width : 0,
                        ACCESS_LOAD);
    count<SPACE_SHARED>(table, arrived, pc, destination, width, ACCESS_STORE);
    return SANITIZER_PATCH_SUCCESS;
}
