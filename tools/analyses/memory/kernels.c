/* The analysis of memory access and occupancy, as a whole. */
#include "tools/analyses/memory/kernels.h"

#include "tools/base/arrays.h"

static void *start(const struct analysis_context *context)
{
    (void)context;
    struct kernels *kernels = g_new(struct kernels, 1);
    *kernels = (struct kernels){groups_new(sizeof(struct kernel)), groups_new(sizeof(struct line)),
                                groups_new(sizeof(struct fault))};
    return kernels;
}

struct kernel *kernel_of(struct kernels *kernels, const struct shape *shape,
                         const struct site *site)
{
    struct kernel *kernel = groups_get(&kernels->kernels, (struct group_key){.first = shape->name});
    if (!kernel->shape) {
        kernel->shape = shape;
        kernel->is_openacc = strstr(shape->name, GCC_KERNEL_MARK) || /* GCC's mark, and NVHPC's */
                             g_regex_match_simple("_[0-9]+_gpu(__red)?$", shape->name, 0, 0);
    }
    if (site && site->library)
        kernel->library = site->library;
    return kernel;
}

static void visit(void *state, const struct batch *batch)
{
    if (batch->timeline)
        timed_visit(state, batch->timeline);
    else
        measured_visit(state, batch->db, batch->process);
}

static void say_if_unmeasured(const struct kernels *kernels, const struct analysis_results *results)
{
    const struct selection *selection = results->context->selection;
    if (run_leader(selection_main_run(selection))->lacks & LACKS_MEMORY_PASS)
        return;
    if (!kernels->kernels.all->len && analysis_has_verdict(results->context) &&
        !selection->memory && !selection->stale_memory)
        return;
    GArray *warnings = results->document->warnings;
    bool has_samples = false;
    EACH_POINTER (const struct kernel, kernel, kernels->kernels.all)
        has_samples |= kernel->samples != NULL;
    g_autofree char *remedy = g_strdup_printf(
        "record the same command again with `warptrace record --memory -o %s -- COMMAND`",
        g_file_test(selection->trace->path, G_FILE_TEST_IS_DIR) ? selection->trace->path : "TRACE");
    if (selection->stale_memory)
        warnings_add(warnings, WARNING_MEMORY_NOT_MEASURED,
                     "coalescing was not measured: the memory pass of run %d does not count, "
                     "because %s; %s",
                     selection->stale_memory->number, selection->stale_reason, remedy);
    else if (!selection->memory)
        warnings_add(warnings, WARNING_MEMORY_NOT_MEASURED, "coalescing was not measured; %s",
                     remedy);
    else if (!has_samples)
        warnings_add(warnings, WARNING_MEMORY_NOT_MEASURED,
                     "coalescing was not measured: the memory pass saw no kernel on a GPU");
}

static void clear_kernel(struct kernel *kernel)
{
    if (kernel->samples) {
        EACH (struct sample, sample, kernel->samples)
            g_array_unref(sample->parts);
        g_array_unref(kernel->samples);
    }
    for (int limiter = 0; limiter < LIMITER_COUNT; limiter++)
        tally_clear(&kernel->crowding[limiter].saving);
}

static void finish(void *state, struct analysis_results *results)
{
    struct kernels *kernels = state;
    say_if_unmeasured(kernels, results);
    if (analysis_has_tables(results->context))
        tables_add(kernels, results);
    tables_name_bounds(kernels, results->kernel_limits);
    faults_add_findings(kernels, results);
    crowding_add_findings(kernels, results);
    EACH_POINTER (struct kernel, kernel, kernels->kernels.all)
        clear_kernel(kernel);
    EACH_POINTER (struct fault, fault, kernels->faults.all) {
        tally_clear(&fault->measured);
        tally_clear(&fault->saving);
        g_ptr_array_unref(fault->lines);
    }
    groups_clear(&kernels->kernels);
    groups_clear(&kernels->lines);
    groups_clear(&kernels->faults);
    g_free(kernels);
}

const struct analysis coalescing_analysis = {
    "coalescing",   SUBJECT_MEMORY, INPUT_MEMORY_PASS | INPUT_TIMELINE | INPUT_GRAPH,
    .start = start, .visit = visit, .finish = finish};
