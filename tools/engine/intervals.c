#include "tools/engine/intervals.h"

#include <math.h>

#define BUCKETS 64

/* A bucket of the histogram of a remedy's occurrences. Each bucket has occurrences twice as long as
 * those of the bucket before it. */
struct bucket {
    double ns;       /* of all its occurrences */
    double distance; /* from the middle of the run to the nearest occurrence, which follows */
    uint32_t node;
    enum change change;
};

struct rule {
    struct bucket *histogram;
    struct edit edit;
};

static struct interval interval_at(const struct graph *graph, uint32_t node, double start,
                                   double end)
{
    const struct member *member = graph_member_of(graph, node);
    if (!member)
        return (struct interval){0};
    struct lane lane = graph_lane_of(member, node);
    return (struct interval){
        member->process, llround(start), llround(end), lane.device, lane.stream, lane.thread, 0};
}

static struct interval occurrence(const struct graph *graph, uint32_t id, enum change change)
{
    const struct node *node = NODE(graph, id);
    const enum role role = ACTIVITY_OF(graph, id)->role;
    const double start = TIME(graph, id) - node->own;
    if (role == ROLE_JOIN) /* Work waits for its turn, so show the work that it waits for. */
        return interval_at(graph, node->dep, TIME(graph, node->dep) - NODE(graph, node->dep)->own,
                           TIME(graph, id));
    if (role == ROLE_RETURN || role == ROLE_TRANSFER)
        return interval_at(graph, id, TIME(graph, id - 1) - NODE(graph, id - 1)->own,
                           TIME(graph, id));
    if (role == ROLE_CALL && (change == CAP_LEAD || change == ADD_LEAD) && node->prev != ORIGIN)
        return interval_at(graph, id, TIME(graph, node->prev), start);
    bool returns = role == ROLE_CALL && graph_has_return(graph, id);
    return interval_at(graph, id, start, TIME(graph, id + returns));
}

static double gain_of(const struct graph *graph, uint32_t id, const struct edit *edit)
{
    const struct node *node = NODE(graph, id);
    switch ((enum change)edit->change) {
    case CAP_LEAD:
        return node->lead - edit->value;
    case CAP_DELAY: /* A dropped wait counts for as long as it lasted. */
        return fmin(node->delay - edit->value, TIME(graph, id) - TIME(graph, node->dep));
    case CAP_OWN:
        return node->own - edit->value;
    case SCALE_OWN:
        return node->own * (1 - edit->value);
    case ADD_LEAD:
    case ADD_OWN:
    case ADD_DELAY:
        return -edit->value;
    default: {
        struct interval whole = occurrence(graph, id, edit->change);
        return (double)(whole.end - whole.start);
    }
    }
}

static void count_edit(struct bucket *histogram, const struct graph *graph, uint32_t id,
                       const struct edit *edit, double middle)
{
    double ns = gain_of(graph, id, edit);
    if (!(ns >= 1))
        return;
    struct bucket *bucket = &histogram[MIN(ilogb(ns), BUCKETS - 1)];
    double distance = fabs(TIME(graph, id) - middle);
    if (!bucket->node || distance < bucket->distance)
        *bucket = (struct bucket){bucket->ns, distance, id, edit->change};
    bucket->ns += ns;
}

static struct interval typical(const struct graph *graph, const struct bucket *histogram)
{
    double total = 0;
    double larger = 0;
    for (int i = 0; i < BUCKETS; i++)
        total += histogram[i].ns;
    for (int i = BUCKETS; total > 0 && i-- > 0;)
        if ((larger += histogram[i].ns) >= total / 2)
            return occurrence(graph, histogram[i].node, histogram[i].change);
    return (struct interval){0};
}

void intervals_of_remedies(const struct graph *graph, struct remedy *const *remedies,
                           struct interval *const *examples, guint count)
{
    struct bucket(*histograms)[BUCKETS] = g_malloc0_n(count, sizeof *histograms);
    GArray **rules = g_new0(GArray *, graph->activities->len); /* by activity */
    g_autoptr(GArray) edits = ARRAY_OF(struct edit);
    const double middle = TIME(graph, graph->last) / 2;
    for (guint i = 0; i < count; i++) {
        remedy_sort(remedies[i]);
        EACH (const struct edit, edit, remedies[i]->rules)
            ARRAY_ADD(rules[edit->target], ((struct rule){histograms[i], *edit}));
    }
    for (uint32_t first = 0; first < graph->count; first += PAGE_NODES) {
        for (guint i = 0; i < count; i++) {
            remedy_edits_of(remedies[i], first / PAGE_NODES, edits);
            EACH (const struct edit, edit, edits)
                count_edit(histograms[i], graph, first + edit->target, edit, middle);
        }
        for (uint32_t id = first; id < first + PAGE_NODES; id++) {
            const GArray *own = rules[NODE(graph, id)->activity];
            EACH (const struct rule, rule, own)
                count_edit(rule->histogram, graph, id, &rule->edit, middle);
        }
    }
    for (guint i = 0; i < count; i++)
        *examples[i] = typical(graph, histograms[i]);
    for (guint i = 0; i < graph->activities->len; i++)
        if (rules[i])
            g_array_unref(rules[i]);
    g_free(rules);
    g_free(histograms);
}

struct path {
    const struct graph *graph;
    GArray *intervals; /* in reverse order of time */
};

static void add_link(void *state, struct link link)
{
    const struct path *path = state;
    struct interval interval = interval_at(path->graph, link.node, link.end - link.ns, link.end);
    if (!interval.process || interval.start == interval.end)
        return;
    interval.kind = critical_path_kind(ACTIVITY(path->graph, link.activity), link.is_gap);
    struct interval *later = path->intervals->len ? &g_array_index(path->intervals, struct interval,
                                                                   path->intervals->len - 1)
                                                  : NULL;
    if (later && later->process == interval.process && later->device == interval.device &&
        later->stream == interval.stream && later->thread == interval.thread &&
        later->kind == interval.kind)
        later->start = interval.start;
    else
        g_array_append_val(path->intervals, interval);
}

GArray *intervals_of_path(const struct graph *graph)
{
    struct path path = {graph, ARRAY_OF(struct interval)};
    critical_path_walk(graph, graph->last, 0, UINT32_MAX, add_link, &path);
    struct interval *all = (struct interval *)(void *)path.intervals->data;
    for (guint i = 0, count = path.intervals->len; i < count / 2; i++) {
        struct interval swapped = all[i];
        all[i] = all[count - 1 - i];
        all[count - 1 - i] = swapped;
    }
    return path.intervals;
}
