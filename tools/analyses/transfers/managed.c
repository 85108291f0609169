/* Finds the waits for managed memory. Pages that move back and forth make the managed-thrash
 * finding, and pages that move once make managed-first-touch. */
#include "tools/analyses/common/totals.h"

#define TRIPS_MIN 3                    /* that the average page makes off a GPU */
#define ADDRESS_MAX (INT64_C(1) << 57) /* A larger address or size is damage. */
#define PREFETCH_SHARE 0.85            /* of the pinned rate, where prefetching was not measured */
#define KINDS (MANAGED_GPU_FAULT + 1)

struct traffic {
    int64_t events[KINDS], amounts[KINDS], ns[KINDS]; /* by enum managed_kind */
    int64_t evicted_bytes, distinct_bytes;
};

/* What the events of one process say. */
struct migrations {
    struct traffic steady, whole_run;
    int64_t first_return;  /* when a page first left a GPU, or INT64_MAX */
    int64_t bytes_before;  /* that went to a GPU before then */
    struct spans to_host;  /* when pages went to the host */
    struct totals touches; /* the host's page faults once the GPU has work, by call path */
};

static void migrations_clear(struct migrations *migrations)
{
    spans_clear(&migrations->to_host);
    totals_clear(&migrations->touches);
}

struct waits {
    struct totals totals; /* without the recording's overhead */
    int64_t recorded_ns, steady_ns;
    int64_t bytes;      /* that a prefetch would move */
    double prefetch_ns; /* for those, summed over the processes */
};

struct managed {
    struct traffic all, thrashing;
    struct waits thrash, first_on_gpu, first_on_host;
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
    return row->cause != CAUSE_REQUEST && row->start_ns >= 0 && row->start_ns <= INT64_MAX / 2 &&
           (uint64_t)row->duration_ns <= (uint64_t)batch->timeline->steady_end &&
           (uint64_t)row->amount <= ADDRESS_MAX && (uint64_t)row->address <= ADDRESS_MAX &&
           filter_shows_time(batch->filter, row->start_ns);
}

static void count_event(struct traffic *traffic, enum managed_kind kind,
                        const struct managed_event_row *row)
{
    traffic->events[kind]++;
    traffic->ns[kind] += row->duration_ns;
    traffic->amounts[kind] += row->amount;
    traffic->evicted_bytes += row->cause == CAUSE_EVICTION ? row->amount : 0;
}

static struct migrations read_events(const struct batch *batch)
{
    const struct timeline *timeline = batch->timeline;
    const int64_t first_work =
        timeline->work->len ? g_array_index(timeline->work, struct work, 0).start : 0;
    struct migrations all = {.first_return = INT64_MAX};
    SCOPED(spans) addresses = {0};
    DB_EACH (batch->db, managed_event, row, batch->process->base,
             .order_by = DB_COLUMN(managed_event, start_ns)) {
        if (!counts(batch, &row))
            continue;
        const enum managed_kind kind = CLAMP(row.kind, 0, MANAGED_GPU_FAULT);
        const bool leaves_gpu = kind == MANAGED_DTOH || kind == MANAGED_DTOD;
        count_event(&all.whole_run, kind, &row);
        if (leaves_gpu)
            all.first_return = MIN(all.first_return, row.start_ns);
        if (kind == MANAGED_HTOD && row.start_ns < all.first_return)
            all.bytes_before += row.amount;
        if (kind == MANAGED_DTOH)
            spans_extend(&all.to_host, row.start_ns, row.start_ns + MAX(row.duration_ns, 1), 0);
        if (kind == MANAGED_CPU_FAULT && row.start_ns >= first_work)
            totals_add(&all.touches, batch->process, lookup_site(batch->lookup, row.stack, 0), 1);
        if (row.start_ns < timeline->steady_start || row.start_ns > timeline->steady_end)
            continue;
        count_event(&all.steady, kind, &row);
        if (leaves_gpu)
            spans_add(&addresses, row.address, row.address + row.amount);
    }
    spans_seal(&addresses);
    spans_seal(&all.to_host);
    all.steady.distinct_bytes = spans_within(&addresses, 0, INT64_MAX);
    return all;
}

