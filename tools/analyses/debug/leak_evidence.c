#include "tools/analyses/debug/leak_evidence.h"

#include <fnmatch.h>

#define LAUNCH_SHARE_MIN 0.25 /* of all launches must lie within the iterations */
#define SET_UP_LAUNCHES_MAX 3 /* in an iteration that only fills its new array */
/* This share of such a loop's kernel time must follow it, to show its purpose. */
#define LATER_WORK_SHARE 0.5
#define STREAMS_MAX 32 /* more than that, and each iteration makes a stream of its own */

struct launched {
    int64_t call; /* it is the first member, for sorting */
    int64_t duration_ns, device, stream;
};

GArray *leak_read_kernels(const struct batch *batch)
{
    GArray *kernels = ARRAY_OF(struct launched);
    DB_EACH (batch->db, kernel, row, batch->process->base,
             .columns = DB_COLUMN(kernel, call) | DB_COLUMN(kernel, duration_ns) |
                        DB_COLUMN(kernel, device) | DB_COLUMN(kernel, stream))
        g_array_append_val(kernels, ((struct launched){row.call, MAX(row.duration_ns, 0),
                                                       row.device, row.stream}));
    array_order(kernels, by_int64);
    return kernels;
}

struct loop {
    int64_t iterations;
    guint begin, end; /* the kernels from its first allocation to its last */
};

/* The loop that makes those `calls` whose ids are from `first` to `last`. */
static struct loop loop_of(const GArray *calls, int64_t first, int64_t last, const GArray *kernels)
{
    struct loop loop = {.begin = array_lower_bound(kernels, first)};
    EACH (const int64_t, call, calls) {
        if (*call < first || *call > last)
            continue;
        const guint before = array_lower_bound(kernels, *call);
        loop.iterations += !loop.iterations || before > loop.end;
        loop.end = before;
    }
    return loop;
}

static double time_of(const GArray *kernels, guint begin, guint end)
{
    double ns = 0;
    for (guint i = begin; i < end; i++)
        ns += (double)g_array_index(kernels, struct launched, i).duration_ns;
    return ns;
}

static bool fills_arrays_for_later(const struct loop *loop, const GArray *kernels)
{
    const guint each = (guint)((loop->end - loop->begin) / (loop->iterations - 1));
    return each <= SET_UP_LAUNCHES_MAX &&
           time_of(kernels, loop->end + each, kernels->len) >
               LATER_WORK_SHARE * time_of(kernels, loop->begin, loop->end);
}

static bool runs_over_streams(const struct loop *loop, const GArray *kernels)
{
    SCOPED(groups) streams = {0};
    for (guint i = loop->begin; i < loop->end; i++) {
        const struct launched *kernel = &g_array_index(kernels, struct launched, i);
        GROUP(struct group_key, &streams, NULL, NULL, kernel->device, kernel->stream);
    }
    return loop->iterations <= STREAMS_MAX && streams.all &&
           streams.all->len >= loop->iterations - 1;
}

/* A program that has lost a pointer cannot copy through it. */
static bool is_copied_later(const struct batch *batch, const struct site_memory *site, int64_t last)
{
    const uint64_t address = (uint64_t)site->oldest_address;
    DB_EACH (batch->db, copy, copy, batch->process->base, .columns = DB_COLUMN(copy, call)) {
        if (copy.call <= last)
            continue;
        const struct api_call_row call = batch_call(batch, copy.call);
        if ((uint64_t)call.source - address < (uint64_t)site->oldest_bytes ||
            (uint64_t)call.destination - address < (uint64_t)site->oldest_bytes)
            return true;
    }
    return false;
}

int64_t leak_iterations(const struct batch *batch, const struct site_memory *site,
                        const GArray *kernels)
{
    const GArray *live = site->live_calls;
    const int64_t first = g_array_index(live, int64_t, 0);
    const int64_t last = g_array_index(live, int64_t, live->len - 1);
    const struct loop loop = loop_of(live, first, last, kernels);
    if (loop.iterations < LEAK_ITERATIONS_MIN ||
        loop.end - loop.begin < LAUNCH_SHARE_MIN * kernels->len ||
        fills_arrays_for_later(&loop, kernels) || runs_over_streams(&loop, kernels) ||
        is_copied_later(batch, site, last))
        return 0;
    return loop_of(site->calls, first, last, kernels).iterations;
}

#define OWN_STATISTICS "its own statistics show"

static const struct caching_allocator allocators[] = {
    {"*CUDACachingAllocator*", "*/libc10_cuda.so", "PyTorch", "torch.cuda.memory_summary() shows"},
    {"*cupy*MemoryPool*", "*/cupy/cuda/memory.*", "CuPy",
     "cupy.get_default_memory_pool().used_bytes() shows"},
    {"*BFCAllocator::*", NULL, "XLA or TensorFlow", OWN_STATISTICS},
    {"*CachingDeviceAllocator::*", NULL, "CUB", OWN_STATISTICS},
    {"*thrust::*pool_resource*", NULL, "Thrust", OWN_STATISTICS},
    {"*rmm::mr::*pool_memory_resource*", NULL, "RMM", OWN_STATISTICS},
    {"*umpire::strategy::*Pool*", NULL, "Umpire", OWN_STATISTICS},
    {"*amrex::CArena::*", NULL, "AMReX", OWN_STATISTICS},
    {"*ggml_cuda_pool*", NULL, "ggml", OWN_STATISTICS}};

static bool matches(const char *pattern, const char *text)
{
    return pattern && text && fnmatch(pattern, text, 0) == 0;
}

const struct caching_allocator *leak_caching_allocator(const struct batch *batch,
                                                       const struct site_memory *site)
{
    struct stack_row row;
    DB_GET(batch->db, stack, site->stack, &row);
    struct stack_reader *stacks = stack_reader_new(batch->db);
    const GPtrArray *frames = stack_reader_frames(stacks, &row);
    const struct caching_allocator *found = NULL;
    EACH_POINTER (const struct stack_frame, frame, frames)
        for (size_t i = 0; !found && i < G_N_ELEMENTS(allocators); i++)
            if (matches(allocators[i].function, frame->function) ||
                matches(allocators[i].module, frame->module))
                found = &allocators[i];
    stack_reader_free(stacks);
    return found;
}
