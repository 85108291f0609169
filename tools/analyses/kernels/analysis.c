/* The analysis of kernels as a whole: their memory access and occupancy, which ../memory judges,
 * and what happens inside them. */
#include "tools/analyses/kernels/inside.h"

#define WORTH_A_PASS 0.1 /* the kernels' share of steady state */

static void *start(const struct analysis_context *context)
{
    struct kernels *kernels = g_new0(struct kernels, 1);
    for (enum pass pass = 0; pass < PASS_COUNT; pass++)
        kernels->has_code |= run_has_any(context->selection->runs[pass], HAS_KERNEL_CODE);
    return kernels;
}

static void visit(void *state, const struct batch *batch)
{
    struct kernels *kernels = state;
    if (!batch->timeline) {
        memory_pass_visit(kernels, batch);
        return;
    }
    kernels->all_measured = &((const struct kernels *)batch->whole)->measured;
    launches_visit(kernels, batch->timeline);
}

static void wire_state(struct wire *wire, void *kernels)
{
    kernels_wire(wire, kernels);
}

static void say_if_unmeasured(const struct kernels *kernels, const struct analysis_results *results)
{
    const struct selection *selection = results->context->selection;
    if (!process_has(run_leader(selection_main_run(selection)), HAS_MEMORY_PASS))
        return;
    if (!kernels->kernels.all && analysis_has_verdict(results->context) &&
        !selection->runs[PASS_MEMORY] && !selection->stale_memory)
        return;
    GArray *warnings = results->document->warnings;
    bool has_measurements = false;
    EACH_POINTER (const struct kernel, kernel, kernels->kernels.all)
        has_measurements |= kernel->measurements != NULL;
    const char *remedy = interned(
        "record the same command again with `warptrace record --memory -o %s -- COMMAND`",
        g_file_test(selection->trace->path, G_FILE_TEST_IS_DIR) ? selection->trace->path : "TRACE");
    if (selection->stale_memory)
        warnings_add(warnings, WARNING_MEMORY_NOT_MEASURED,
                     "coalescing was not measured: the memory pass of run %d does not count, "
                     "because %s; %s",
                     selection->stale_memory->number, selection->stale_reason, remedy);
    else if (!selection->runs[PASS_MEMORY])
        warnings_add(warnings, WARNING_MEMORY_NOT_MEASURED, "coalescing was not measured; %s",
                     remedy);
    else if (!has_measurements)
        warnings_add(warnings, WARNING_MEMORY_NOT_MEASURED,
                     "coalescing was not measured: the memory pass saw no kernel on a GPU");
}

static void clear_measured(struct measured_kernel *kernel)
{
    EACH (struct measurement, measurement, kernel->measurements) {
        g_clear_pointer(&measurement->parts, g_array_unref);
        g_clear_pointer(&measurement->array_uses, g_array_unref);
    }
    g_array_unref(kernel->measurements);
}

static void clear_kernel(struct kernel *kernel)
{
    g_clear_pointer(&kernel->problems, g_ptr_array_unref);
    totals_clear(&kernel->time);
    for (int limiter = 0; limiter < LIMITER_COUNT; limiter++)
        totals_clear(&kernel->low_occupancy[limiter].saving);
    for (int serial = 0; serial < SERIAL_COUNT; serial++)
        totals_clear(&kernel->serial[serial].saving);
}

static int by_time(gconstpointer a, gconstpointer b)
{
    return COMPARE(((const struct inside *)b)->kernel->ns, ((const struct inside *)a)->kernel->ns);
}

static void clear_inside(gpointer data)
{
    struct inside *inside = data;
    code_profile_clear(&inside->profile);
    g_array_unref(inside->causes);
}

/* Returns a struct inside for each kernel of the timeline, the longest first. */
static GArray *look_inside(const struct kernels *kernels, const struct kernel_codes *codes)
{
    GArray *all = ARRAY_OF(struct inside);
    g_array_set_clear_func(all, clear_inside);
    EACH_POINTER (struct kernel, kernel, kernels->kernels.all) {
        if (!kernel->launches)
            continue;
        struct code *code = g_hash_table_lookup(codes->chosen, kernel->key.first);
        if (!kernel->library && code && code->ops->len)
            kernel->library = code_op(code, 0)->site->library;
        struct inside inside = {kernel, .causes = ARRAY_OF(struct cause),
                                .has_unseen_calls = code && code->has_unseen_calls};
        if (code && !code->has_unseen_calls && code_profile_make(&inside.profile, kernel, code)) {
            inside_find_causes(&inside);
            corrections_apply(&inside);
        }
        bounds_judge(&inside);
        g_array_append_val(all, inside);
    }
    g_array_sort(all, by_time);
    return all;
}

