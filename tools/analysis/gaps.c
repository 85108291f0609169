/* Sums the GPUs' idle time by cause and by source line, and makes the idle-* findings. */
#include "tools/analysis/groups.h"
#include "tools/analysis/tally.h"
#include "tools/arrays.h"
#include "tools/output/units.h"

#define SAVING_LEAST_NS 200000 /* less is scheduling noise, however short the run */
#define SHARE_WORTH_MENTIONING 0.1

static const struct cause {
    const char *name;
    const char *finding; /* NULL where there is no advice to give here */
    const char *fix, *acc_fix;
} causes[IDLE_CAUSE_COUNT] = {
    [IDLE_HOST_WORK] =
        {"host work", "idle-host-work",
         "Move this work into a kernel, do it less often, or launch the next GPU work "
         "before it so that both run at once.",
         "Put this work in a compute construct, do it less often, or start the next "
         "construct before it with async, so that both run at once."},
    [IDLE_LAUNCH] =
        {"launch rate", "idle-launch-bound",
         "Give each launch more to do by fusing kernels or batching their data, or replay "
         "the sequence as a CUDA graph.",
         "Give each construct more to do: fuse loops into fewer constructs, or give each "
         "GPU a larger part of the problem."},
    [IDLE_ALLOCATION] =
        {"allocation", "idle-allocation",
         "Allocate once before the loop and reuse the memory, or take it from a pool "
         "with cudaMallocAsync.",
         "Keep the arrays on the device, with a data region or enter data outside the "
         "loop."},
    [IDLE_SYNC] =
        {"synchronization", "idle-sync",
         "Work on one stream runs in order anyway: wait only where the host needs a result, "
         "and fetch that result less often or a step later.",
         "Add async to the constructs, and wait only where the host needs a result."},
    [IDLE_MPI] = {"MPI wait", "idle-mpi-wait",
                  "Launch work that needs no message before waiting, such as the interior of the "
                  "domain. If the other rank is late, mend what delays it.",
                  NULL},
    [IDLE_COPY] = {"starting and ending copies", NULL, NULL, NULL}, /* see transfers.c */
    [IDLE_LOADING] = {"loading kernels", NULL, NULL, NULL},
    [IDLE_OTHER_CALL] = {"other CUDA calls", NULL, NULL, NULL},
    [IDLE_QUEUED] = {"launched, but waiting", NULL, NULL, NULL},
    [IDLE_OTHER_PROCESS] = {"other ranks' turns", NULL, NULL, NULL},
};

/* Keyed by cause and line, and for host work by the line that ends it too. */
struct stall {
    struct group_key key;
    struct tally tally;
    int64_t count, longest_ns;
    const char *call, *range; /* of the longest */
    bool in_acc;
};

struct gaps {
    struct groups stalls;
    struct groups meetings;
    int64_t cause_ns[IDLE_CAUSE_COUNT], device_ns;
    json_t *streams;
};

struct meeting { /* remembers sites_meet */
    struct group_key key;
    const struct site *from, *to;
};

static void *start(void)
{
    struct gaps *gaps = g_new(struct gaps, 1);
    *gaps = (struct gaps){.stalls = groups_new(sizeof(struct stall)),
                          .meetings = groups_new(sizeof(struct meeting)),
                          .streams = json_array()};
    return gaps;
}

static const struct meeting *host_work_between(struct gaps *gaps, const struct idle_slice *slice)
{
    const struct site *from = (slice->call ? slice->call : slice->next)->site;
    struct meeting *meeting =
        groups_get(&gaps->meetings, (struct group_key){from, slice->next->site, 0, 0});
    if (!meeting->from) {
        meeting->from = from;
        meeting->to = slice->next->site;
        sites_meet(&meeting->from, &meeting->to);
    }
    return meeting;
}

static void add_slice(struct gaps *gaps, const struct timeline *timeline,
                      const struct idle_slice *slice)
{
    const struct call *call = slice->cause == IDLE_HOST_WORK ? slice->next : slice->call;
    gaps->cause_ns[slice->cause] += slice->ns;
    if (!call || slice->ns == 0)
        return;
    const struct site *site = call->site;
    struct group_key key = {.kind = slice->cause};
    if (slice->cause == IDLE_HOST_WORK) {
        const struct meeting *meeting = host_work_between(gaps, slice);
        site = meeting->from;
        key.second = site_alone(meeting->to);
    }
    key.first = site_alone(site);
    struct stall *stall = groups_get(&gaps->stalls, key);
    tally_add(&stall->tally, timeline->process, tally_device_lane(timeline->process, slice->device),
              site, slice->ns);
    stall->count++;
    if (slice->ns > stall->longest_ns) {
        stall->longest_ns = slice->ns;
        stall->call = call->name;
        stall->in_acc = call->directive != 0;
        stall->range = timeline_range_at(timeline, call->thread, slice->time);
    }
}

