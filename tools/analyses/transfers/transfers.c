/* Goes through the copies: sums them by kind and by call path, and says what is wrong with each. */
#include "tools/analyses/transfers/problems.h"

enum flag {
    IS_PAGEABLE = 1,
    IS_ONE_OFF = 2
};

/* Keyed by size class or site, direction and flags. */
struct row {
    struct group_key key;
    struct sums sums;
    double link_rate;
};

/* The time of steady state in which copies and memsets overlap no kernel. */
struct exposure {
    int64_t all_ns;
    int64_t needed_ns;   /* at the link's rate, and with new data */
    int64_t unhashed_ns; /* at the link's rate, but the data may have crossed before */
};

struct transfers {
    struct groups kinds, sites;
    struct exposure exposure;
    struct problems problems;
};

static const char *const size_classes[] = {"under 64 KiB", "under 8 MiB", "8 MiB or more"};

static int size_class(int64_t bytes)
{
    return (bytes >= SMALL_COPY_BYTES) + (bytes >= RATE_SAMPLE_BYTES);
}

/* Returns the time in which a copy overlaps no kernel. `counted_until` keeps overlapping copies
 * from counting the same time twice. A blocking copy also costs time while another rank's kernel
 * runs on the same GPU. */
static int64_t cost_of(const struct timeline *timeline, const struct work *copy,
                       const struct device *device, int64_t *counted_until)
{
    bool blocks = copy->call && copy->call->blocks && copy->call->kind != CALL_MPI;
    int64_t end = blocks ? MAX(copy->end, copy->call->end) : copy->end;
    int64_t from =
        CLAMP(*counted_until,
              blocks && copy->is_batched ? MIN(copy->call->start, copy->start) : copy->start, end);
    int64_t offset = timeline->process->realtime_offset;
    *counted_until = MAX(*counted_until, end);
    if (device->shared && !blocks)
        return end - from - spans_within(&device->shared->kernels, from + offset, end + offset);
    return end - from - spans_within(&device->kernels, from, end);
}

/* Returns the time of a copy and its call. It leaves out a call's wait for earlier kernels, which
 * no change to the copy removes. `work_before` is when the device's previous work has ended. */
static int64_t covered_by(const struct work *copy, const struct device *device, int64_t work_before)
{
    const struct call *call = copy->call;
    if (!call)
        return copy->end - copy->start;
    const struct call *before = call_before(call);
    const int64_t start = before && call->stretch == STRETCH_SHORT ? before->end : call->start;
    const int64_t wait_ns =
        call_is(call, FN_ASYNC)
            ? 0
            : spans_within(&device->kernels, start, CLAMP(copy->start, start, call->end));
    const int64_t after_call_ns = copy->end - MAX(call->end, MIN(work_before, copy->start));
    const int64_t wait_before_ns =
        copy->is_batched && before && before->kind == CALL_COPY && !before->has_work
            ? before->end - before->start
            : 0;
    return MAX(0, call->end - start - wait_ns) + MAX(0, after_call_ns) + wait_before_ns;
}

/* Returns why the copy may be needless, or PROBLEM_NONE. */
static enum problem classify(struct problems *problems, struct buffers *buffers,
                             struct transfer *transfer)
{
    const struct work *work = transfer->work;
    const struct call *call = work->call;
    if (!call || call->is_doubtful || (call->kind != CALL_COPY && call->kind != CALL_SYNC))
        return PROBLEM_NONE;
    bool crosses = copy_crosses_link(work);
    bool is_small = work->copy->bytes < SMALL_COPY_BYTES;
    enum problem repeat = crosses ? buffers_classify(buffers, transfer) : PROBLEM_NONE;
    /* A series of small copies must be packed before MPI could take it, so that is its finding. */
    if (!repeat && crosses && !transfer->is_one_off && !copy_is_in_row(transfer->timeline, work) &&
        buffers_is_staged(buffers, work))
        repeat = PROBLEM_STAGED;
    const struct transfer download = buffers_round_trip(buffers, transfer, repeat);
    if (work->is_hidden)
        return repeat;
    if (download.work)
        problems_add_round_trip(problems, repeat, &download);
    if (repeat)
        problems_add(problems, repeat, transfer);
    if (repeat == PROBLEM_MAPPED || call->kind == CALL_SYNC)
        return repeat;
    /* Here the directive copies its array for the first time. */
    transfer->is_one_off |= call_maps_data(call) && !is_small;
    if (is_small && copy_is_in_row(transfer->timeline, work))
        problems_add(problems, PROBLEM_SMALL, transfer);
    else if (!is_small && crosses && work->is_pageable)
        problems_add(problems, PROBLEM_PAGEABLE, transfer);
    else if (!is_small && crosses && !transfer->is_one_off &&
             (!repeat || repeat == PROBLEM_SUSPECT))
        problems_add(problems, PROBLEM_NOT_OVERLAPPED, transfer);
    return repeat;
}

