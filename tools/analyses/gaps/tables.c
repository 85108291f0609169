/* Makes the tables of `gaps`: idle time by cause, by line and by stream. */
#include "tools/analyses/analysis.h"
#include "tools/timeline/idle.h"

struct line { /* keyed by site, the previous call's site (only for host work), and cause */
    struct group_key key;
    int64_t count, ns, longest_ns;
    const char *call;
};

struct gaps {
    struct groups lines;
    int64_t cause_ns[IDLE_CAUSE_COUNT];
    int64_t device_ns;
    json_t *streams, *phases; /* rows, or NULL */
};

static void add_slice(void *state, const struct idle_slice *slice)
{
    struct gaps *gaps = state;
    const struct call *call = slice->call;
    gaps->cause_ns[slice->cause] += slice->ns;
    if (!call)
        return;
    bool is_host = slice->cause == IDLE_HOST_WORK;
    struct line *line = GROUP(struct line, &gaps->lines, call->site,
                              is_host ? call_before(call)->site : NULL, slice->cause);
    line->count++;
    line->ns += slice->ns;
    line->longest_ns = MAX(line->longest_ns, slice->ns);
    line->call = is_host ? NULL : call->function->name;
}

struct stream { /* keyed by stream */
    struct group_key key;
    int64_t count, busy_ns, busy_until, longest_gap_ns;
    int64_t held_ns[HELD_BY_DEFAULT_STREAM + 1]; /* by enum holder, while the device was busy */
};

static void add_work(struct stream *stream, const struct work *work,
                     const struct timeline *timeline, const struct spans *busy)
{
    int64_t start = CLAMP(work->start, timeline->steady_start, timeline->steady_end);
    int64_t end = CLAMP(work->end, timeline->steady_start, timeline->steady_end);
    int64_t free_since = MAX(stream->busy_until, timeline->steady_start);
    if (!timeline_shown_ns(timeline, start, end)) {
        stream->busy_until = MAX(free_since, end);
        return;
    }
    if (stream->count++)
        stream->longest_gap_ns =
            MAX(stream->longest_gap_ns, timeline_shown_ns(timeline, free_since, start));
    if (work->holder && work->call)
        stream->held_ns[work->holder] +=
            spans_within(busy, MAX(free_since, work->call->end), start);
    stream->busy_ns += timeline_shown_ns(timeline, MAX(start, free_since), end);
    stream->busy_until = MAX(free_since, end);
}

static void add_device(struct gaps *gaps, const struct timeline *timeline,
                       const struct device *device)
{
    const struct process *process = timeline->process;
    SCOPED(groups) streams = {0};
    SCOPED(spans) busy = {0};
    EACH (const struct work, work, timeline->work)
        if (work->device == device->ordinal)
            spans_extend(&busy, work->start, work->end, 0);
    spans_add_all(&busy, &device->unseen, 0);
    spans_add_all(&busy, &device->prefetching, 0);
    spans_seal(&busy);
    spans_remove(&busy, &timeline->hidden);
    EACH (const struct work, work, timeline->work)
        if (work->device == device->ordinal)
            add_work(GROUP(struct stream, &streams, NULL, NULL, work->stream), work, timeline,
                     &busy);
    int64_t steady_ns = timeline_steady_ns(timeline);
    int64_t busy_ns = spans_within(&busy, timeline->steady_start, timeline->steady_end);
    EACH_POINTER (const struct stream, stream, streams.all) {
        const int64_t *held = stream->held_ns;
        if (stream->count)
            gaps->streams = TABLE_ADD(
                gaps->streams, cell_if(process->rank >= 0, process->rank), process->pid,
                device->ordinal, stream->key.kind, stream->count, stream->busy_ns,
                steady_ns - stream->busy_ns, steady_ns - busy_ns, held[HELD_BY_EVENT],
                held[HELD_BY_DEFAULT_STREAM],
                busy_ns - stream->busy_ns - held[HELD_BY_EVENT] - held[HELD_BY_DEFAULT_STREAM],
                stream->longest_gap_ns);
    }
    gaps->phases = TABLE_ADD(gaps->phases, cell_if(process->rank >= 0, process->rank), process->pid,
                             device->ordinal, timeline->steady_start - process->start, steady_ns,
                             steady_ns - busy_ns, MAX(0, process->end - timeline->steady_end));
    gaps->device_ns += steady_ns;
}

