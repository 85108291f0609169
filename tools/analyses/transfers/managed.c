/* Finds the waits for managed memory. Pages that move back and forth make the managed-thrash
 * finding, and pages that move once make managed-first-touch. */
#include "tools/analyses/transfers/migrations.h"

#define TRIPS_MIN 3             /* that the average page makes off a GPU */
#define PREFETCH_SHARE 0.85     /* of the pinned rate, where prefetching was not measured */
#define PREFETCH_CALL_NS 150000 /* for each array, besides the time of its bytes */
/* A host that takes so many times as long as for touching fresh pages also works on their data. */
#define WORKING_FACTOR 1.2

#define SILENCE_NS 5000000

struct waits {            /* summed over the processes */
    struct totals totals; /* without the recording's overhead */
    int64_t recorded_ns, steady_ns;
    int64_t bytes; /* that prefetches would move */
    double prefetch_ns;
    double own_ns; /* of the host's own work between its faults */
    bool names_host_line, host_works;
    int64_t unrecorded_ns; /* of `recorded_ns`, for which the records of migrations are lost */
};

struct managed {
    struct page_traffic all, thrashing;
    struct waits thrash, first_on_gpu, first_on_host;
};

/* One wait of a kernel or of the host. */
struct page_wait {
    const struct site *site;
    uint32_t node;
    enum change change;
    int64_t start, recorded_ns;
};

/* Returns its recorded time, which may be 0. */
static double add_wait(struct waits *waits, const struct timeline *timeline, struct page_wait wait)
{
    if (!wait.recorded_ns)
        return 0;
    double ns = (1 - timeline->calibration.paging_overhead_share) * (double)wait.recorded_ns;
    totals_add(&waits->totals, timeline->process, wait.site, (int64_t)ns);
    remedy_edit(&waits->totals.remedy, wait.node, wait.change, -ns);
    waits->recorded_ns += wait.recorded_ns;
    waits->steady_ns += timeline_is_steady(timeline, wait.start) ? wait.recorded_ns : 0;
    return (double)wait.recorded_ns;
}

static void add_prefetches(struct waits *waits, const struct timeline *timeline, int64_t bytes,
                           double calls)
{
    const struct calibration *host = &timeline->calibration;
    const double rate =
        host->is_measured ? host->prefetch_rate : PREFETCH_SHARE * host->pinned_upload_rate;
    waits->bytes += bytes;
    waits->prefetch_ns += 1e9 * (double)bytes / rate + (bytes ? calls * PREFETCH_CALL_NS : 0);
}

/* Between its faults the host works on the pages, and a prefetch leaves that work. */
static void add_own_work(struct waits *waits, const struct timeline *timeline,
                         const struct migrations *migrations, double stalled_ns)
{
    const struct calibration *host = &timeline->calibration;
    const double own_ns = CLAMP(stalled_ns - migrations->host_fault_ns, 0,
                                (1 - host->paging_overhead_share) * stalled_ns);
    waits->own_ns += own_ns;
    waits->host_works |= stalled_ns > WORKING_FACTOR * host->first_touch_ns_per_byte *
                                          (double)migrations->whole_run.amounts[MANAGED_DTOH];
    waits->names_host_line |= migrations->touch != NULL;
}

/* Returns the longest launch without faults of each shape. */
static struct groups launches_without_faults(const struct timeline *timeline)
{
    struct groups shapes = {0};
    EACH (const struct work, work, timeline->work)
        if (work->kind == WORK_KERNEL &&
            !spans_within(&timeline->faulting, work->start, work->end)) {
            struct group_sum *longest = GROUP(struct group_sum, &shapes, work->shape);
            longest->sum = MAX(longest->sum, (double)(work->end - work->start));
        }
    return shapes;
}

/* The recorded faults cover only a part of a kernel's wait. Its other launches show all of it. */
static int64_t kernel_wait_ns(const struct timeline *timeline, const struct groups *usual,
                              const struct work *work)
{
    const int64_t ns = spans_within(&timeline->faulting, work->start, work->end);
    const struct group_sum *longest = ns ? groups_find(usual, GROUP_KEY(work->shape)) : NULL;
    return longest ? MAX(ns, work->end - work->start - (int64_t)longest->sum) : ns;
}