static void say_evidence(const GArray *all, struct analysis_results *results)
{
    const struct selection *selection = results->context->selection;
    struct document *document = results->document;
    double kernel_ns = 0;
    double sampled_ns = 0;
    double measured_ns = 0;
    EACH (const struct inside, inside, all) {
        const double ns = (double)inside->kernel->ns;
        kernel_ns += ns;
        sampled_ns += inside->profile.has_samples ? ns : 0;
        measured_ns += inside->kernel->measurements ? ns : 0;
    }
    EACH (const struct inside, inside, all)
        if (!document->unseen_kernel && !inside->profile.code &&
            inside_may_have_causes(inside->kernel) &&
            (double)inside->kernel->ns >= SAVING_MIN * kernel_ns)
            document->unseen_kernel = inside->kernel->shape->short_name;
    const guint processes = selection_main_run(selection)->processes->len;
    document->wants_memory_pass =
        !selection->runs[PASS_MEMORY] && kernel_ns > 0 &&
        kernel_ns >= WORTH_A_PASS * processes * (double)document->steady_ns;
    if (sampled_ns > 0 || (results->context->subject == SUBJECT_KERNELS && kernel_ns > 0) ||
        (measured_ns > 0 && run_has_any(selection->runs[PASS_MEMORY], HAS_KERNEL_CODE)))
        document_say(document->opening,
                     "Inside the kernels: samples cover %s of their time, and a memory pass %s.%s",
                     sampled_ns > 0 ? words_share(sampled_ns, kernel_ns).text : "none",
                     measured_ns > 0 ? words_share(measured_ns, kernel_ns).text : "none",
                     sampled_ns > 0 ? "" : " `warptrace record --sample-kernels` takes samples.");
    OBJECT_ADD(document->fields, "sampled_kernel_share", cell_quotient(sampled_ns, kernel_ns),
               "measured_kernel_share", cell_quotient(measured_ns, kernel_ns));
}

static void finish(void *state, struct analysis_results *results)
{
    struct kernels *kernels = state;
    const enum subject subject = results->context->subject;
    kernel_codes_choose(results->kernel_codes, &kernels->measured_codes);
    functions_assign(kernels, results->kernel_codes);
    GArray *insides = look_inside(kernels, results->kernel_codes);
    say_if_unmeasured(kernels, results);
    if (analysis_has_tables(results->context) && subject != SUBJECT_KERNELS)
        tables_add(kernels, results);
    if (subject != SUBJECT_MEMORY) {
        say_evidence(insides, results);
        if (analysis_has_tables(results->context))
            bounds_add_tables(insides, results);
        if (subject == SUBJECT_KERNELS)
            bounds_say_unknown_lanes(insides, results->document);
        inside_add_findings(insides, results);
        fusion_add_findings(kernels, results);
    }
    limits_add(kernels, results);
    serial_add_findings(kernels, results);
    access_add_findings(kernels, results);
    occupancy_add_findings(kernels, results);
    g_array_unref(insides);
    g_clear_pointer(&results->kernel_codes, kernel_codes_free);
}

static void clear(void *state)
{
    struct kernels *kernels = state;
    fusion_clear(kernels);
    EACH_POINTER (struct measured_kernel, kernel, kernels->measured.all)
        clear_measured(kernel);
    EACH_POINTER (struct kernel, kernel, kernels->kernels.all)
        clear_kernel(kernel);
    EACH_POINTER (struct problem, problem, kernels->problems.all) {
        totals_clear(&problem->measured);
        totals_clear(&problem->saving);
        g_clear_pointer(&problem->lines, g_ptr_array_unref);
    }
    EACH_POINTER (struct measured_code, code, kernels->measured_codes.all)
        groups_clear(&code->ops);
    groups_clear(&kernels->measured_codes);
    groups_clear(&kernels->kernels);
    groups_clear(&kernels->lines);
    groups_clear(&kernels->problems);
    groups_clear(&kernels->measured);
}

const struct analysis kernels_analysis = {
    "kernels",          SUBJECT_KERNELS, INPUT_PASS(PASS_MEMORY) | INPUT_TIMELINE | INPUT_GRAPH,
    .start = start,     .visit = visit,  .finish = finish,
    .wire = wire_state, .clear = clear,  .also = SUBJECT_MEMORY};