/* One wait of a kernel or of the host. */
struct page_wait {
    const struct site *site;
    uint32_t node;
    enum change change;
    int64_t start, recorded_ns;
};

static void add_wait(struct waits *waits, const struct timeline *timeline, struct page_wait wait)
{
    double ns = (1 - timeline->calibration.paging_overhead_share) * (double)wait.recorded_ns;
    totals_add(&waits->totals, timeline->process, wait.site, (int64_t)ns);
    remedy_edit(&waits->totals.remedy, wait.node, wait.change, -ns);
    waits->recorded_ns += wait.recorded_ns;
    waits->steady_ns += timeline_is_steady(timeline, wait.start) ? wait.recorded_ns : 0;
}

static void add_prefetch(struct waits *waits, const struct timeline *timeline, int64_t bytes)
{
    const struct calibration *host = &timeline->calibration;
    waits->bytes += bytes;
    waits->prefetch_ns +=
        1e9 * (double)bytes /
        (host->is_measured ? host->prefetch_rate : PREFETCH_SHARE * host->pinned_upload_rate);
}

/* Adds the time that kernels and the host wait for pages. Pages that thrash are blamed on the
 * host's line that faults most, or without one on the launches and calls that wait. */
static void add_waits(struct managed *managed, const struct timeline *timeline,
                      const struct migrations *migrations, bool thrashes)
{
    const struct site *touch = totals_site(&migrations->touches);
    touch = touch && touch->place.function ? touch : NULL;
    EACH (const struct work, work, timeline->work) {
        if (work->kind != WORK_KERNEL || !work->call || work->is_hidden)
            continue;
        const bool is_again = thrashes && work->end > migrations->first_return;
        const struct page_wait wait = {is_again && touch ? touch : work->call->site, work->node,
                                       ADD_OWN, work->start,
                                       spans_within(&timeline->faulting, work->start, work->end)};
        if (wait.recorded_ns)
            add_wait(is_again ? &managed->thrash : &managed->first_on_gpu, timeline, wait);
    }
    EACH (const struct call, call, timeline->calls) {
        const int64_t start = call->distance ? call_before(call)->end : call->start;
        /* Faults that move nothing are those of any fresh memory. */
        if (call->is_hidden || !spans_within(&migrations->to_host, start, call->start))
            continue;
        const struct page_wait wait = {touch ? touch : call->site, call->node, ADD_LEAD, start,
                                       spans_within(&timeline->paging, start, call->start)};
        if (wait.recorded_ns && (!thrashes || call->start < timeline->steady_end))
            add_wait(thrashes ? &managed->thrash : &managed->first_on_host, timeline, wait);
    }
}

static void visit(void *state, const struct batch *batch)
{
    struct managed *managed = state;
    SCOPED(migrations) migrations = read_events(batch);
    const struct traffic *steady = &migrations.steady;
    const int64_t *bytes = migrations.whole_run.amounts;
    const bool thrashes =
        steady->distinct_bytes && bytes_off_gpu(steady) >= TRIPS_MIN * steady->distinct_bytes;
    traffic_add(&managed->all, steady);
    if (thrashes)
        traffic_add(&managed->thrashing, steady);
    if (!batch->timeline->faulting.items && !migrations.to_host.items)
        return;
    add_waits(managed, batch->timeline, &migrations, thrashes);
    add_prefetch(&managed->first_on_gpu, batch->timeline,
                 thrashes ? migrations.bytes_before : bytes[MANAGED_HTOD] + bytes[MANAGED_DTOD]);
    if (thrashes)
        add_prefetch(&managed->thrash, batch->timeline,
                     steady->amounts[MANAGED_HTOD] + bytes_off_gpu(steady));
    add_prefetch(&managed->first_on_host, batch->timeline, thrashes ? 0 : bytes[MANAGED_DTOH]);
}

/* How much of a wait the recording has caused varies from run to run. */
static struct finding *finding_of(struct waits *waits, struct analysis_results *results,
                                  enum finding_id id, const char *fix)
{
    struct finding *finding = totals_finding(&waits->totals, results, id, fix);
    finding->covered_ns = waits->recorded_ns;
    finding->attained = (struct estimate){0.7, 0.97, 1.25};
    return finding;
}