/* The driver drops records of migrations when its queue is full, and does not say so. Returns the
 * long silences between a launch's faults, as far as the launch is known to have waited. */
static int64_t unrecorded_ns(const struct timeline *timeline, const struct work *work,
                             int64_t wait_ns)
{
    int64_t ns = 0;
    for (int64_t start = work->start, end;
         wait_ns && spans_next_free(&timeline->faulting, &start, &end, work->end); start = end)
        ns += start > work->start && end < work->end && end - start > SILENCE_NS ? end - start : 0;
    return MIN(ns, wait_ns - spans_within(&timeline->faulting, work->start, work->end));
}

/* The host's wait in the code before a node. Faults that move nothing are those of any fresh
 * memory. */
static struct page_wait host_wait(const struct timeline *timeline,
                                  const struct migrations *migrations, const struct site *site,
                                  uint32_t node, int64_t start, int64_t end)
{
    return (struct page_wait){migrations->touch ? migrations->touch : site, node, ADD_LEAD, start,
                              spans_within(&migrations->to_host, start, end)
                                  ? spans_within(&timeline->paging, start, end)
                                  : 0};
}

/* Adds the time that kernels and the host wait for pages. Pages that thrash are blamed on the
 * host's line that faults most, or without one on the launches and calls that wait. */
static void add_waits(struct managed *managed, const struct timeline *timeline,
                      const struct migrations *migrations, bool thrashes)
{
    const struct site *touch = migrations->touch;
    struct waits *of_host = thrashes ? &managed->thrash : &managed->first_on_host;
    double stalled_ns = 0;
    SCOPED(groups) usual = launches_without_faults(timeline);
    EACH (const struct work, work, timeline->work) {
        if (work->kind != WORK_KERNEL || !work->call || work->is_hidden)
            continue;
        const bool is_again = thrashes && work->end > migrations->first_return;
        const struct page_wait wait = {is_again && touch ? touch : work->call->site, work->node,
                                       ADD_OWN, work->start,
                                       .recorded_ns = kernel_wait_ns(timeline, &usual, work)};
        struct waits *waits = is_again ? &managed->thrash : &managed->first_on_gpu;
        add_wait(waits, timeline, wait);
        waits->unrecorded_ns += unrecorded_ns(timeline, work, wait.recorded_ns);
    }
    EACH (const struct call, call, timeline->calls) {
        const int64_t start = call->distance ? call_before(call)->end : call->start;
        const struct page_wait wait =
            host_wait(timeline, migrations, call->site, call->node, start, call->start);
        if (!call->is_hidden && (!thrashes || call->start < timeline->steady_end))
            stalled_ns += add_wait(of_host, timeline, wait);
    }
    const struct call *last = timeline_call(timeline, timeline->calls->len);
    if (timeline->end_node && !last->is_hidden && !thrashes)
        stalled_ns += add_wait(of_host, timeline,
                               host_wait(timeline, migrations, last->site, timeline->end_node,
                                         last->end, timeline->process->end));
    add_own_work(of_host, timeline, migrations, stalled_ns);
}

static void visit(void *state, const struct batch *batch)
{
    struct managed *managed = state;
    SCOPED(migrations) migrations = migrations_read(batch);
    const struct page_traffic *steady = &migrations.steady;
    const int64_t *bytes = migrations.whole_run.amounts;
    const bool thrashes =
        steady->distinct_bytes && bytes_off_gpu(steady) >= TRIPS_MIN * steady->distinct_bytes;
    page_traffic_add(&managed->all, steady);
    if (thrashes)
        page_traffic_add(&managed->thrashing, steady);
    if (!batch->timeline->faulting.items && !migrations.to_host.items)
        return;
    add_waits(managed, batch->timeline, &migrations, thrashes);
    add_prefetches(&managed->first_on_gpu, batch->timeline,
                   thrashes ? migrations.bytes_before : bytes[MANAGED_HTOD] + bytes[MANAGED_DTOD],
                   (double)migrations.arrays);
    if (thrashes)
        add_prefetches(&managed->thrash, batch->timeline,
                       steady->amounts[MANAGED_HTOD] + bytes_off_gpu(steady),
                       2 * (double)migrations.arrays * (double)bytes_off_gpu(steady) /
                           (double)steady->distinct_bytes);
    else
        add_prefetches(&managed->first_on_host, batch->timeline, bytes[MANAGED_DTOH],
                       (double)migrations.arrays);
}

