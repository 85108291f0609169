#include "tools/engine/episodes.h"

#include <math.h>

#include "tools/base/arrays.h"

#define CLASSES 64 /* of sizes, each twice the one before */

struct sizes { /* of a remedy's occurrences */
    struct size_class {
        double ns, distance; /* of all; of the one that is nearest to the middle of the run */
        uint32_t node;
        enum change change;
    } of[CLASSES];
};

struct rule {
    struct sizes *sizes;
    struct edit edit;
};

static struct episode episode_at(const struct graph *graph, uint32_t node, double start, double end)
{
    const struct member *member = graph_member_of(graph, node);
    if (!member)
        return (struct episode){0};
    struct lane lane = graph_lane_of(member, node);
    return (struct episode){
        member->process, llround(start), llround(end), lane.device, lane.stream, lane.thread, 0};
}

static struct episode occurrence(const struct graph *graph, uint32_t id, enum change change)
{
    const struct node *node = NODE(graph, id);
    const enum role role = ACTIVITY_OF(graph, id)->role;
    const double start = TIME(graph, id) - node->own;
    if (role == ROLE_JOIN) /* of work that waits for its turn: the work that has it */
        return episode_at(graph, node->dep, TIME(graph, node->dep) - NODE(graph, node->dep)->own,
                          TIME(graph, id));
    if (role == ROLE_RETURN)
        return episode_at(graph, id, TIME(graph, id - 1) - NODE(graph, id - 1)->own,
                          TIME(graph, id));
    if (role == ROLE_CALL && (change == CAP_LEAD || change == ADD_LEAD) && node->prev != ORIGIN)
        return episode_at(graph, id, TIME(graph, node->prev), start);
    bool returns = role == ROLE_CALL && graph_has_return(graph, id);
    return episode_at(graph, id, start, TIME(graph, id + returns));
}

static double gain_of(const struct graph *graph, uint32_t id, const struct edit *edit)
{
    const struct node *node = NODE(graph, id);
    switch ((enum change)edit->change) {
    case CAP_LEAD:
        return node->lead - edit->value;
    case CAP_DELAY: /* a wait that is dropped counts for as long as it lasted */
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
        struct episode whole = occurrence(graph, id, edit->change);
        return (double)(whole.end - whole.start);
    }
    }
}

static void weigh(struct sizes *sizes, const struct graph *graph, uint32_t id,
                  const struct edit *edit, double middle)
{
    double ns = gain_of(graph, id, edit);
    if (!(ns >= 1))
        return;
    struct size_class *class = &sizes->of[MIN(ilogb(ns), CLASSES - 1)];
    double distance = fabs(TIME(graph, id) - middle);
    if (!class->node || distance < class->distance)
        *class = (struct size_class){class->ns, distance, id, edit->change};
    class->ns += ns;
}

static struct episode typical(const struct graph *graph, const struct sizes *sizes)
{
    double total = 0;
    double larger = 0;
    for (int i = 0; i < CLASSES; i++)
        total += sizes->of[i].ns;
    for (int i = CLASSES; total > 0 && i-- > 0;)
        if ((larger += sizes->of[i].ns) >= total / 2)
            return occurrence(graph, sizes->of[i].node, sizes->of[i].change);
    return (struct episode){0};
}

static void free_rules(gpointer rules)
{
    if (rules)
        g_array_unref(rules);
}

void episodes_of_remedies(const struct graph *graph, struct remedy *const *remedies,
                          struct episode *const *examples, guint count)
{
    struct sizes *sizes = g_new0(struct sizes, count);
    g_autoptr(GPtrArray) rules = g_ptr_array_new_with_free_func(free_rules); /* by activity */
    g_autoptr(GArray) edits = ARRAY_OF(struct edit);
    const double middle = TIME(graph, graph->last) / 2;
    g_ptr_array_set_size(rules, (int)graph->activities->len);
    for (guint i = 0; i < count; i++) {
        remedy_sort(remedies[i]);
        if (!remedies[i]->rules)
            continue;
        EACH (const struct edit, edit, remedies[i]->rules) {
            GArray *own = rules->pdata[edit->target];
            rules->pdata[edit->target] = g_array_append_val(own ? own : ARRAY_OF(struct rule),
                                                            ((struct rule){&sizes[i], *edit}));
        }
    }
    for (uint32_t first = 0; first < graph->count; first += PAGE_NODES) {
        for (guint i = 0; i < count; i++) {
            remedy_edits_of(remedies[i], first / PAGE_NODES, edits);
            EACH (const struct edit, edit, edits)
                weigh(&sizes[i], graph, first + edit->target, edit, middle);
        }
        for (uint32_t id = first; id < first + PAGE_NODES; id++) {
            const GArray *own = rules->pdata[NODE(graph, id)->activity];
            if (own)
                EACH (const struct rule, rule, own)
                    weigh(rule->sizes, graph, id, &rule->edit, middle);
        }
    }
    for (guint i = 0; i < count; i++)
        *examples[i] = typical(graph, &sizes[i]);
    g_free(sizes);
}

struct walk {
    const struct graph *graph;
    GArray *episodes; /* the last first */
};

static void add_link(void *state, struct link link)
{
    const struct walk *walk = state;
    struct episode episode = episode_at(walk->graph, link.node, link.end - link.ns, link.end);
    if (!episode.process || episode.start == episode.end)
        return;
    episode.kind = critical_path_kind(ACTIVITY_OF(walk->graph, link.node), link.is_gap);
    struct episode *later = walk->episodes->len ? &g_array_index(walk->episodes, struct episode,
                                                                 walk->episodes->len - 1)
                                                : NULL;
    if (later && later->process == episode.process && later->device == episode.device &&
        later->stream == episode.stream && later->thread == episode.thread &&
        later->kind == episode.kind)
        later->start = episode.start;
    else
        g_array_append_val(walk->episodes, episode);
}

GArray *episodes_of_path(const struct graph *graph)
{
    struct walk walk = {graph, ARRAY_OF(struct episode)};
    critical_path_walk(graph, graph->last, 0, UINT32_MAX, add_link, &walk);
    struct episode *all = (struct episode *)(void *)walk.episodes->data;
    for (guint i = 0, count = walk.episodes->len; i < count / 2; i++) {
        struct episode swapped = all[i];
        all[i] = all[count - 1 - i];
        all[count - 1 - i] = swapped;
    }
    return walk.episodes;
}
