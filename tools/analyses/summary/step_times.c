/* For an always-on run: says which steps were sampled, how the time of a step has changed, and on
 * which ranks a slowdown arises. */
#include "tools/analyses/common/totals.h"
#include "tools/analyses/summary/slowdown.h"

#define TABLE_ROWS 8
#define SAMPLES_SHOWN 3
#define CAUSING_SHARE 0.5 /* of the rise in a step's time */
#define STEPS_MAX (INT64_C(1) << 48)

struct slowed {
    const struct process *process;
    struct slowdown slowdown;
};

struct step_times {
    bool is_always_on;
    GArray *slowed;
    /* Of the first process that has steps: */
    const struct process *process;
    GArray *groups;
    const struct site *first_site;
    const char *first_name;
    struct spans sampled; /* the numbers of steps */
};

static bool is_valid(const struct step_group_row *row, const struct step_group_row *before)
{
    return row->number > 0 && row->number < STEPS_MAX && row->steps > 0 && row->steps < STEPS_MAX &&
           row->start_ns >= before->start_ns + before->duration_ns && row->start_ns < TIME_MAX &&
           row->duration_ns >= 0 && row->duration_ns < DURATION_MAX &&
           (uint64_t)row->mpi_ns <= (uint64_t)row->duration_ns &&
           (uint64_t)row->cuda_ns <= (uint64_t)row->duration_ns;
}

/* Returns the groups of the sampled loop, or else of the one that has lasted longest; or NULL. */
static GArray *read_groups(const struct batch *batch)
{
    GArray *longest = NULL;
    g_autoptr(GArray) series = NULL;
    struct step_group_row before = {0};
    int64_t longest_ns = -1;
    int64_t ns = 0;
    DB_EACH (batch->db, step_group, row, batch->process->base) {
        if (!is_valid(&row, &before))
            continue;
        if (row.stack != before.stack || row.name != before.name ||
            row.number < before.number + before.steps) {
            g_clear_pointer(&series, g_array_unref);
            ns = 0;
        }
        ARRAY_ADD(series, row);
        ns += row.duration_ns;
        before = row;
        const bool is_sampled =
            spans_within(&batch->process->sampled, row.start_ns, row.start_ns + row.duration_ns);
        if (is_sampled || ns > longest_ns) {
            g_clear_pointer(&longest, g_array_unref);
            longest = g_array_ref(series);
            longest_ns = is_sampled ? INT64_MAX : ns;
        }
    }
    return longest;
}

static void visit(void *state, const struct batch *batch)
{
    struct step_times *times = state;
    const struct process *process = batch->process;
    times->is_always_on |= process_is_always_on(process);
    g_autoptr(GArray) groups = process_is_always_on(process) ? read_groups(batch) : NULL;
    if (!groups)
        return;
    const struct slowed slowed = {process, slowdown_find(groups)};
    if (slowed.slowdown.step)
        ARRAY_ADD(times->slowed, slowed);
    if (times->groups)
        return;
    const struct step_group_row *first = &g_array_index(groups, struct step_group_row, 0);
    times->process = process;
    times->groups = g_array_ref(groups);
    times->first_site = lookup_site(batch->lookup, first->stack);
    times->first_name = lookup_string(batch->lookup, first->name);
    DB_EACH (batch->db, sampled_step, step, process->base)
        if ((uint64_t)step.number < STEPS_MAX && (uint64_t)step.start_ns < TIME_MAX &&
            spans_within(&process->sampled, step.start_ns, step.start_ns + 1))
            spans_add(&times->sampled, step.number, step.number + 1);
    spans_seal(&times->sampled);
}

static int64_t run_ns(const struct analysis_results *results, const struct process *process,
                      int64_t time)
{
    return (int64_t)run_time(analysis_timeline_run(results->context), process, time);
}

static int64_t last_step(const struct step_times *times)
{
    const struct step_group_row *last =
        &g_array_index(times->groups, struct step_group_row, times->groups->len - 1);
    return last->number + last->steps - 1;
}

static void add_table(const struct step_times *times, struct analysis_results *results)
{
    static const struct column columns[] = {
        {"step", "from step", UNIT_COUNT}, {"steps", NULL, UNIT_COUNT},
        {"start_ns", "at", UNIT_NS},       {"step_ns", "a step takes", UNIT_NS},
        {"mpi_ns", "in MPI", UNIT_NS},     {"cuda_ns", "in CUDA calls", UNIT_NS}};
    json_t *rows = DOCUMENT_TABLE(results->document, "step_times",
                                  "Steps of the first process over the whole run", columns);
    g_autoptr(GArray) parts = step_groups_join(times->groups, last_step(times) / TABLE_ROWS + 1);
    EACH (const struct step_group_row, part, parts)
        TABLE_ADD(rows, part->number, part->steps, run_ns(results, times->process, part->start_ns),
                  part->duration_ns / part->steps, part->mpi_ns / part->steps,
                  part->cuda_ns / part->steps);
}

