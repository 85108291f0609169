/* Sums copies by kind and by source line, and makes the transfer-* findings.
 *
 * A copy *costs* the time in which it ran with no kernel beside it, plus the idle time that its
 * call caused. Only that can be saved. */
#include "tools/analysis/groups.h"
#include "tools/analysis/tally.h"
#include "tools/arrays.h"
#include "tools/output/units.h"

#define COPY_LATENCY_NS 10000       /* of a blocking pinned copy, call included */
#define LINK_EFFICIENCY 0.85        /* the share of PCIe's raw rate that is payload */
#define ASSUMED_PINNED_RATE 25e9    /* PCIe 4.0 x16, where the trace says nothing better */
#define RATE_SAMPLE_BYTES (8 << 20) /* a pinned copy this large shows the link's rate */
#define SMALL_COPIES_LEAST 16
#define OVERLAP_COPIES_LEAST 4 /* fewer are no pipeline */

static const char *const directions[COPY_DIRECTION_COUNT] = {"HtoD", "DtoH", "DtoD", "PtoP",
                                                             "HtoH"};
static const char *const direction_words[COPY_DIRECTION_COUNT] = {
    "to the GPU", "to the host", "within the GPU", "between GPUs", "within the host"};

struct sums {
    int64_t count, bytes, copy_ns, cost_ns;
};

/* Keyed by direction, size class and memory kind. */
struct kind {
    struct group_key key;
    struct sums sums;
};

enum problem {
    PROBLEM_NONE,
    PROBLEM_PAGEABLE,
    PROBLEM_SMALL,
    PROBLEM_NOT_OVERLAPPED
};

enum flag {
    IS_PAGEABLE = 1,
    IS_ONE_OFF = 2,
    PROBLEM_SHIFT = 2
};

/* Keyed by line, direction, and flags with the problem. */
struct origin {
    struct group_key key;
    struct sums sums;
    struct tally tally;
    double pinned_rate;
    const char *rate_source;
    bool in_acc, in_construct;
};

struct transfers {
    struct groups kinds, origins;
    int64_t kernel_ns; /* in steady state, of the process with the most */
};

static void *start(void)
{
    struct transfers *transfers = g_new(struct transfers, 1);
    *transfers =
        (struct transfers){groups_new(sizeof(struct kind)), groups_new(sizeof(struct origin)), 0};
    return transfers;
}

static double best_pinned_rate(const struct timeline *timeline)
{
    double best = 0;
    EACH (const struct work, work, timeline->work)
        if (work->kind == WORK_COPY && copy_crosses_link(work) && !work->is_pageable &&
            work->size >= RATE_SAMPLE_BYTES && work->end > work->start)
            best = MAX(best, 1e9 * (double)work->size / (double)(work->end - work->start));
    return best;
}

static void choose_pinned_rate(struct origin *origin, double measured, const struct device *device)
{
    origin->pinned_rate = measured                 ? measured
                          : device->link_bandwidth ? LINK_EFFICIENCY * device->link_bandwidth
                                                   : ASSUMED_PINNED_RATE;
    origin->rate_source = measured                 ? "measured in this run"
                          : device->link_bandwidth ? "from this PCIe link"
                                                   : "assumed";
}

static enum problem problem_of(const struct work *copy, bool is_steady)
{
    if (!copy->call || copy->call->kind != CALL_COPY)
        return PROBLEM_NONE;
    if (copy->size < SMALL_COPY_BYTES)
        return PROBLEM_SMALL;
    if (!copy_crosses_link(copy))
        return PROBLEM_NONE;
    if (copy->is_pageable)
        return PROBLEM_PAGEABLE;
    return is_steady ? PROBLEM_NOT_OVERLAPPED : PROBLEM_NONE;
}

static int64_t saving_of(enum problem problem, const struct work *copy, int64_t cost,
                         double pinned_rate)
{
    int64_t wire_ns = (int64_t)(1e9 * (double)copy->size / pinned_rate);
    switch (problem) {
    case PROBLEM_PAGEABLE:
        return MAX(0, cost - wire_ns - COPY_LATENCY_NS);
    case PROBLEM_SMALL:
        return copy->is_batched ? MAX(0, cost - wire_ns) : 0;
    case PROBLEM_NOT_OVERLAPPED:
        return cost;
    default:
        return 0;
    }
}

static void add_copy(struct sums *sums, const struct work *copy, int64_t cost)
{
    sums->count++;
    sums->bytes += copy->size;
    sums->copy_ns += copy->end - copy->start;
    sums->cost_ns += cost;
}

static const char *size_class(int64_t bytes)
{
    return bytes < SMALL_COPY_BYTES    ? "under 64 KiB"
           : bytes < RATE_SAMPLE_BYTES ? "under 8 MiB"
                                       : "8 MiB or more";
}

/* Copies that run at once must not each claim the same time. A copy that holds its host up costs
 * that even beside the kernel of another rank on the same GPU. */