struct stream_use {
    struct group_key key;
    int64_t count, busy_ns, busy_until, longest_gap_ns;
};

static void add_streams(struct gaps *gaps, const struct timeline *timeline)
{
    const struct process *process = timeline->process;
    struct groups streams = groups_new(sizeof(struct stream_use));
    EACH (const struct work, work, timeline->work) {
        if (!timeline_is_steady(timeline, work))
            continue;
        struct stream_use *use =
            groups_get(&streams, (struct group_key){.kind = work->device, .detail = work->stream});
        int64_t end = MIN(work->end, timeline->steady_end);
        if (use->count++)
            use->longest_gap_ns = MAX(use->longest_gap_ns, work->start - use->busy_until);
        use->busy_ns += MAX(0, end - MAX(work->start, use->busy_until));
        use->busy_until = MAX(use->busy_until, end);
    }
    int64_t steady_ns = timeline_steady_ns(timeline);
    EACH_POINTER (const struct stream_use, use, streams.all)
        TABLE_ADD(gaps->streams, cell_if(process->rank >= 0, process->rank),
                  json_integer(process->pid), json_integer(use->key.kind),
                  json_integer(use->key.detail), json_integer(use->count),
                  json_integer(use->busy_ns), json_integer(steady_ns - use->busy_ns),
                  json_integer(use->longest_gap_ns));
    groups_clear(&streams);
}

static void visit(void *state, const struct timeline *timeline)
{
    struct gaps *gaps = state;
    gaps->device_ns += timeline->devices->len * timeline_steady_ns(timeline);
    EACH (const struct idle_slice, slice, timeline->idle)
        add_slice(gaps, timeline, slice);
    add_streams(gaps, timeline);
}

static char *host_work_words(const struct stall *stall)
{
    const struct place *from = &((const struct site *)stall->key.first)->place;
    const struct site *to = stall->key.second;
    if (to == stall->key.first)
        return g_strdup("while the host works between one call from this line and the next");
    if (from->file && from->file == to->place.file && from->function == to->place.function)
        return g_strdup_printf("while the host works between lines %d and %d", from->line,
                               to->place.line);
    return g_strdup_printf("while the host works after this line and before %s", site_label(to));
}

static char *reason_words(const struct stall *stall)
{
    switch (stall->key.kind) {
    case IDLE_HOST_WORK:
        return host_work_words(stall);
    case IDLE_LAUNCH:
        return g_strdup(stall->in_acc ? "while the OpenACC runtime starts this construct"
                                      : "waiting for this launch, which cannot come fast enough");
    case IDLE_ALLOCATION:
        return g_strdup_printf("while %s manages memory", stall->call);
    case IDLE_SYNC:
        return g_strdup_printf("because %s lets it run dry before more work is launched",
                               stall->in_acc ? "this directive" : stall->call);
    default:
        return g_strdup_printf("while the host is in %s", stall->call);
    }
}

static void add_finding(struct study *study, const struct stall *stall)
{
    const struct cause *cause = &causes[stall->key.kind];
    struct finding finding = tally_finding(&stall->tally, study, cause->finding);
    /* A rank that waits cannot get ahead of the one that it waits for. */
    if (stall->key.kind == IDLE_MPI)
        finding.saving_ns =
            MIN(finding.saving_ns, stall->tally.total_ns / MAX(study->gpu_processes, 1));
    if (finding.saving_ns < SAVING_LEAST_NS)
        finding.saving_ns = 0;
    g_autofree char *reason = reason_words(stall);
    g_autofree char *range =
        stall->range ? g_strdup_printf(", in the NVTX range \"%s\"", stall->range) : g_strdup("");
    finding.message = g_strdup_printf(
        "The GPU stands idle %s, for %s%s, %s%s.", words_of(stall->count, "time", "times").text,
        words_ns((double)stall->tally.total_ns / (double)stall->count).text,
        stall->count > 1 ? " on average" : "", reason, range);
    finding.fix = g_strdup(stall->in_acc && cause->acc_fix ? cause->acc_fix : cause->fix);
    finding.evidence =
        json_pack("{sI sI sI so}", "gaps", (json_int_t)stall->count, "idle_ns",
                  (json_int_t)stall->tally.total_ns, "longest_ns", (json_int_t)stall->longest_ns,
                  "nvtx_range", cell_text(stall->range));
    const struct site *until = stall->key.second;
    if (until) {
        finding.until = until->place;
        json_object_set_new(finding.evidence, "until_file", cell_text(until->place.file));
        json_object_set_new(finding.evidence, "until_line",
                            cell_if(until->place.file, until->place.line));
    } else {
        json_object_set_new(finding.evidence, "call", cell_text(stall->call));
    }
    study_add(study, finding);
}