static void add_exposure(struct exposure *exposure, const struct transfer *transfer,
                         enum problem repeat)
{
    const struct work *work = transfer->work;
    if (work->is_hidden || !timeline_is_steady(transfer->timeline, work->start))
        return;
    exposure->all_ns += transfer->cost_ns;
    if ((repeat && repeat != PROBLEM_SUSPECT) || !copy_reaches_link(transfer))
        return;
    if (transfer->is_repeated && !work->copy->hash)
        exposure->unhashed_ns += transfer->cost_ns;
    else if (!transfer->is_repeated || copy_host_address(work))
        exposure->needed_ns += transfer->cost_ns;
}

static struct limit limit_of(const struct exposure *exposure)
{
    const double all_ns = (double)MAX(exposure->all_ns, 1);
    struct limit limit = {.explained_share = (double)exposure->needed_ns / all_ns};
    if (2 * exposure->needed_ns > exposure->all_ns)
        limit.words = intern("they run at the link's rate, and move new data");
    else if (2 * (exposure->needed_ns + exposure->unhashed_ns) > exposure->all_ns)
        limit.words = intern("they run at the link's rate, but may move the same data again");
    if (exposure->unhashed_ns > exposure->needed_ns / 10)
        limit.command =
            intern("`warptrace record --hash-transfers` shows whether their data changes.");
    else if (!limit.words && exposure->all_ns)
        limit.command = intern("`warptrace transfers` shows their rates and lines.");
    return limit;
}

static void add_rows(struct transfers *transfers, const struct transfer *transfer,
                     const struct device *device)
{
    const struct work *work = transfer->work;
    int64_t flags = work->is_pageable ? IS_PAGEABLE : 0;
    struct row *kind =
        GROUP(struct row, &transfers->kinds, AS_POINTER(size_class(work->copy->bytes)), NULL,
              work->direction, flags);
    sums_add(&kind->sums, transfer);
    kind->link_rate = copy_crosses_link(work)        ? device->link_bandwidth
                      : work->direction == COPY_DTOD ? device->memory_bandwidth / 2
                                                     : 0;
    struct row *site =
        GROUP(struct row, &transfers->sites, work->call ? work->call->site : site_unknown(), NULL,
              work->direction, flags | (transfer->is_one_off ? IS_ONE_OFF : 0));
    sums_add(&site->sums, transfer);
}

/* Returns the sites that copy in steady state. All their copies count as steady, because a loop's
 * first upload comes before steady state, and its last download after it. */
static GHashTable *steady_sites(const struct timeline *timeline)
{
    GHashTable *sites = g_hash_table_new(NULL, NULL);
    EACH (const struct work, work, timeline->work)
        if (work->kind == WORK_COPY && work->call &&
            (work->call->site->place.file || work->call->site->place.source) &&
            timeline_is_steady(timeline, work->start))
            g_hash_table_add(sites, (gpointer)work->call->site);
    return sites;
}

static void add_direct_messages(struct problems *problems, struct buffers *buffers,
                                const struct run *run)
{
    const struct timeline *timeline = buffers->timeline;
    g_autoptr(GHashTable) neighbours = g_hash_table_new(NULL, NULL);
    struct link_rate rate =
        link_rate_of(timeline, &g_array_index(timeline->devices, struct device, 0), COPY_HTOD);
    EACH (const struct process, process, run->processes)
        if (process->host == timeline->process->host && process->rank >= 0)
            g_hash_table_add(neighbours, AS_POINTER(process->rank + 1));
    EACH (const struct message, message, timeline->messages)
        if (message->done && !timeline_call(timeline, message->done)->is_hidden &&
            buffers_carries(buffers, message) &&
            g_hash_table_contains(neighbours, AS_POINTER(message->peer + 1)))
            problems_add_message(problems, timeline_call(timeline, message->done), message->bytes,
                                 rate);
}

static void visit_device(struct transfers *transfers, struct buffers *buffers, GHashTable *steady,
                         const struct device *device)
{
    const struct timeline *timeline = buffers->timeline;
    const struct link_rate up = link_rate_of(timeline, device, COPY_HTOD);
    const struct link_rate down = link_rate_of(timeline, device, COPY_DTOH);
    int64_t counted_until = 0;
    int64_t work_before = 0;
    EACH (const struct work, work, timeline->work) {
        if (work->device != device->ordinal)
            continue;
        const bool is_steady = timeline_is_steady(timeline, work->start);
        if (work->kind == WORK_MEMSET && is_steady && !work->is_hidden)
            transfers->exposure.all_ns +=
                work->end - work->start - spans_within(&device->kernels, work->start, work->end);
        if (work->kind == WORK_COPY) {
            /* A copy counts as repeated until its buffers show that it is not. */
            struct transfer transfer = {
                timeline,
                device,
                work,
                cost_of(timeline, work, device, &counted_until),
                covered_by(work, device, work_before),
                .is_one_off =
                    !is_steady && !(work->call && g_hash_table_contains(steady, work->call->site)),
                .is_repeated = true,
                .rate = work->direction == COPY_DTOH ? down : up};
            if (!work->is_hidden)
                add_rows(transfers, &transfer, device);
            const enum problem repeat = classify(&transfers->problems, buffers, &transfer);
            add_exposure(&transfers->exposure, &transfer, repeat);
        }
        work_before = work->end;
    }
    problems_end_device(&transfers->problems, timeline_covered_ns(timeline, &device->kernels, 0));
}

