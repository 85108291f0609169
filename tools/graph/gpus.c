/* Work on different streams can run at once only if the GPU has room for it. So a replay keeps the
 * recorded order in three cases: on each copy engine, behind a kernel that fills the GPU, and among
 * processes, to which the driver gives turns unless MPS is on. */
#include "tools/base/arrays.h"
#include "tools/graph/shards.h"

#define LATE_NS 20000    /* work that starts later has an unknown dependency */
#define SWITCH_NS 150000 /* between the kernels of two processes; measured on an H100 */

enum engine {
    ENGINE_KERNELS,
    ENGINE_UPLOADS,
    ENGINE_DOWNLOADS,
    ENGINE_NCCL, /* its kernels are small, and those of all ranks run at the same time */
    ENGINE_COUNT
};

struct use {
    double start;
    uint32_t node, member;
    int stream;
    uint8_t engine;
    bool fills;
    bool takes_turns; /* with other processes, even if the GPU has room for both */
};

struct engines {
    struct use last[ENGINE_COUNT]; /* on each engine, the work so far that ends last */
    struct use before;
    struct use preempted; /* the last kernel of the process whose turn has ended */
    double turn_start;
};

/* A GPU that processes share. It is keyed by host and UUID, or in a part by UUID and ordinal. */
struct shared {
    struct group_key key;
    GArray *own_uses; /* only in a part */
    struct sequence uses;
    GArray *ends; /* a uint64_t for each process: where its uses end */
};

static void take_turns(struct links *links, const struct use *use, const struct use *other)
{
    struct graph *graph = links->graph;
    double overlap = MIN(TIME(graph, other->node), TIME(graph, use->node)) - use->start;
    uint32_t holder = use->engine == ENGINE_KERNELS && use->takes_turns
                          ? graph_depend_apart(graph, use->node, other->node, SWITCH_NS)
                          : graph_depend(graph, use->node, other->node, SPACING_NS);
    remedy_edit(&links->sharing, holder, CAP_DELAY, -G_MAXFLOAT);
    if (overlap > 0) {
        remedy_edit(&links->sharing, use->node, ADD_OWN, -overlap / 2);
        remedy_edit(&links->sharing, other->node, ADD_OWN, -overlap / 2);
    }
}

/* Guesses what late work has waited for. The edges of a CUDA graph, for one, are not recorded. */
static void guess_reason(struct graph *graph, const struct engines *engines, const struct use *use)
{
    const uint32_t waiter = use->node - (use->engine == ENGINE_NCCL);
    const struct node *node = NODE(graph, waiter);
    if (use->start - MAX(TIME(graph, node->prev), TIME(graph, node->dep)) < LATE_NS)
        return;
    uint32_t best = ORIGIN;
    for (int i = 0; i <= ENGINE_COUNT; i++) {
        uint32_t other = i < ENGINE_COUNT ? engines->last[i].node : engines->before.node;
        if (TIME(graph, other) <= use->start && TIME(graph, other) > TIME(graph, best))
            best = other;
    }
    if (use->start - TIME(graph, best) < LATE_NS)
        graph_depend(graph, waiter, best, SPACING_NS);
}

static void follow(struct links *links, struct engines *engines, const struct use *use)
{
    struct use *last = &engines->last[use->engine];
    const bool is_new_turn =
        last->node && last->member != use->member && (use->takes_turns || last->fills);
    if (is_new_turn && use->engine == ENGINE_KERNELS && use->takes_turns) {
        engines->preempted = *last;
        engines->turn_start = use->start;
    }
    /* The kernels of several streams may have waited for the same turn. */
    if (is_new_turn)
        take_turns(links, use, last);
    else if (use->engine == ENGINE_KERNELS && engines->preempted.node &&
             last->stream != use->stream &&
             use->start < MIN(engines->turn_start + LATE_NS, TIME(links->graph, last->node)))
        take_turns(links, use, &engines->preempted);
    else if (last->node && last->stream != use->stream && last->fills)
        graph_depend(links->graph, use->node, last->node, SPACING_NS);
    guess_reason(links->graph, engines, use);
    if (TIME(links->graph, use->node) >= TIME(links->graph, last->node))
        *last = *use;
    engines->before = *use;
}