static int64_t cost_of(const struct timeline *timeline, const struct work *copy,
                       const struct device *device, int64_t *counted_until)
{
    int64_t from = CLAMP(*counted_until, copy->start, copy->end);
    int64_t offset = timeline->process->realtime_offset;
    *counted_until = MAX(*counted_until, copy->end);
    if (device->shared && !(copy->call && copy->call->blocks))
        return copy->end - from -
               spans_within(&device->shared->kernels, from + offset, copy->end + offset);
    return copy->end - from - spans_within(&device->kernels, from, copy->end);
}

/* Idle time is explained only in steady state. Outside it, a blocking call is its own measure. */
static int64_t call_cost(const struct work *copy, const struct device *device, bool is_steady)
{
    const struct call *call = copy->call;
    if (!call || is_steady || !call->blocks)
        return call ? call->copy_idle_ns : 0;
    int64_t outside = MAX(0, call->end - copy->end);
    if (copy->is_batched)
        outside += MAX(0, copy->start - call->start -
                              spans_within(&device->kernels, call->start, copy->start));
    return outside;
}

static void visit_device(struct transfers *transfers, const struct timeline *timeline,
                         const struct device *device, double measured_rate)
{
    int64_t counted_until = 0;
    transfers->kernel_ns =
        MAX(transfers->kernel_ns,
            spans_within(&device->kernels, timeline->steady_start, timeline->steady_end));
    EACH (const struct work, copy, timeline->work) {
        if (copy->kind != WORK_COPY || copy->device != device->ordinal)
            continue;
        bool is_steady = timeline_is_steady(timeline, copy);
        enum problem problem = problem_of(copy, is_steady);
        int64_t cost =
            cost_of(timeline, copy, device, &counted_until) + call_cost(copy, device, is_steady);
        struct kind *kind =
            groups_get(&transfers->kinds, (struct group_key){size_class(copy->size), NULL,
                                                             copy->direction, copy->is_pageable});
        add_copy(&kind->sums, copy, cost);

        const struct site *site = copy->call ? copy->call->site : site_of(NULL, 0);
        int64_t flags = problem << PROBLEM_SHIFT | (is_steady ? 0 : IS_ONE_OFF) |
                        (copy->is_pageable ? IS_PAGEABLE : 0);
        struct origin *origin =
            groups_get(&transfers->origins,
                       (struct group_key){site_alone(site), NULL, copy->direction, flags});
        choose_pinned_rate(origin, measured_rate, device);
        origin->in_acc = copy->call && copy->call->directive;
        origin->in_construct = copy->call && copy->call->in_construct;
        add_copy(&origin->sums, copy, cost);
        tally_add(&origin->tally, timeline->process,
                  tally_device_lane(timeline->process, device->ordinal), site,
                  saving_of(problem, copy, cost, origin->pinned_rate));
    }
}

static void visit(void *state, const struct timeline *timeline)
{
    double measured_rate = best_pinned_rate(timeline);
    EACH (const struct device, device, timeline->devices)
        visit_device(state, timeline, device, measured_rate);
}

static void word_pageable(struct finding *finding, const struct origin *origin, const char *copies)
{
    double rate =
        1e9 * (double)origin->sums.bytes / (double)MAX(origin->sums.cost_ns, origin->sums.copy_ns);
    finding->message = g_strdup_printf(
        "%s, through pageable host memory at %s. Pinned memory could reach up to %s (%s).", copies,
        words_rate(rate).text, words_rate(origin->pinned_rate).text, origin->rate_source);
    finding->fix = g_strdup(
        origin->in_construct
            ? "This construct moves the data each time it runs. Keep it on the device with a data "
              "region around the loop, and update only what the host needs."
        : origin->in_acc
            ? "Keep the data on the device and update only what the host needs. Else pin it, with "
              "-gpu=mem:separate:pinnedalloc (NVHPC) or cudaHostRegister."
            : "Keep the data on the GPU if the host need not see it. Else allocate the host buffer "
              "with cudaMallocHost, or pin it with cudaHostRegister.");
}

static void word_small(struct finding *finding, const struct origin *origin, const char *copies)
{
    finding->message = g_strdup_printf(
        "%s, one after another. Each costs %s for only %s, nearly all of it latency.", copies,
        words_ns((double)origin->sums.cost_ns / (double)origin->sums.count).text,
        words_bytes((double)origin->sums.bytes / (double)origin->sums.count).text);
    finding->fix = g_strdup(
        origin->in_acc ? "Pack the pieces into one array with a small loop, and update that."
                       : "Pack the pieces into one buffer and copy that, or use cudaMemcpy2D "
                         "for rows at a fixed distance.");
}

static void word_not_overlapped(struct finding *finding, const struct origin *origin,
                                const char *copies)
{
    finding->message = g_strdup_printf(
        "%s. For %s of that no kernel runs. The saving assumes that some kernel work does not "
        "depend on them.",
        copies, words_ns((double)origin->sums.cost_ns).text);
    finding->fix = g_strdup(
        origin->in_acc ? "Split the data into pieces, and move one on an async queue of its "
                         "own while another is computed."
                       : "Split the data into pieces, and move one with cudaMemcpyAsync on a "
                         "stream of its own while another is computed.");
}