static void visit(void *state, const struct batch *batch)
{
    const struct timeline *timeline = batch->timeline;
    struct transfers *transfers = state;
    SCOPED(buffers) buffers = buffers_new(timeline);
    g_autoptr(GHashTable) steady = steady_sites(timeline);
    EACH (const struct device, device, timeline->devices)
        visit_device(transfers, &buffers, steady, device);
    spans_seal(&buffers.staged);
    if (timeline->devices->len)
        add_direct_messages(&transfers->problems, &buffers, analysis_timeline_run(batch->context));
    problems_end_process(&transfers->problems, timeline);
}

static void wire_rows(struct wire *wire, struct groups *rows, enum wire_type key)
{
    WIRE_GROUPS (struct row, row, wire, rows, key, AS_IT_IS) {
        sums_merge(&row->sums, WIRED(wire, row->sums));
        WIRE(wire, row->link_rate);
    }
}

static void wire_state(struct wire *wire, void *state)
{
    struct transfers *transfers = state;
    const struct exposure more = WIRED(wire, transfers->exposure);
    transfers->exposure.all_ns += more.all_ns;
    transfers->exposure.needed_ns += more.needed_ns;
    transfers->exposure.unhashed_ns += more.unhashed_ns;
    wire_rows(wire, &transfers->kinds, AS_IT_IS);
    wire_rows(wire, &transfers->sites, AS_SITE);
    problems_wire(wire, &transfers->problems);
}

#define ROW_COLUMNS                                                             \
    {"direction", "direction", UNIT_TEXT}, {"pageable", "pageable", UNIT_TEXT}, \
        {"cost_ns", "cost", UNIT_NS}, {"copies", "copies", UNIT_COUNT},         \
        {"bytes", "bytes", UNIT_BYTES}, {"copy_ns", "copying", UNIT_NS},        \
    {                                                                           \
        "bytes_per_second", "rate", UNIT_BYTES_PER_S                            \
    }
#define ROW_CELLS(row)                                                                  \
    direction_name((row)->key.kind), json_boolean((row)->key.detail &IS_PAGEABLE),      \
        (row)->sums.cost_ns, (row)->sums.count, (row)->sums.bytes, (row)->sums.copy_ns, \
        cell_quotient(1e9 * (double)(row)->sums.bytes, (double)(row)->sums.copy_ns)

static void add_tables(const struct transfers *transfers, struct document *document)
{
    static const struct column kind_columns[] = {
        ROW_COLUMNS,
        {"link_bytes_per_second", "link", UNIT_BYTES_PER_S},
        {"size", "size", UNIT_TEXT}};
    static const struct column site_columns[] = {ROW_COLUMNS,
                                                 {"steady_state", "steady", UNIT_TEXT},
                                                 PLACE_COLUMNS,
                                                 {"caller", "called from", UNIT_TEXT}};
    json_t *rows = DOCUMENT_TABLE(
        document, "kinds",
        "Copies by kind, summed over ranks (cost: time with no kernel running; link: its raw rate)",
        kind_columns);
    EACH_POINTER (const struct row, row, transfers->kinds.all)
        TABLE_ADD(rows, ROW_CELLS(row), cell_quotient(row->link_rate, row->link_rate > 0),
                  cell_text(size_classes[AS_NUMBER(row->key.first)]));
    table_sort(rows, 2);
    rows = DOCUMENT_TABLE(document, "sites", "Copies by call path", site_columns);
    EACH_POINTER (const struct row, row, transfers->sites.all)
        TABLE_ADD(rows, ROW_CELLS(row), json_boolean(!(row->key.detail & IS_ONE_OFF)),
                  PLACE_CELLS(((const struct site *)row->key.first)->place),
                  site_caller_label(row->key.first));
    table_sort(rows, 2);
}

static void finish(void *state, struct analysis_results *results)
{
    struct transfers *transfers = state;
    if (analysis_has_tables(results->context))
        add_tables(transfers, results->document);
    results->copy_limit = limit_of(&transfers->exposure);
    problems_add_findings(&transfers->problems, results);
}

static void clear(void *state)
{
    struct transfers *transfers = state;
    problems_clear(&transfers->problems);
    groups_clear(&transfers->kinds);
    groups_clear(&transfers->sites);
}

const struct analysis transfers_analysis = {"transfers",
                                            SUBJECT_TRANSFERS,
                                            INPUT_TIMELINE | INPUT_GRAPH,
                                            .visit = visit,
                                            .finish = finish,
                                            .wire = wire_state,
                                            .clear = clear,
                                            .state_size = sizeof(struct transfers)};
