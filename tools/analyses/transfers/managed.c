/* Finds managed memory that moves back and forth, and makes the managed-thrash finding. */
#include "tools/analyses/common/tally.h"
#include "tools/base/arrays.h"
#include "tools/base/units.h"
#include "tools/db/schema.h"

#define TRIPS_MIN 3 /* that the average page makes off a GPU */

struct traffic {
    int64_t events[MANAGED_GPU_FAULT + 1], amounts[MANAGED_GPU_FAULT + 1],
        ns[MANAGED_GPU_FAULT + 1];
    int64_t evicted_bytes, distinct_bytes;
};

struct managed {
    struct traffic all, thrashing;
    struct tally tally;
};

static void *start(const struct analysis_context *context)
{
    (void)context;
    return g_new0(struct managed, 1);
}

static void traffic_add(struct traffic *sum, const struct traffic *more)
{
    for (int kind = 0; kind <= MANAGED_GPU_FAULT; kind++) {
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

/* What the program asked for with a prefetch is its own choice, and is left out. */
static struct traffic read_events(const struct timeline *timeline, struct tally *touches)
{
    struct traffic traffic = {0};
    struct spans addresses = {0};
    sqlite3_stmt *row = DB_QUERY(
        timeline->db,
        "SELECT kind, start_ns, duration_ns, address, amount, cause, stack FROM managed_event "
        "WHERE " OF_PROCESS("id") " AND start_ns BETWEEN ?2 AND ?3 AND cause IS NOT ?4 "
                                  "AND duration_ns BETWEEN 0 AND ?3 AND amount BETWEEN 0 AND ?5 "
                                  "AND address BETWEEN 0 AND ?5 ORDER BY start_ns",
        INT(timeline->process->base), INT(timeline->steady_start), INT(timeline->steady_end),
        INT(CAUSE_REQUEST), INT(INT64_C(1) << 57));
    while (db_next(timeline->db, row)) {
        enum managed_kind kind = CLAMP(db_int(row, 0), 0, MANAGED_GPU_FAULT);
        traffic.events[kind]++;
        traffic.ns[kind] += db_int(row, 2);
        traffic.amounts[kind] += db_int(row, 4);
        traffic.evicted_bytes += db_int(row, 5) == CAUSE_EVICTION ? db_int(row, 4) : 0;
        if (kind == MANAGED_DTOH || kind == MANAGED_DTOD)
            spans_add(&addresses, db_int(row, 3), db_int(row, 3) + db_int(row, 4));
        if (kind == MANAGED_CPU_FAULT)
            tally_add(touches, timeline->process, site_of(timeline->sites, db_int(row, 6)), 1);
    }
    spans_seal(&addresses);
    traffic.distinct_bytes = spans_within(&addresses, 0, INT64_MAX);
    spans_clear(&addresses);
    return traffic;
}

static void add_stall(struct managed *managed, const struct process *process,
                      const struct site *site, uint32_t node, enum change change, int64_t traced_ns)
{
    double ns = (1 - PAGING_OVERHEAD_SHARE) * (double)traced_ns;
    tally_add(&managed->tally, process, site, (int64_t)ns);
    remedy_edit(&managed->tally.remedy, node, change, -ns);
}

/* The host's line is blamed where it has one, and else the kernel that waits longest. */
static void add_stalls(struct managed *managed, const struct timeline *timeline,
                       const struct site *touch)
{
    EACH (const struct work, work, timeline->work) {
        int64_t ns = work->kind == WORK_KERNEL && work->call && !work->is_hidden &&
                             timeline_is_steady(timeline, work->start)
                         ? spans_within(&timeline->faulting, work->start, work->end)
                         : 0;
        if (ns)
            add_stall(managed, timeline->process, touch ? touch : work->call->site, work->node,
                      ADD_OWN, ns);
    }
    EACH (const struct call, call, timeline->calls) {
        int64_t ns = call->distance
                         ? spans_within(&timeline->paging, call_before(call)->end, call->start)
                         : 0;
        if (ns && !call->is_hidden && timeline_is_steady(timeline, call->start))
            add_stall(managed, timeline->process, touch ? touch : call->site, call->node, ADD_LEAD,
                      ns);
    }
}

static void visit(void *state, const struct batch *batch)
{
    const struct timeline *timeline = batch->timeline;
    struct managed *managed = state;
    struct tally touches = {0};
    struct traffic traffic = read_events(timeline, &touches);
    const struct site *touch = touches.count ? tally_site(&touches) : NULL;
    traffic_add(&managed->all, &traffic);
    if (traffic.distinct_bytes && bytes_off_gpu(&traffic) >= TRIPS_MIN * traffic.distinct_bytes) {
        traffic_add(&managed->thrashing, &traffic);
        add_stalls(managed, timeline, touch && touch->place.function ? touch : NULL);
    }
    tally_clear(&touches);
}

static void add_finding(struct managed *managed, struct analysis_results *results)
{
    const struct traffic *traffic = &managed->thrashing;
    struct finding finding = tally_finding(&managed->tally, results, FINDING_MANAGED_THRASH);
    bool is_too_large = 2 * traffic->evicted_bytes > bytes_off_gpu(traffic);
    finding.message = g_strdup_printf(
        "%s of managed memory leave the GPU and come back about %s times, %s. Host and kernels "
        "wait %s for them.",
        words_bytes((double)traffic->distinct_bytes).text,
        words_count(bytes_off_gpu(traffic) / traffic->distinct_bytes).text,
        is_too_large                         ? "because they do not all fit"
        : traffic->events[MANAGED_CPU_FAULT] ? "because the host touches them here between kernels"
                                             : "because several GPUs take turns at them",
        words_ns((double)managed->tally.total_ns).text);
    finding.fix = g_strdup(
        is_too_large
            ? "Work on one part that fits at a time, and prefetch the next with "
              "cudaMemPrefetchAsync."
            : "Do this work in a kernel, so that the pages stay. If the host only reads "
              "them, use cudaMemAdviseSetReadMostly; else keep its part in an array of its own.");
    finding.evidence =
        json_pack("{sI sI sI sI sI}", "distinct_bytes", (json_int_t)traffic->distinct_bytes,
                  "bytes_to_gpu", (json_int_t)traffic->amounts[MANAGED_HTOD], "bytes_off_gpu",
                  (json_int_t)bytes_off_gpu(traffic), "cpu_faults",
                  (json_int_t)traffic->events[MANAGED_CPU_FAULT], "gpu_fault_groups",
                  (json_int_t)traffic->amounts[MANAGED_GPU_FAULT]);
    analysis_add(results, finding, &managed->tally.remedy);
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
            TABLE_ADD(rows, cell_text(directions[kind]), json_integer(managed->all.events[kind]),
                      json_integer(managed->all.amounts[kind]),
                      json_integer(managed->all.ns[kind]));
    if (managed->tally.count)
        add_finding(managed, results);
    tally_clear(&managed->tally);
    g_free(managed);
}

const struct analysis managed_analysis = {
    "managed",      SUBJECT_TRANSFERS, INPUT_TIMELINE | INPUT_GRAPH | INPUT_TABLES,
    .start = start, .visit = visit,    .finish = finish};
