/* Finds managed memory that moves back and forth, and makes the managed-thrash finding. */
#include "tools/analyses/common/totals.h"

#define TRIPS_MIN 3                    /* that the average page makes off a GPU */
#define ADDRESS_MAX (INT64_C(1) << 57) /* A larger address or size is damage. */
#define KINDS (MANAGED_GPU_FAULT + 1)

struct traffic {
    int64_t events[KINDS], amounts[KINDS], ns[KINDS]; /* by enum managed_kind */
    int64_t evicted_bytes, distinct_bytes;
};

struct managed {
    struct traffic all, thrashing;
    struct totals totals;
};

static void traffic_add(struct traffic *sum, const struct traffic *more)
{
    for (int kind = 0; kind < KINDS; kind++) {
        sum->events[kind] += more->events[kind];
        sum->amounts[kind] += more->amounts[kind];
        sum->ns[kind] += more->ns[kind];
    }
    sum->evicted_bytes += more->evicted_bytes;
    sum->distinct_bytes += more->distinct_bytes;
}

static int64_t bytes_off_gpu(const struct traffic *traffic)
{
    return traffic->amounts[MANAGED_DTOH] + traffic->amounts[MANAGED_DTOD];
}

/* A prefetch is the program's own choice, so it does not count. */
static bool counts(const struct batch *batch, const struct managed_event_row *row)
{
    const struct timeline *timeline = batch->timeline;
    return row->cause != CAUSE_REQUEST && row->start_ns >= timeline->steady_start &&
           row->start_ns <= timeline->steady_end &&
           (uint64_t)row->duration_ns <= (uint64_t)timeline->steady_end &&
           (uint64_t)row->amount <= ADDRESS_MAX && (uint64_t)row->address <= ADDRESS_MAX &&
           filter_shows_time(batch->filter, row->start_ns);
}

/* `touches` counts the host's page faults by call path. */
static struct traffic read_events(const struct batch *batch, struct totals *touches)
{
    struct traffic traffic = {0};
    SCOPED(spans) addresses = {0};
    DB_EACH (batch->db, managed_event, row, batch->process->base,
             .order_by = DB_COLUMN(managed_event, start_ns)) {
        if (!counts(batch, &row))
            continue;
        enum managed_kind kind = CLAMP(row.kind, 0, MANAGED_GPU_FAULT);
        traffic.events[kind]++;
        traffic.ns[kind] += row.duration_ns;
        traffic.amounts[kind] += row.amount;
        traffic.evicted_bytes += row.cause == CAUSE_EVICTION ? row.amount : 0;
        if (kind == MANAGED_DTOH || kind == MANAGED_DTOD)
            spans_add(&addresses, row.address, row.address + row.amount);
        if (kind == MANAGED_CPU_FAULT)
            totals_add(touches, batch->process, lookup_site(batch->lookup, row.stack, 0), 1);
    }
    spans_seal(&addresses);
    traffic.distinct_bytes = spans_within(&addresses, 0, INT64_MAX);
    return traffic;
}

static void add_wait(struct managed *managed, const struct process *process,
                     const struct site *site, uint32_t node, enum change change, int64_t traced_ns)
{
    double ns = (1 - PAGING_OVERHEAD_SHARE) * (double)traced_ns;
    totals_add(&managed->totals, process, site, (int64_t)ns);
    remedy_edit(&managed->totals.remedy, node, change, -ns);
}

/* Adds the time that kernels and the host wait for pages. It blames `touch`, the host's line that
 * faults most. Without one it blames the launches and calls that wait. */
