/* The device code that runs before each memory instruction of a measured launch.
 *
 * The lanes that arrive together are one request. They find out by warp votes how many sectors
 * they touch and how many their bytes would fit in, and the first of them adds that to the
 * instruction's slot. */
#include <sanitizer_patching.h>

#include "libtrace/memory/counters.h"

namespace
{

struct cost {
    unsigned actual, ideal;
};

__device__ __forceinline__ unsigned lane_id()
{
    unsigned lane;
    asm("mov.u32 %0, %%laneid;" : "=r"(lane));
    return lane;
}

__device__ __forceinline__ bool is_sampled(const counters *table)
{
    unsigned long long block =
        blockIdx.x + gridDim.x * (blockIdx.y + (unsigned long long)gridDim.y * blockIdx.z);
    return block % table->block_stride == 0;
}

/* A bit for the first lane of each distinct value. */
__device__ __forceinline__ unsigned distinct_lanes(unsigned lanes, unsigned long long value)
{
    return __ballot_sync(lanes, __ffs(__match_any_sync(lanes, value)) - 1 == lane_id());
}

/* An access is aligned to its width, so it never straddles two sectors. */
__device__ __forceinline__ cost global_cost(unsigned lanes, unsigned long long address,
                                            unsigned width)
{
    unsigned bytes = __popc(distinct_lanes(lanes, address)) * width;
    return {(unsigned)__popc(distinct_lanes(lanes, address / SECTOR_BYTES)),
            (bytes + SECTOR_BYTES - 1) / SECTOR_BYTES};
}

/* A bank serves one word per wavefront, so the fullest bank decides. A wide access covers a group
 * of neighbouring banks. */
__device__ __forceinline__ cost shared_cost(unsigned lanes, unsigned long long address,
                                            unsigned width)
{
    const unsigned row_bytes = SHARED_BANKS * BANK_BYTES;
    unsigned unit = max(width, BANK_BYTES);
    unsigned words = distinct_lanes(lanes, address / unit);
    unsigned same_bank = __match_any_sync(lanes, (unsigned)address % row_bytes / unit);
    unsigned depth = __popc(same_bank & words);
    unsigned fullest = 1;
    while (__any_sync(lanes, depth > fullest))
        fullest++;
    return {fullest, (__popc(words) * unit + row_bytes - 1) / row_bytes};
}

__device__ __forceinline__ int find_slot(counters *table, unsigned long long key)
{
    unsigned slot = key / 16 % COUNTER_SLOTS; /* instructions are 16 bytes apart */
    for (int tries = 0; tries < COUNTER_SLOTS; tries++, slot = (slot + 1) % COUNTER_SLOTS) {
        unsigned long long owner = atomicCAS(&table->slots[slot].key, 0, key);
        if (owner == 0 || owner == key)
            return slot;
    }
    atomicAdd(&table->lost_requests, 1);
    return -1;
}

__device__ __forceinline__ access_op op_of(unsigned flags)
{
    if (!(flags & SANITIZER_MEMORY_DEVICE_FLAG_WRITE))
        return ACCESS_LOAD;
    return flags & SANITIZER_MEMORY_DEVICE_FLAG_READ ? ACCESS_ATOMIC : ACCESS_STORE;
}

template <access_space space>
__device__ __forceinline__ SanitizerPatchResult count(void *user, uint64_t pc, void *pointer,
                                                      unsigned width, unsigned flags)
{
    /* Before any branch, which could let the lanes drift apart. */
    unsigned arrived = __activemask();
    counters *table = static_cast<counters *>(user);
    if (!table || !is_sampled(table))
        return SANITIZER_PATCH_SUCCESS;
    unsigned lanes = __match_any_sync(arrived, (unsigned long long)pc);
    if (flags & SANITIZER_MEMORY_DEVICE_FLAG_PREFETCH || width == 0)
        return SANITIZER_PATCH_SUCCESS;

    unsigned long long address = (unsigned long long)pointer;
    cost request = space == SPACE_GLOBAL ? global_cost(lanes, address, width)
                                         : shared_cost(lanes, address, width);
    unsigned leader = __ffs(lanes) - 1;
    int example_slot = -1;
    if (lane_id() == leader) {
        int index = find_slot(table, pc + space);
        if (index >= 0) {
            counter *slot = &table->slots[index];
            slot->op = op_of(flags);
            slot->width = width;
            atomicAdd(&slot->requests, 1);
            atomicAdd(&slot->sectors, request.actual);
            atomicAdd(&slot->ideal_sectors, request.ideal);
            if (request.actual > request.ideal && atomicCAS(&slot->example_lanes, 0, lanes) == 0)
                example_slot = index;
        }
    }
    example_slot = __shfl_sync(lanes, example_slot, leader);
    if (example_slot >= 0)
        table->slots[example_slot].example[lane_id()] = address;
    __syncwarp(lanes); /* the lanes must reach the next instruction together, as they came */
    return SANITIZER_PATCH_SUCCESS;
}

} // namespace

extern "C" __device__ __noinline__ SanitizerPatchResult warptrace_global_access(
    void *user, uint64_t pc, void *pointer, uint32_t width, uint32_t flags, const void *)
{
    return count<SPACE_GLOBAL>(user, pc, pointer, width, flags);
}

extern "C" __device__ __noinline__ SanitizerPatchResult warptrace_shared_access(
    void *user, uint64_t pc, void *pointer, uint32_t width, uint32_t flags, const void *)
{
    return count<SPACE_SHARED>(user, pc, pointer, width, flags);
}