static void say_sampled(const struct step_times *times, struct analysis_results *results)
{
    struct document *document = results->document;
    const struct run *run = selection_whole(results->context->selection)->runs[PASS_TIMELINE];
    g_autoptr(GPtrArray) ranges = g_ptr_array_new();
    json_t *samples = json_array();
    EACH (const struct span, sample, times->sampled.items) {
        json_array_append_new(
            samples, OBJECT_OF("step", sample->start, "steps", sample->end - sample->start));
        g_ptr_array_insert(ranges, 0,
                           (gpointer)interned("%s to %s", words_count(sample->start).text,
                                              words_count(sample->end - 1).text));
    }
    OBJECT_ADD(document->fields, "sampled_steps", samples);
    if (!ranges->len) {
        document_say(document->opening,
                     "Always-on recording: no step was sampled, because the program has not "
                     "repeated a loop often enough. For findings, record without --always-on.");
        return;
    }
    const int64_t sampled = spans_within(&times->sampled, 0, STEPS_MAX);
    const int64_t inner = (document->steps + sampled / 2) / MAX(sampled, 1);
    const char *outer = inner > 1 ? interned(" These are the steps of an outer loop, and each "
                                             "holds about %s steps of the main loop.",
                                             words_count(inner).text)
                                  : "";
    document_say(document->opening,
                 "Always-on recording: the findings and savings are those of %s sampled steps, out "
                 "of about %s. A step begins with %s.%s%s",
                 words_count(sampled).text,
                 words_count(MAX(last_step(times), spans_end(&times->sampled))).text,
                 times->first_site->place.file || !times->first_name
                     ? interned("the call at %s", site_label(times->first_site))
                     : interned("\"%s\"", times->first_name),
                 list_sentence(" The latest samples are the steps ", ranges, SAMPLES_SHOWN), outer);
    if (times->process->rank >= 0 && !spans_end(&run->sampled))
        warnings_add(document->warnings, WARNING_PARTIAL_RECORDING,
                     "the ranks have sampled different steps, so their waits for each other may "
                     "be missing or wrong; record without --always-on to see those");
}

/* The processes on which that part of a step has grown by much of what the whole step has. */
static GPtrArray *grown_in(const GArray *all, bool only_host)
{
    GPtrArray *processes = g_ptr_array_new();
    EACH (const struct slowed, slowed, all) {
        const struct step_parts *before = &slowed->slowdown.before;
        const struct step_parts *after = &slowed->slowdown.after;
        if ((only_host ? after->host - before->host : after->outside_mpi - before->outside_mpi) >=
            CAUSING_SHARE * (after->all - before->all))
            g_ptr_array_add(processes, (gpointer)slowed->process);
    }
    return processes;
}

static void say_slowdown(const GArray *all, struct analysis_results *results)
{
    g_autoptr(GPtrArray) on_host = grown_in(all, true);
    g_autoptr(GPtrArray) outside_mpi = grown_in(all, false);
    GPtrArray *causes = on_host->len ? on_host : outside_mpi;
    const struct slowed *first = &g_array_index(all, struct slowed, 0);
    while (causes->len && first->process != causes->pdata[0])
        first++;
    const struct slowdown *slowdown = &first->slowdown;
    const char *part = on_host->len ? "host code" : outside_mpi->len ? "CUDA calls" : "MPI calls";
    g_autofree char *who = causes->len ? processes_label(causes) : NULL;
    json_t *ranks = json_array();
    EACH_POINTER (const struct process, process, causes)
        if (process->rank >= 0)
            json_array_append_new(ranks, json_integer(process->rank));
    const int64_t time = run_ns(results, first->process, slowdown->time);
    OBJECT_ADD(results->document->fields, "slowdown",
               OBJECT_OF("step", slowdown->step, "time_ns", time, "before_ns",
                         (int64_t)slowdown->before.all, "after_ns", (int64_t)slowdown->after.all,
                         "part", part, "ranks", ranks));
    document_say(results->document->opening,
                 "Slowdown: from about step %s, %s into the run, a step takes %s in place of %s. "
                 "The added time is in %s%s.",
                 words_count(slowdown->step).text, words_ns((double)time).text,
                 words_ns(slowdown->after.all).text, words_ns(slowdown->before.all).text, part,
                 who ? interned(" on %s", who) : ", and no rank is seen to cause it");
}

static void finish(void *state, struct analysis_results *results)
{
    struct step_times *times = state;
    if (times->is_always_on && !results->error) {
        results->is_inconclusive = true;
        say_sampled(times, results);
        OBJECT_ADD(results->document->fields, "slowdown", json_null());
        if (times->slowed)
            say_slowdown(times->slowed, results);
        if (times->groups)
            add_table(times, results);
    }
    g_clear_pointer(&times->slowed, g_array_unref);
    g_clear_pointer(&times->groups, g_array_unref);
    spans_clear(&times->sampled);
}

const struct analysis step_times_analysis = {
    "step times",   SUBJECT_ALL,      INPUT_TABLES,
    .visit = visit, .finish = finish, .state_size = sizeof(struct step_times)};