static void add_waits(struct managed *managed, const struct timeline *timeline,
                      const struct site *touch)
{
    EACH (const struct work, work, timeline->work) {
        int64_t ns = work->kind == WORK_KERNEL && work->call && !work->is_hidden &&
                             timeline_is_steady(timeline, work->start)
                         ? spans_within(&timeline->faulting, work->start, work->end)
                         : 0;
        if (ns)
            add_wait(managed, timeline->process, touch ? touch : work->call->site, work->node,
                     ADD_OWN, ns);
    }
    EACH (const struct call, call, timeline->calls) {
        int64_t ns = call->distance
                         ? spans_within(&timeline->paging, call_before(call)->end, call->start)
                         : 0;
        if (ns && !call->is_hidden && timeline_is_steady(timeline, call->start))
            add_wait(managed, timeline->process, touch ? touch : call->site, call->node, ADD_LEAD,
                     ns);
    }
}

static void visit(void *state, const struct batch *batch)
{
    struct managed *managed = state;
    SCOPED(totals) touches = {0};
    struct traffic traffic = read_events(batch, &touches);
    const struct site *touch = totals_site(&touches);
    traffic_add(&managed->all, &traffic);
    if (traffic.distinct_bytes && bytes_off_gpu(&traffic) >= TRIPS_MIN * traffic.distinct_bytes) {
        traffic_add(&managed->thrashing, &traffic);
        add_waits(managed, batch->timeline, touch && touch->place.function ? touch : NULL);
    }
}

static void add_finding(struct managed *managed, struct analysis_results *results)
{
    const struct traffic *traffic = &managed->thrashing;
    bool is_too_large = 2 * traffic->evicted_bytes > bytes_off_gpu(traffic);
    struct finding *finding = totals_finding(
        &managed->totals, results, FINDING_MANAGED_THRASH,
        is_too_large
            ? "Work on one part that fits at a time, and prefetch the next with "
              "cudaMemPrefetchAsync."
            : "Do this work in a kernel, so that the pages stay. If the host only reads "
              "them, use cudaMemAdviseSetReadMostly; else keep its part in an array of its own.");
    finding->message = g_strdup_printf(
        "%s of managed memory leave the GPU and come back about %s times, %s. Host and kernels "
        "wait %s for them.",
        words_bytes((double)traffic->distinct_bytes).text,
        words_count(bytes_off_gpu(traffic) / traffic->distinct_bytes).text,
        is_too_large                         ? "because they do not all fit"
        : traffic->events[MANAGED_CPU_FAULT] ? "because the host touches them here between kernels"
                                             : "because several GPUs take turns at them",
        words_ns((double)managed->totals.total_ns).text);
    finding->evidence = OBJECT_OF(
        "distinct_bytes", traffic->distinct_bytes, "bytes_to_gpu", traffic->amounts[MANAGED_HTOD],
        "bytes_off_gpu", bytes_off_gpu(traffic), "cpu_faults", traffic->events[MANAGED_CPU_FAULT],
        "gpu_fault_groups", traffic->amounts[MANAGED_GPU_FAULT]);
}

static void finish(void *state, struct analysis_results *results)
{
    static const struct column columns[] = {{"direction", "direction", UNIT_TEXT},
                                            {"migrations", "migrations", UNIT_COUNT},
                                            {"bytes", "bytes", UNIT_BYTES},
                                            {"copy_ns", "moving", UNIT_NS}};
    static const char *const directions[] = {"HtoD", "DtoH", "DtoD"};
    struct managed *managed = state;
    json_t *rows = analysis_has_tables(results->context)
                       ? DOCUMENT_TABLE(results->document, "migrations",
                                        "Managed memory that faults moved in steady state", columns)
                       : NULL;
    for (int kind = MANAGED_HTOD; rows && kind <= MANAGED_DTOD; kind++)
        if (managed->all.events[kind])
            TABLE_ADD(rows, directions[kind], managed->all.events[kind], managed->all.amounts[kind],
                      managed->all.ns[kind]);
    if (managed->totals.count)
        add_finding(managed, results);
    totals_clear(&managed->totals);
}

const struct analysis managed_analysis = {
    "managed",      SUBJECT_TRANSFERS, INPUT_TIMELINE | INPUT_GRAPH | INPUT_TABLES,
    .visit = visit, .finish = finish,  .state_size = sizeof(struct managed)};
