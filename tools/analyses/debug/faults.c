/* Why a job hung or crashed, and what it does wrong even where it finishes. */
#include "tools/analyses/debug/parts.h"
#include "tools/base/texts.h"
#include "tools/base/units.h"

struct inquiry {
    struct job job;
    struct mail mail;
    struct collectives collectives;
    struct groups failures, leaks;
    bool has_kernels;
};

static bool read_process(struct inquiry *inquiry, guint index, GError **error)
{
    struct reading reading =
        reading_begin(&g_array_index(inquiry->job.run->processes, struct process, index));
    const struct standing *standing = job_read(&inquiry->job, index, &reading);
    if (job_rank(&inquiry->job, standing->process->rank) && standing->has_mpi) {
        mail_read(&inquiry->mail, standing, &reading);
        collectives_read(&inquiry->collectives, standing, &reading);
    }
    failures_read(&inquiry->failures, standing, &reading);
    leaks_read(&inquiry->leaks, standing, &reading);
    inquiry->has_kernels |=
        reading_number(&reading, "SELECT 1 FROM kernel WHERE " OF_PROCESS("id") " LIMIT 1", 0);
    return reading_end(&reading, error);
}

static bool study_bounds(const struct run *run, struct analysis_results *results, int64_t *checked,
                         GError **error)
{
    struct job job = job_new(run);
    struct groups strays = strays_new();
    bool ok = true;
    for (guint i = 0; ok && i < run->processes->len; i++) {
        const struct standing *standing = job.standings->pdata[i];
        struct reading reading = reading_begin(standing->process);
        strays_read(&strays, standing, &reading);
        *checked += reading_number(
            &reading,
            "SELECT count(*) + EXISTS (SELECT 1 FROM stray "
            "WHERE error AND " OF_PROCESS("id") ") FROM sample WHERE " OF_PROCESS("id"),
            0);
        ok = reading_end(&reading, error);
    }
    strays_tell(&strays, &job, results);
    job_clear(&job);
    return ok;
}

static bool study_ranks(struct inquiry *inquiry, bool in_depth, struct analysis_results *results,
                        GError **error)
{
    mail_match(&inquiry->mail);
    if (!collectives_compare(&inquiry->collectives, results, error))
        return false;
    struct blocking blocking = blocking_new(&inquiry->job, &inquiry->collectives);
    bool ok = leftovers_tell(&inquiry->mail, &blocking, results, error);
    g_autoptr(GPtrArray) deadlocked = deadlocks_tell(&blocking, results);
    g_autoptr(GPtrArray) blamed = story_tell(&blocking, deadlocked, in_depth, results);
    if (in_depth)
        roll_call_tell(&blocking, blamed, results);
    blocking_clear(&blocking);
    return ok;
}

static void tell_limits(const struct inquiry *inquiry, const struct selection *selection,
                        int64_t checked, struct document *document)
{
    const struct process *leader = run_leader(inquiry->job.run);
    const bool has_finished = job_has_finished(&inquiry->job);
    if (leader->lacks & LACKS_ENDING)
        note_add(document, "foreign",
                 "This export cannot tell how the job ended, nor show a deadlock, a mismatch or a "
                 "leak; record with warptrace for that.");
    else if (has_finished && !document->findings->len)
        document_say(document->closing, "The job finished, and the trace shows no fault.");
    if (!selection->timeline)
        note_add(document, "calls-not-checked",
                 "A memory pass has no calls; to check those, record the same command without "
                 "--memory.");
    if (selection->memory)
        note_add(document, "bounds-sampled",
                 interned("Bounds were checked in %s. The memory pass samples launches, so it "
                          "can miss a bad access; --exhaustive checks all.",
                          words_of(checked, "launch", "launches").text));
    else if (inquiry->has_kernels && !leader->lacks && has_finished)
        note_add(document, "bounds-not-checked",
                 "To check the kernels' bounds too, record the same command with --memory.");
}

/* With `in_depth` it adds where everyone stands, the device memory, and what was not checked. */
static bool faults_find(struct analysis_results *results, bool in_depth, GError **error)
{
    const struct selection *selection = selection_whole(results->context->selection);
    struct inquiry inquiry = {job_new(selection_main_run(selection)), .failures = failures_new(),
                              .leaks = leaks_new()};
    inquiry.mail = mail_new(&inquiry.job);
    inquiry.collectives = collectives_new(&inquiry.job);
    int64_t checked = 0;
    if (in_depth)
        json_object_set_new(results->document->fields, "notes", json_array());
    bool ok = !selection->memory || study_bounds(selection->memory, results, &checked, error);
    for (guint i = 0; ok && i < inquiry.job.run->processes->len; i++)
        ok = read_process(&inquiry, i, error);
    failures_tell(&inquiry.failures, &inquiry.job, results);
    ok = ok && study_ranks(&inquiry, in_depth, results, error);
    leaks_tell(&inquiry.leaks, &inquiry.job, in_depth, results);
    if (in_depth)
        tell_limits(&inquiry, selection, checked, results->document);
    collectives_clear(&inquiry.collectives);
    mail_clear(&inquiry.mail);
    job_clear(&inquiry.job);
    return ok;
}

static void finish(void *state, struct analysis_results *results)
{
    (void)state;
    g_autoptr(GError) error = NULL;
    if (results->context->subject == SUBJECT_DEBUGGING)
        faults_find(results, true, &results->error);
    else if (!faults_find(results, false, &error))
        warnings_add(results->document->warnings, WARNING_FAULTS_UNCHECKED,
                     "faults may have been missed: %s", error->message);
}

/* It takes no batches, because it must read all events of all ranks, whatever the filter hides. */
const struct analysis faults_analysis = {"faults", SUBJECT_DEBUGGING, 0, .finish = finish};
