/* Ends the output of `debug` with notes on what the trace could not check. */
#include "tools/analyses/debug/exit_state.h"

struct coverage {
    int64_t checked_launches; /* in the memory pass */
    bool has_kernels, has_unfinished_process;
};

static void visit(void *state, const struct batch *batch)
{
    struct coverage *coverage = state;
    /* A launch that faulted has no row in `measured_launch`. */
    coverage->checked_launches += DB_COUNT(batch->db, measured_launch, batch->process->base) +
                                  DB_ANY(batch->db, out_of_bounds, batch->process->base,
                                         .where = DB_COLUMN(out_of_bounds, error), .differs = true);
    if (batch->process->pass != selection_main_run(batch->context->selection)->pass)
        return;
    coverage->has_kernels |= DB_ANY(batch->db, kernel, batch->process->base);
    coverage->has_unfinished_process |= exit_state_read(batch).state != STATE_FINISHED;
}

static void finish(void *state, struct analysis_results *results)
{
    struct coverage *coverage = state;
    const struct selection *selection = results->context->selection;
    const struct process *leader = run_leader(selection_main_run(selection));
    struct document *document = results->document;
    if (!shows_debug_details(results))
        return;
    if (!process_has(leader, HAS_ENDING))
        note_add(document, "foreign",
                 "This export cannot tell how the job ended, nor show a deadlock, a mismatch or a "
                 "leak; record with warptrace for that.");
    else if (!coverage->has_unfinished_process && !document->findings->len)
        document_say(document->closing, "The job finished, and the trace shows no fault.");
    if (!selection->runs[PASS_TIMELINE])
        note_add(document, "calls-not-checked",
                 "A memory pass has no calls; to check those, record the same command without "
                 "--memory.");
    if (selection->runs[PASS_MEMORY])
        note_add(document, "bounds-sampled",
                 interned("Bounds were checked in %s. The memory pass samples launches, so it "
                          "can miss a bad access; --exhaustive checks all.",
                          words_of(coverage->checked_launches, "launch", "launches").text));
    else if (coverage->has_kernels && process_has(leader, HAS_MEMORY_PASS) &&
             !coverage->has_unfinished_process)
        note_add(document, "bounds-not-checked",
                 "To check the kernels' bounds too, record the same command with --memory.");
}

const struct analysis coverage_analysis = {
    "coverage",     SUBJECT_DEBUGGING, INPUT_PASS(PASS_MEMORY) | INPUT_TABLES, DETAIL_TABLES,
    .visit = visit, .finish = finish,  .state_size = sizeof(struct coverage)};