/* A kernel of a green context has only a part of the GPU. */
static struct use use_of(const struct links *links, const struct timeline *timeline,
                         const struct work *work, const struct device *device)
{
    const struct graph *graph = links->graph;
    const uint32_t first = work_start_node(work);
    struct use use = {TIME(graph, first) - NODE(graph, first)->own,
                      work->node,
                      graph->members->len,
                      work->stream,
                      ENGINE_KERNELS,
                      true,
                      device->shared && device->shared->takes_turns};
    if (copy_crosses_link(work))
        use.engine = work->direction == COPY_HTOD ? ENGINE_UPLOADS : ENGINE_DOWNLOADS;
    else if (work->kind == WORK_KERNEL)
        use.fills = shape_blocks(work->shape) >= 2 * device->multiprocessors &&
                    !timeline_stream(timeline, work->stream).green_context;
    else
        use.fills = false;
    if (work->kind == WORK_COMMUNICATION) {
        use.engine = ENGINE_NCCL;
        use.takes_turns = false;
    }
    return use;
}

static int by_start(gconstpointer a, gconstpointer b)
{
    return COMPARE(((const struct use *)a)->start, ((const struct use *)b)->start);
}

static int by_next_use(gconstpointer a, gconstpointer b, gpointer unused)
{
    const struct use *left = cursor_peek((struct cursor *)a);
    const struct use *right = cursor_peek((struct cursor *)b);
    (void)unused;
    return left->start != right->start ? by_start(left, right) : COMPARE(left->node, right->node);
}

/* Links the uses of all the GPU's processes, merged in order of their start. */
static void link_gpu(struct links *links, struct shared *gpu)
{
    struct cursor *cursors = g_new(struct cursor, gpu->ends->len);
    g_autoptr(GSequence) queue = g_sequence_new(NULL);
    struct engines engines = {0};
    uint64_t first = 0;
    for (guint i = 0; i < gpu->ends->len; first = g_array_index(gpu->ends, uint64_t, i++)) {
        cursors[i] = cursor_open(&gpu->uses, first, g_array_index(gpu->ends, uint64_t, i) - first,
                                 BLOCK_BYTES);
        if (cursor_peek(&cursors[i]))
            g_sequence_insert_sorted(queue, &cursors[i], by_next_use, NULL);
    }
    while (!g_sequence_is_empty(queue)) {
        GSequenceIter *head = g_sequence_get_begin_iter(queue);
        GSequenceIter *second = g_sequence_iter_next(head);
        struct cursor *cursor = g_sequence_get(head);
        do
            follow(links, &engines, cursor_next(cursor));
        while (cursor_peek(cursor) && (g_sequence_iter_is_end(second) ||
                                       by_next_use(cursor, g_sequence_get(second), NULL) < 0));
        if (cursor_peek(cursor))
            g_sequence_sort_changed(head, by_next_use, NULL);
        else
            g_sequence_remove(head);
    }
    for (guint i = 0; i < gpu->ends->len; i++)
        cursor_close(&cursors[i]);
    sequence_clear(&gpu->uses);
    g_array_set_size(gpu->ends, 0);
    g_free(cursors);
}

static void link_own(struct links *part, const struct timeline *timeline,
                     const struct device *device)
{
    struct engines engines = {0};
    EACH (const struct work, work, timeline->work) {
        if (work->device != device->ordinal || !work->node)
            continue;
        struct use use = use_of(part, timeline, work, device);
        follow(part, &engines, &use);
    }
}