static void wire_waits(struct wire *wire, struct waits *waits)
{
    const struct waits more = WIRED(wire, *waits);
    waits->recorded_ns += more.recorded_ns;
    waits->steady_ns += more.steady_ns;
    waits->bytes += more.bytes;
    waits->prefetch_ns += more.prefetch_ns;
    waits->own_ns += more.own_ns;
    waits->names_host_line |= more.names_host_line;
    waits->host_works |= more.host_works;
    waits->unrecorded_ns += more.unrecorded_ns;
    totals_wire(wire, &waits->totals);
}

static void wire_state(struct wire *wire, void *state)
{
    struct managed *managed = state;
    page_traffic_add(&managed->all, &WIRED(wire, managed->all));
    page_traffic_add(&managed->thrashing, &WIRED(wire, managed->thrashing));
    wire_waits(wire, &managed->thrash);
    wire_waits(wire, &managed->first_on_gpu);
    wire_waits(wire, &managed->first_on_host);
}

/* What is left of the waits once the pages are prefetched. The processes do that at the same time.
 */
static struct estimate left_by_prefetches(const struct waits *waits)
{
    const double prefetch_ns = waits->prefetch_ns / waits->totals.processes->len;
    const double own_ns = waits->own_ns / waits->totals.processes->len;
    return (struct estimate){0.8 * (prefetch_ns + own_ns), prefetch_ns + own_ns,
                             1.3 * prefetch_ns + own_ns};
}

/* How much of a wait the recording has caused varies from run to run. */
static struct finding *finding_of(struct waits *waits, struct analysis_results *results,
                                  enum finding_id id, const char *fix)
{
    struct finding *finding = totals_finding(&waits->totals, results, id, fix);
    finding->covered_ns = waits->recorded_ns;
    finding->attained = (struct estimate){0.75, 0.98, 1.25};
    return finding;
}

static void add_first_touch(struct waits *waits, bool is_on_gpu, struct analysis_results *results)
{
    /* Pages have moved at the same rate while their records were lost. */
    const double factor =
        (double)waits->recorded_ns / (double)MAX(waits->recorded_ns - waits->unrecorded_ns, 1);
    const int64_t bytes = (int64_t)MIN(factor * (double)waits->bytes, (double)G_MAXINT64 / 2);
    waits->prefetch_ns *= factor;
    const double prefetch_ns = waits->prefetch_ns / waits->totals.processes->len;
    struct finding *finding = finding_of(
        waits, results, FINDING_MANAGED_FIRST_TOUCH,
        is_on_gpu ? "Before this launch, move the kernel's arrays to the GPU with "
                    "cudaMemPrefetchAsync. Or fill them in a kernel, and not on the host."
                  : "After the last kernel, move the results to the host with "
                    "cudaMemPrefetchAsync, and wait for that stream before reading them.");
    finding->is_one_off = 2 * waits->steady_ns < waits->recorded_ns;
    finding->fix_cost_ns = left_by_prefetches(waits);
    const char *const moved =
        waits->bytes
            ? interned(" Faults move %s in small pieces, and a prefetch would take about %s.%s",
                       words_bytes((double)bytes).text, words_ns(prefetch_ns).text,
                       waits->unrecorded_ns ? interned(" That amount is an estimate, since the "
                                                       "driver has lost the records of %s.",
                                                       words_ns((double)waits->unrecorded_ns).text)
                                            : "")
            : " Faults create its pages one by one.";
    finding->message = g_strdup_printf(
        "%s %s for managed memory that %s for the first time.%s%s",
        !is_on_gpu                ? "The host waits"
        : waits->totals.count > 1 ? "Kernels wait"
                                  : "This kernel waits",
        words_ns((double)waits->totals.total_ns - waits->own_ns).text,
        is_on_gpu ? "the GPU touches" : "it reads back", moved, totals_other_lines(&waits->totals));
    finding->evidence =
        OBJECT_OF("direction", is_on_gpu ? "HtoD" : "DtoH", "bytes", bytes, "unrecorded_ns",
                  waits->unrecorded_ns, "waits", waits->totals.count, "wait_ns",
                  waits->totals.total_ns - (int64_t)waits->own_ns, "prefetch_ns",
                  (int64_t)prefetch_ns, "steady_state", json_boolean(!finding->is_one_off));
}

