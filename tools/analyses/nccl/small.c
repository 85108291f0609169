/* Finds small collectives of NCCL that come in a row, and makes the nccl-small findings. */
#include "tools/analyses/common/totals.h"

#define SMALL_RUN_MIN 8
#define SMALL_RUN_MAX 4096 /* a longer run counts as several */

struct line { /* keyed by the call path of the first operation of a run */
    struct group_key key;
    const char *name;
    struct totals totals;
    int64_t bytes, runs;
};

/* A *run* is a series of small collectives that could be one: nothing shows that one of them needs
 * the result of another. */
struct run_of_small {
    GArray *kernels; /* struct nccl_kernel */
    GHashTable *buffers;
};

static bool host_waits_between(const struct call *first, const struct call *last)
{
    for (const struct call *call = last; call && call > first; call = call_before(call))
        if (call->kind == CALL_SYNC || call->kind == CALL_MPI || call->blocks)
            return true;
    return false;
}

static bool continues_run(const struct timeline *timeline, const struct run_of_small *run,
                          const struct nccl_kernel *next)
{
    const struct nccl_kernel *last =
        &g_array_index(run->kernels, struct nccl_kernel, run->kernels->len - 1);
    const struct spans *computing = &timeline_device(timeline, next->work->device)->kernels;
    return run->kernels->len < SMALL_RUN_MAX && next->first->function == last->first->function &&
           next->first->comm == last->first->comm && next->work->stream == last->work->stream &&
           !g_hash_table_contains(run->buffers, AS_POINTER(next->first->buffer)) &&
           spans_within(computing, last->work->end, next->work->start) <
               last->work->end - last->work->start &&
           !host_waits_between(last->work->call, next->work->call);
}

/* The remedy keeps the first operation of the run, and drops the others. */
static void end_run(struct groups *lines, const struct timeline *timeline, struct run_of_small *run)
{
    for (guint i = 0; run->kernels->len >= SMALL_RUN_MIN && i < run->kernels->len; i++) {
        const struct nccl_kernel *kernel = &g_array_index(run->kernels, struct nccl_kernel, i);
        const struct work *work = kernel->work;
        struct line *line = GROUP(struct line, lines, kernel[-(int)i].first->site);
        line->name = kernel->first->function->name;
        totals_add(&line->totals, timeline->process, kernel->first->site,
                   MAX(work->end - (i ? kernel[-1].work->end : work->start), 0));
        line->bytes += kernel->first->bytes;
        line->runs += !i;
        if (!i)
            continue;
        remedy_edit(&line->totals.remedy, work_start_node(work), DROP_LAUNCH, 0);
        remedy_edit(&line->totals.remedy, work->node, CAP_OWN, 0);
        if (!work->is_in_graph)
            remedy_drop_call(&line->totals.remedy, work->call);
    }
    g_array_set_size(run->kernels, 0);
    g_hash_table_remove_all(run->buffers);
}

static bool is_small_collective(const struct nccl_kernel *kernel)
{
    const struct nccl_op *op = kernel->first;
    return kernel->end - op == 1 && op->kind == POST_COLLECTIVE && op->bytes < NCCL_SMALL_BYTES &&
           op->buffer && kernel->work->call && kernel->work->node && !kernel->work->is_hidden;
}

/* Large operations may lie between the small ones, as weights lie between biases. */
static void visit(void *lines, const struct batch *batch)
{
    const struct timeline *timeline = batch->timeline;
    struct run_of_small run = {ARRAY_OF(struct nccl_kernel), g_hash_table_new(NULL, NULL)};
    for (struct nccl_kernel kernel = {0}; timeline_next_nccl_kernel(timeline, &kernel);) {
        if (!is_small_collective(&kernel) || !timeline_is_steady(timeline, kernel.work->start))
            continue;
        if (run.kernels->len && !continues_run(timeline, &run, &kernel))
            end_run(lines, timeline, &run);
        g_array_append_val(run.kernels, kernel);
        g_hash_table_add(run.buffers, AS_POINTER(kernel.first->buffer));
    }
    end_run(lines, timeline, &run);
    g_array_unref(run.kernels);
    g_hash_table_destroy(run.buffers);
}

static void wire_state(struct wire *wire, void *state)
{
    WIRE_GROUPS (struct line, line, wire, state, AS_SITE, AS_IT_IS) {
        WIRE_POINTER(wire, AS_TEXT, line->name);
        line->bytes += WIRED(wire, line->bytes);
        line->runs += WIRED(wire, line->runs);
        totals_wire(wire, &line->totals);
    }
}

static void add_finding(struct line *line, struct analysis_results *results)
{
    struct totals *totals = &line->totals;
    struct finding *finding = totals_finding(
        totals, results, FINDING_NCCL_SMALL,
        "Put the data into one buffer and make one call, or put the calls between ncclGroupStart "
        "and ncclGroupEnd.");
    finding->attained = (struct estimate){0.5, 0.85, 1};
    finding->message = g_strdup_printf(
        "%s is called %s times in a row, each time with another buffer of about %s. Each call "
        "costs %s, mostly for its latency.%s",
        line->name, words_count(totals->count / line->runs).text,
        words_bytes((double)line->bytes / (double)totals->count).text,
        mean_words(totals->total_ns, totals->count), totals_other_lines(totals));
    finding->evidence = OBJECT_OF("call", line->name, "operations", totals->count, "series",
                                  line->runs, "bytes", line->bytes);
}

static void finish(void *state, struct analysis_results *results)
{
    struct groups *lines = state;
    EACH_POINTER (struct line, line, lines->all)
        add_finding(line, results);
}

static void clear(void *state)
{
    struct groups *lines = state;
    EACH_POINTER (struct line, line, lines->all)
        totals_clear(&line->totals);
    groups_clear(lines);
}

const struct analysis nccl_small_analysis = {"nccl small",
                                             SUBJECT_MPI,
                                             INPUT_TIMELINE | INPUT_GRAPH,
                                             .visit = visit,
                                             .finish = finish,
                                             .wire = wire_state,
                                             .clear = clear,
                                             .state_size = sizeof(struct groups)};