static void add_tables(const struct gaps *gaps, struct document *document)
{
    static const struct column cause_columns[] = {{"cause", "cause", UNIT_TEXT},
                                                  {"idle_ns", "idle", UNIT_NS},
                                                  {"share", "of steady state", UNIT_SHARE}};
    static const struct column line_columns[] = {{"cause", "cause", UNIT_TEXT},
                                                 {"idle_ns", "idle", UNIT_NS},
                                                 {"gaps", "gaps", UNIT_COUNT},
                                                 {"longest_ns", "longest", UNIT_NS},
                                                 PLACE_COLUMNS,
                                                 {"call", "call", UNIT_TEXT}};
    static const struct column stream_columns[] = {{"rank", "rank", UNIT_PLAIN},
                                                   {"pid", NULL, UNIT_PLAIN},
                                                   {"device", "device", UNIT_PLAIN},
                                                   {"stream", "stream", UNIT_PLAIN},
                                                   {"operations", "operations", UNIT_COUNT},
                                                   {"busy_ns", "busy", UNIT_NS},
                                                   {"idle_ns", "idle", UNIT_NS},
                                                   {"longest_gap_ns", "longest gap", UNIT_NS}};
    json_t *rows =
        DOCUMENT_TABLE(document, "causes", "Idle time by cause, summed over ranks", cause_columns);
    for (int cause = 0; cause < IDLE_CAUSE_COUNT; cause++)
        if (gaps->cause_ns[cause])
            TABLE_ADD(rows, cell_text(causes[cause].name), json_integer(gaps->cause_ns[cause]),
                      cell_quotient((double)gaps->cause_ns[cause], (double)gaps->device_ns));
    table_sort(rows, 1);
    rows = DOCUMENT_TABLE(document, "lines", "Idle time by line", line_columns);
    EACH_POINTER (const struct stall, stall, gaps->stalls.all)
        TABLE_ADD(rows, cell_text(causes[stall->key.kind].name),
                  json_integer(stall->tally.total_ns), json_integer(stall->count),
                  json_integer(stall->longest_ns),
                  PLACE_CELLS(((const struct site *)stall->key.first)->place),
                  cell_text(stall->key.kind == IDLE_HOST_WORK ? NULL : stall->call));
    table_sort(rows, 1);
    rows = DOCUMENT_TABLE(document, "streams",
                          "Streams (an idle stream on a busy GPU is no problem)", stream_columns);
    json_array_extend(rows, gaps->streams);
}

/* A GPU that idles for a reason with no finding must not pass for a healthy one. */
static void mention_unadvised(const struct gaps *gaps, struct document *document)
{
    static const enum idle_cause unadvised[] = {IDLE_LOADING, IDLE_OTHER_CALL, IDLE_QUEUED};
    for (size_t i = 0; i < G_N_ELEMENTS(unadvised); i++) {
        double ns = (double)gaps->cause_ns[unadvised[i]];
        if (ns > SHARE_WORTH_MENTIONING * (double)gaps->device_ns)
            document_say(
                document->closing,
                "Idle time without a finding: %s of steady state is \"%s\"; `warptrace gaps` "
                "shows the lines.",
                words_share(ns, (double)gaps->device_ns).text, causes[unadvised[i]].name);
    }
}

static void finish(void *state, struct study *study)
{
    struct gaps *gaps = state;
    if (study->wants_tables)
        add_tables(gaps, study->document);
    else
        mention_unadvised(gaps, study->document);
    EACH_POINTER (struct stall, stall, gaps->stalls.all) {
        if (causes[stall->key.kind].finding)
            add_finding(study, stall);
        tally_clear(&stall->tally);
    }
    groups_clear(&gaps->stalls);
    groups_clear(&gaps->meetings);
    json_decref(gaps->streams);
    g_free(gaps);
}

const struct analysis gaps_analysis = {.start = start, .visit_timeline = visit, .finish = finish};