static void collect_shared(struct links *part, const struct timeline *timeline,
                           const struct device *device)
{
    GArray *uses = ARRAY_OF(struct use);
    EACH (const struct work, work, timeline->work) {
        if (work->device != device->ordinal || !work->node)
            continue;
        struct use use = use_of(part, timeline, work, device);
        g_array_append_val(uses, use);
    }
    array_order(uses, by_start);
    GROUP(struct shared, &part->gpus, device->uuid, NULL, device->ordinal)->own_uses = uses;
}

void gpus_link(struct links *part, const struct timeline *timeline)
{
    EACH (const struct device, device, timeline->devices)
        (device->shared ? collect_shared : link_own)(part, timeline, device);
}

static bool is_last_of_host(const struct run *run, const struct process *process)
{
    const struct process *end = run_leader(run) + run->processes->len;
    for (const struct process *later = process + 1; later < end; later++)
        if (later->host == process->host)
            return false;
    return true;
}

/* A host's GPUs are linked after its last process, while their nodes are likely to be in memory. */
void gpus_take(struct links *links, const struct links *part, uint32_t by)
{
    const struct process *process = part->ends.process;
    EACH_POINTER (const struct shared, own, part->gpus.all) {
        struct shared *gpu = GROUP(struct shared, &links->gpus, process->host, own->key.first);
        EACH (struct use, use, own->own_uses) {
            use->node += by;
            use->member = links->graph->members->len;
            SEQUENCE_ADD(&gpu->uses, *use);
        }
        ARRAY_ADD(gpu->ends, gpu->uses.len);
    }
    if (links->gpus.all && is_last_of_host(links->run, process))
        EACH_POINTER (struct shared, gpu, links->gpus.all)
            if (gpu->key.first == process->host)
                link_gpu(links, gpu);
}

void gpus_clear(struct links *links)
{
    EACH_POINTER (struct shared, gpu, links->gpus.all) {
        sequence_clear(&gpu->uses);
        g_clear_pointer(&gpu->ends, g_array_unref);
        g_clear_pointer(&gpu->own_uses, g_array_unref);
    }
    groups_clear(&links->gpus);
}

/* Replaces each uint32_t in `ids` by that node's `dep`, and returns the nodes. */
static GArray *follow_deps(struct links *links, GArray *ids)
{
    GArray *nodes = shards_read_nodes(links, ids);
    for (guint i = 0; i < ids->len; i++)
        g_array_index(ids, uint32_t, i) = g_array_index(nodes, struct node, i).dep;
    return nodes;
}

/* A switch is the delay of a join between the work and that of another process. */
static void drop_switches(struct links *links, const uint32_t *works, guint count,
                          struct remedy *remedy)
{
    const struct graph *graph = links->graph;
    g_autoptr(GArray) ids = g_array_append_vals(ARRAY_OF(uint32_t), works, count);
    g_autoptr(GArray) own = follow_deps(links, ids);
    g_autoptr(GArray) joins = follow_deps(links, ids);
    g_autoptr(GArray) others = shards_read_nodes(links, ids);
    for (guint i = 0; i < count; i++) {
        const struct node *join = &g_array_index(joins, struct node, i);
        if (ACTIVITY(graph, join->activity)->role == ROLE_JOIN &&
            ACTIVITY(graph, g_array_index(others, struct node, i).activity)->role == ROLE_WORK &&
            graph_member_of(graph, join->dep) != graph_member_of(graph, works[i]))
            remedy_edit(remedy, g_array_index(own, struct node, i).dep, CAP_DELAY, SPACING_NS);
    }
}

void gpus_drop_switches(struct links *links, const GArray *works, struct remedy *remedy)
{
    for (guint at = 0; works && at < works->len; at += NODES_PER_LOOK_UP)
        drop_switches(links, &g_array_index(works, uint32_t, at),
                      MIN(NODES_PER_LOOK_UP, works->len - at), remedy);
}