static void visit(void *state, const struct batch *batch)
{
    const struct timeline *timeline = batch->timeline;
    idle_explain(timeline, add_slice, state);
    EACH (const struct device, device, timeline->devices)
        add_device(state, timeline, device);
}

#define DEVICE_COLUMNS                                       \
    {"rank", "rank", UNIT_PLAIN}, {"pid", NULL, UNIT_PLAIN}, \
    {                                                        \
        "device", "GPU", UNIT_PLAIN                          \
    }

static void add_causes(const struct gaps *gaps, struct analysis_results *results)
{
    static const struct column cause_columns[] = {{"cause", "cause", UNIT_TEXT},
                                                  {"idle_ns", "idle", UNIT_NS},
                                                  {"share", "of steady state", UNIT_SHARE}};
    static const struct column line_columns[] = {{"cause", "cause", UNIT_TEXT},
                                                 {"idle_ns", "idle", UNIT_NS},
                                                 {"gaps", "gaps", UNIT_COUNT},
                                                 {"longest_ns", "longest", UNIT_NS},
                                                 PLACE_COLUMNS,
                                                 {"call", "in", UNIT_TEXT}};
    json_t *rows = DOCUMENT_TABLE(results->document, "causes",
                                  "Idle time by cause, summed over GPUs", cause_columns);
    for (enum idle_cause cause = 0; cause < IDLE_CAUSE_COUNT; cause++)
        if (gaps->cause_ns[cause])
            TABLE_ADD(rows, idle_cause_name(cause), gaps->cause_ns[cause],
                      cell_quotient((double)gaps->cause_ns[cause], (double)gaps->device_ns));
    table_sort(rows, 1);
    rows = DOCUMENT_TABLE(results->document, "lines", "Idle time by call path", line_columns);
    EACH_POINTER (const struct line, line, gaps->lines.all) {
        const struct site *site = line->key.first;
        const struct host_code *code =
            line->key.second ? host_codes_find(results->host_codes, line->key.second, site) : NULL;
        site = code ? code->site : site;
        TABLE_ADD(rows, idle_cause_name(line->key.kind), line->ns, line->count, line->longest_ns,
                  PLACE_CELLS(site->place),
                  code && code->function_share > 0 ? site->place.function : line->call);
    }
    table_sort(rows, 1);
}

static void finish(void *state, struct analysis_results *results)
{
    static const struct column phase_columns[] = {DEVICE_COLUMNS,
                                                  {"startup_ns", "start-up", UNIT_NS},
                                                  {"steady_ns", "steady state", UNIT_NS},
                                                  {"idle_ns", "idle in it", UNIT_NS},
                                                  {"shutdown_ns", "shutdown", UNIT_NS}};
    static const struct column stream_columns[] = {
        DEVICE_COLUMNS,
        {"stream", "stream", UNIT_PLAIN},
        {"operations", NULL, UNIT_COUNT},
        {"busy_ns", "busy", UNIT_NS},
        {"idle_ns", NULL, UNIT_NS},
        {"device_idle_ns", "GPU idle", UNIT_NS},
        {"event_wait_ns", "event", UNIT_NS},
        {"default_stream_wait_ns", "default stream", UNIT_NS},
        {"others_busy_ns", "others busy", UNIT_NS},
        {"longest_gap_ns", "longest gap", UNIT_NS}};
    struct gaps *gaps = state;
    document_say_extremes(results->document, gaps->phases, 5, "A GPU's idle time");
    table_take(DOCUMENT_TABLE(results->document, "devices", "GPUs", phase_columns), gaps->phases);
    add_causes(gaps, results);
    table_take(
        DOCUMENT_TABLE(results->document, "streams",
                       "Streams, and why they were not busy (on a busy GPU that is no problem)",
                       stream_columns),
        gaps->streams);
    groups_clear(&gaps->lines);
}

const struct analysis gap_tables_analysis = {"gap tables",
                                             SUBJECT_GAPS,
                                             INPUT_TIMELINE,
                                             DETAIL_TABLES,
                                             .visit = visit,
                                             .finish = finish,
                                             .state_size = sizeof(struct gaps)};
