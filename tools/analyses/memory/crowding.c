/* Makes the low-occupancy findings. */
#include "tools/analyses/memory/kernels.h"
#include "tools/base/arrays.h"
#include "tools/base/units.h"

static const struct {
    const char *name, *fix, *acc_fix;
} limiters[LIMITER_COUNT] = {
    [LIMITER_REGISTERS] =
        {"registers",
         "Use fewer registers: set __launch_bounds__ or -maxrregcount, or split the kernel.",
         "Use fewer registers: split the loop's body, or set -gpu=maxregcount (NVHPC)."},
    [LIMITER_SHARED_MEMORY] =
        {"shared memory",
         "Use less shared memory for each thread: a smaller tile, or more threads in a block.",
         "Cache a smaller part of the arrays, or give each gang more workers."},
    [LIMITER_BLOCK_SIZE] =
        {"block size", "Launch blocks of 128 to 256 threads.",
         "Give each gang 128 to 256 threads, with vector_length and num_workers."},
    [LIMITER_GRID_SIZE] =
        {"grid size",
         "Spread the work over more blocks, several for each multiprocessor, or run "
         "independent launches on different streams.",
         "Expose more parallel work: collapse the loops, or raise num_gangs."},
};

const char *limiter_name(enum limiter limiter)
{
    return limiters[limiter].name;
}

static char *reason_for(const struct crowding *crowding)
{
    const struct shape *shape = crowding->shape;
    struct words blocks = words_of((int64_t)crowding->occupancy.blocks, "block", "blocks");
    struct words threads = words_of((int64_t)shape_block_threads(shape), "thread", "threads");
    switch (crowding->occupancy.limiter) {
    case LIMITER_REGISTERS:
        return g_strdup_printf("at %d registers a thread, a multiprocessor holds only %s of %s",
                               (int)shape->registers, blocks.text, threads.text);
    case LIMITER_SHARED_MEMORY:
        return g_strdup_printf(
            "at %s of shared memory a block, a multiprocessor holds only %s of %s",
            words_bytes((double)shape->shared_bytes).text, blocks.text, threads.text);
    case LIMITER_BLOCK_SIZE:
        return g_strdup_printf("its blocks have %s, and a multiprocessor holds at most %s",
                               threads.text, blocks.text);
    default:
        return g_strdup_printf("its grid has %s of %s, for %g multiprocessors",
                               words_of((int64_t)shape_blocks(shape), "block", "blocks").text,
                               threads.text, crowding->multiprocessors);
    }
}

static void add_finding(const struct kernel *kernel, struct crowding *crowding,
                        struct analysis_results *results)
{
    const struct occupancy *occupancy = &crowding->occupancy;
    const struct shape *shape = crowding->shape;
    g_autofree char *reason = reason_for(crowding);
    struct finding finding = tally_finding(&crowding->saving, results, FINDING_LOW_OCCUPANCY);
    finding.message = g_strdup_printf(
        "The kernel %s fills %s of the GPU's thread slots, too few to hide its waiting: %s.",
        shape->short_name, words_share(occupancy->share, 1).text, reason);
    finding.fix = g_strdup(kernel->is_openacc ? limiters[occupancy->limiter].acc_fix
                                              : limiters[occupancy->limiter].fix);
    finding.evidence =
        json_pack("{so ss sf sI sI sI sI sI sI sI}", "kernel", cell_text(shape->name), "limiter",
                  limiter_name(occupancy->limiter), "occupancy", occupancy->share,
                  "blocks_per_multiprocessor", (json_int_t)occupancy->blocks, "blocks",
                  (json_int_t)shape_blocks(shape), "threads_per_block",
                  (json_int_t)shape_block_threads(shape), "registers", (json_int_t)shape->registers,
                  "shared_bytes", (json_int_t)shape->shared_bytes, "launches",
                  (json_int_t)kernel->launches, "kernel_ns", (json_int_t)kernel->ns);
    json_object_set_new(finding.evidence, "kernel_saving_ns", json_integer(finding.saving_ns));
    finding.is_measured = true;
    analysis_add(results, finding, &crowding->saving.remedy);
}

void crowding_add_findings(const struct kernels *kernels, struct analysis_results *results)
{
    EACH_POINTER (struct kernel, kernel, kernels->kernels.all)
        for (enum limiter limiter = 0; limiter < LIMITER_COUNT; limiter++)
            if (kernel->crowding[limiter].shape)
                add_finding(kernel, &kernel->crowding[limiter], results);
}