static void add_finding(const struct transfers *transfers, const struct origin *origin,
                        struct study *study)
{
    static const struct {
        const char *id;
        int64_t least_copies;
        void (*word)(struct finding *, const struct origin *, const char *copies);
    } problems[] = {
        [PROBLEM_PAGEABLE] = {"transfer-pageable", 1, word_pageable},
        [PROBLEM_SMALL] = {"transfer-small", SMALL_COPIES_LEAST, word_small},
        [PROBLEM_NOT_OVERLAPPED] = {"transfer-not-overlapped", OVERLAP_COPIES_LEAST,
                                    word_not_overlapped},
    };
    const struct sums *sums = &origin->sums;
    enum problem problem = (enum problem)(origin->key.detail >> PROBLEM_SHIFT);
    if (!problems[problem].word || sums->count < problems[problem].least_copies)
        return;
    struct finding finding = tally_finding(&origin->tally, study, problems[problem].id);
    finding.is_one_off = origin->key.detail & IS_ONE_OFF;
    if (problem == PROBLEM_NOT_OVERLAPPED) /* only kernels can hide a copy */
        finding.saving_ns = MIN(finding.saving_ns, transfers->kernel_ns);
    g_autofree char *copies = g_strdup_printf(
        "%s %s %s %s%s", words_of(sums->count, "copy", "copies").text,
        sums->count == 1 ? "moves" : "move", words_bytes((double)sums->bytes).text,
        direction_words[origin->key.kind], finding.is_one_off ? " at start-up or shutdown" : "");
    problems[problem].word(&finding, origin, copies);
    finding.evidence =
        json_pack("{ss sI sI sI sI sb sf ss}", "direction", directions[origin->key.kind], "copies",
                  (json_int_t)sums->count, "bytes", (json_int_t)sums->bytes, "copy_ns",
                  (json_int_t)sums->copy_ns, "cost_ns", (json_int_t)sums->cost_ns, "steady_state",
                  !finding.is_one_off, "pinned_bytes_per_second", origin->pinned_rate,
                  "pinned_rate_source", origin->rate_source);
    study_add(study, finding);
}

#define SUM_COLUMNS                                                      \
    {"cost_ns", "cost", UNIT_NS}, {"copies", "copies", UNIT_COUNT},      \
        {"bytes", "bytes", UNIT_BYTES}, {"copy_ns", "copying", UNIT_NS}, \
    {                                                                    \
        "bytes_per_second", "rate", UNIT_BYTES_PER_S                     \
    }
#define SUM_CELLS(sums)                                                                   \
    json_integer((sums).cost_ns), json_integer((sums).count), json_integer((sums).bytes), \
        json_integer((sums).copy_ns),                                                     \
        cell_quotient(1e9 * (double)(sums).bytes, (double)(sums).copy_ns)

static void add_tables(const struct transfers *transfers, struct document *document)
{
    static const struct column kind_columns[] = {{"direction", "direction", UNIT_TEXT},
                                                 {"pageable", "pageable", UNIT_TEXT},
                                                 SUM_COLUMNS,
                                                 {"size", "size", UNIT_TEXT}};
    static const struct column site_columns[] = {{"direction", "direction", UNIT_TEXT},
                                                 {"pageable", "pageable", UNIT_TEXT},
                                                 SUM_COLUMNS,
                                                 {"steady_state", "steady", UNIT_TEXT},
                                                 PLACE_COLUMNS};
    json_t *rows = DOCUMENT_TABLE(
        document, "kinds", "Copies by kind, summed over ranks (cost: time with no kernel running)",
        kind_columns);
    EACH_POINTER (const struct kind, kind, transfers->kinds.all)
        TABLE_ADD(rows, cell_text(directions[kind->key.kind]), json_boolean(kind->key.detail),
                  SUM_CELLS(kind->sums), cell_text(kind->key.first));
    table_sort(rows, 2);
    rows = DOCUMENT_TABLE(document, "sites", "Copies by line", site_columns);
    EACH_POINTER (const struct origin, origin, transfers->origins.all)
        TABLE_ADD(rows, cell_text(directions[origin->key.kind]),
                  json_boolean(origin->key.detail & IS_PAGEABLE), SUM_CELLS(origin->sums),
                  json_boolean(!(origin->key.detail & IS_ONE_OFF)),
                  PLACE_CELLS(((const struct site *)origin->key.first)->place));
    table_sort(rows, 2);
}

static void finish(void *state, struct study *study)
{
    struct transfers *transfers = state;
    if (study->wants_tables)
        add_tables(transfers, study->document);
    EACH_POINTER (struct origin, origin, transfers->origins.all) {
        add_finding(transfers, origin, study);
        tally_clear(&origin->tally);
    }
    groups_clear(&transfers->kinds);
    groups_clear(&transfers->origins);
    g_free(transfers);
}

const struct analysis transfers_analysis = {
    .start = start, .visit_timeline = visit, .finish = finish};