static void add_first_touch(struct waits *waits, bool is_on_gpu, struct analysis_results *results)
{
    const double prefetch_ns = waits->prefetch_ns / waits->totals.processes->len;
    struct finding *finding = finding_of(
        waits, results, FINDING_MANAGED_FIRST_TOUCH,
        is_on_gpu ? "Before this launch, move the kernel's arrays to the GPU with "
                    "cudaMemPrefetchAsync. Or fill them in a kernel, and not on the host."
                  : "After the last kernel, move the results to the host with "
                    "cudaMemPrefetchAsync, and wait for that stream before reading them.");
    finding->is_one_off = 2 * waits->steady_ns < waits->recorded_ns;
    finding->fix_cost_ns = (struct estimate){0.8 * prefetch_ns, prefetch_ns, 1.5 * prefetch_ns};
    const char *const moved =
        waits->bytes
            ? interned(" Faults move %s in small pieces, and a prefetch would take about %s.",
                       words_bytes((double)waits->bytes).text, words_ns(prefetch_ns).text)
            : " Faults create its pages one by one.";
    finding->message = g_strdup_printf("%s %s for managed memory that %s for the first time.%s%s",
                                       !is_on_gpu                ? "The host waits"
                                       : waits->totals.count > 1 ? "Kernels wait"
                                                                 : "This kernel waits",
                                       words_ns((double)waits->totals.total_ns).text,
                                       is_on_gpu ? "the GPU touches" : "it reads back", moved,
                                       totals_other_lines(&waits->totals));
    finding->evidence =
        OBJECT_OF("direction", is_on_gpu ? "HtoD" : "DtoH", "bytes", waits->bytes, "waits",
                  waits->totals.count, "wait_ns", waits->totals.total_ns, "prefetch_ns",
                  (int64_t)prefetch_ns, "steady_state", json_boolean(!finding->is_one_off));
}

static void add_thrash(struct managed *managed, struct analysis_results *results)
{
    const struct traffic *traffic = &managed->thrashing;
    bool is_too_large = 2 * traffic->evicted_bytes > bytes_off_gpu(traffic);
    struct finding *finding = finding_of(
        &managed->thrash, results, FINDING_MANAGED_THRASH,
        is_too_large
            ? "Work on one part that fits at a time, and prefetch the next with "
              "cudaMemPrefetchAsync."
            : "Do this work in a kernel, so that the pages stay. If the host needs the data, move "
              "it each way with cudaMemPrefetchAsync, or keep the host's part in an array of its "
              "own.");
    /* One fix prefetches all these pages, and another moves none. */
    const double prefetch_ns = managed->thrash.prefetch_ns / managed->thrash.totals.processes->len;
    finding->fix_cost_ns =
        (struct estimate){is_too_large ? 0.8 * prefetch_ns : 0,
                          (is_too_large ? 1 : 0.5) * prefetch_ns, 1.5 * prefetch_ns};
    finding->message = g_strdup_printf(
        "%s of managed memory leave the GPU and come back about %s times, %s. Host and kernels "
        "wait %s for them.",
        words_bytes((double)traffic->distinct_bytes).text,
        words_count(bytes_off_gpu(traffic) / traffic->distinct_bytes).text,
        is_too_large                         ? "because they do not all fit"
        : traffic->events[MANAGED_CPU_FAULT] ? "because the host touches them here between kernels"
                                             : "because several GPUs take turns at them",
        words_ns((double)managed->thrash.totals.total_ns).text);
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
    if (managed->thrash.totals.count)
        add_thrash(managed, results);
    if (managed->first_on_gpu.totals.count)
        add_first_touch(&managed->first_on_gpu, true, results);
    if (managed->first_on_host.totals.count)
        add_first_touch(&managed->first_on_host, false, results);
    totals_clear(&managed->thrash.totals);
    totals_clear(&managed->first_on_gpu.totals);
    totals_clear(&managed->first_on_host.totals);
}

const struct analysis managed_analysis = {
    "managed",      SUBJECT_TRANSFERS, INPUT_TIMELINE | INPUT_GRAPH | INPUT_TABLES,
    .visit = visit, .finish = finish,  .state_size = sizeof(struct managed)};
