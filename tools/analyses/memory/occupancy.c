/* Makes the low-occupancy findings. */
#include "tools/analyses/memory/kernels.h"

static const struct advice advices[LIMITER_COUNT] = {
    [LIMITER_REGISTERS] =
        {FINDING_LOW_OCCUPANCY, 1,
         "Use fewer registers: set __launch_bounds__ or -maxrregcount, or split the kernel.",
         "Use fewer registers: split the loop's body, or set -gpu=maxregcount (NVHPC)."},
    [LIMITER_SHARED_MEMORY] =
        {FINDING_LOW_OCCUPANCY, 1,
         "Use less shared memory for each thread: a smaller tile, or more threads in a block.",
         "Cache a smaller part of the arrays, or give each gang more workers."},
    [LIMITER_BLOCK_SIZE] =
        {FINDING_LOW_OCCUPANCY, 1, "Launch blocks of 128 to 256 threads.",
         "Give each gang 128 to 256 threads, with vector_length and num_workers."},
    [LIMITER_GRID_SIZE] =
        {FINDING_LOW_OCCUPANCY, 1,
         "Spread the work over more blocks, several for each multiprocessor, or run "
         "independent launches on different streams.",
         "Expose more parallel work: collapse the loops, or raise num_gangs."},
};

static const struct advice tiny_blocks = {
    FINDING_LOW_OCCUPANCY, 1,
    "Spread the work over blocks of 128 to 256 threads, several for each multiprocessor.",
    "Expose more parallel work: collapse the loops, and give each gang 128 to 256 threads."};

const char *limiter_name(enum limiter limiter)
{
    static const char *const names[] = {NULL, "registers", "shared memory", "block size",
                                        "grid size"};
    return names[limiter];
}

static const char *reason_for(const struct low_occupancy *low)
{
    const struct shape *shape = low->shape;
    struct words blocks = words_of((int64_t)low->occupancy.blocks, "block", "blocks");
    struct words threads = words_of((int64_t)shape_block_threads(shape), "thread", "threads");
    switch (low->occupancy.limiter) {
    case LIMITER_REGISTERS:
        return interned("at %d registers a thread, a multiprocessor holds only %s of %s",
                        (int)shape->registers, blocks.text, threads.text);
    case LIMITER_SHARED_MEMORY:
        return interned("at %s of shared memory a block, a multiprocessor holds only %s of %s",
                        words_bytes((double)shape->shared_bytes).text, blocks.text, threads.text);
    case LIMITER_BLOCK_SIZE:
        return interned("its blocks have %s, and a multiprocessor holds at most %s", threads.text,
                        blocks.text);
    default:
        return interned("its grid has %s of %s, for %g multiprocessors",
                        words_of((int64_t)shape_blocks(shape), "block", "blocks").text,
                        threads.text, low->multiprocessors);
    }
}

static void add_finding(const struct kernel *kernel, struct low_occupancy *low,
                        struct analysis_results *results)
{
    const struct occupancy *occupancy = &low->occupancy;
    const struct shape *shape = low->shape;
    const bool has_tiny_blocks =
        occupancy->limiter == LIMITER_GRID_SIZE && shape_block_threads(shape) < WARP_LANES;
    struct finding *finding = totals_advise(
        &low->saving, results, has_tiny_blocks ? &tiny_blocks : &advices[occupancy->limiter],
        kernel->is_openacc);
    finding->message = g_strdup_printf(
        "The kernel %s fills %s of the GPU's thread slots, too few to hide its waiting: %s.",
        shape->short_name, words_share(occupancy->share, 1).text, reason_for(low));
    finding->evidence = OBJECT_OF(
        "kernel", shape->name, "limiter", limiter_name(occupancy->limiter), "occupancy",
        occupancy->share, "blocks_per_multiprocessor", (int64_t)occupancy->blocks, "blocks",
        (int64_t)shape_blocks(shape), "threads_per_block", (int64_t)shape_block_threads(shape),
        "registers", shape->registers, "shared_bytes", shape->shared_bytes, "launches",
        kernel->launches, "kernel_ns", kernel->ns, "kernel_saving_ns", finding->saving_ns);
    finding->is_measured = true;
    finding->covered_ns = low->covered_ns;
    /* Without a memory pass, nothing shows whether memory would be the next limit. */
    finding->attained =
        kernel->measurements ? (struct estimate){0.65, 1, 1.2} : (struct estimate){0.5, 0.92, 1.1};
}

void occupancy_add_findings(const struct kernels *kernels, struct analysis_results *results)
{
    EACH_POINTER (struct kernel, kernel, kernels->kernels.all)
        for (enum limiter limiter = 0; limiter < LIMITER_COUNT; limiter++)
            if (kernel->low_occupancy[limiter].shape)
                add_finding(kernel, &kernel->low_occupancy[limiter], results);
}