/* The first fix in each text is the one whose saving is given. The range holds them all. */
static const char *thrash_fix(bool is_too_large, bool needs_prefetches)
{
    if (is_too_large)
        return "Work on one part that fits at a time, and prefetch the next with "
               "cudaMemPrefetchAsync.";
    return needs_prefetches
               ? "Move each array with cudaMemPrefetchAsync before the other side uses it. It "
                 "saves more to do all the work in kernels on one GPU, so that the pages stay."
               : "Do this work in a kernel, so that the pages stay. If the host needs the data, "
                 "keep its part in an array of its own, or move it with cudaMemPrefetchAsync.";
}

static void add_thrash(struct managed *managed, struct analysis_results *results)
{
    const struct page_traffic *traffic = &managed->thrashing;
    struct waits *waits = &managed->thrash;
    const bool is_too_large = 2 * traffic->evicted_bytes > bytes_off_gpu(traffic);
    const bool is_of_host = traffic->events[MANAGED_CPU_FAULT] > 0;
    const bool needs_prefetches = is_too_large || !is_of_host || waits->host_works;
    const struct estimate left = left_by_prefetches(waits);
    struct finding *finding = finding_of(waits, results, FINDING_MANAGED_THRASH,
                                         thrash_fix(is_too_large, needs_prefetches));
    finding->fix_cost_ns = (struct estimate){is_too_large ? left.low : 0,
                                             needs_prefetches ? left.likely : 0, left.likely};
    finding->message = g_strdup_printf(
        "%s of managed memory leave the GPU and come back about %s times, %s. Host and kernels "
        "wait %s for them.",
        words_bytes((double)traffic->distinct_bytes).text,
        words_count(bytes_off_gpu(traffic) / traffic->distinct_bytes).text,
        is_too_large             ? "because they do not all fit"
        : !is_of_host            ? "because several GPUs take turns at them"
        : waits->names_host_line ? "because the host touches them here between kernels"
                                 : "because the host touches them between kernels",
        words_ns((double)waits->totals.total_ns - (waits->host_works ? waits->own_ns : 0)).text);
    finding->evidence =
        OBJECT_OF("distinct_bytes", traffic->distinct_bytes, "bytes_to_gpu",
                  traffic->amounts[MANAGED_HTOD], "bytes_off_gpu", bytes_off_gpu(traffic),
                  "cpu_faults", traffic->events[MANAGED_CPU_FAULT], "host_work_ns",
                  (int64_t)waits->own_ns, "gpu_fault_groups", traffic->amounts[MANAGED_GPU_FAULT]);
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
}

static void clear(void *state)
{
    struct managed *managed = state;
    totals_clear(&managed->thrash.totals);
    totals_clear(&managed->first_on_gpu.totals);
    totals_clear(&managed->first_on_host.totals);
}

const struct analysis managed_analysis = {"managed",
                                          SUBJECT_TRANSFERS,
                                          INPUT_TIMELINE | INPUT_GRAPH | INPUT_TABLES,
                                          .visit = visit,
                                          .finish = finish,
                                          .wire = wire_state,
                                          .clear = clear,
                                          .state_size = sizeof(struct managed)};
