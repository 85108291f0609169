/* Splits the time of NCCL's kernels into waiting for others and moving data. Makes the table of bus
 * bandwidths, and the nccl-not-overlapped findings. */
#include <math.h>

#include "tools/analyses/common/totals.h"

#define EXPOSED_MIN 4 /* operations of one process */
#define EXPOSED_SHARE_MIN 0.5

/* The kernels of one function whose bytes have the same power of two. */
struct size_class {
    struct group_key key; /* the name, the exponent and the number of ranks */
    int64_t count, bytes;
    double bus_bytes, wait_ns, move_ns;
};

struct line { /* keyed by the call path of an operation */
    struct group_key key;
    const char *name;
    struct totals exposed;
    double move_ns;
    int64_t exposed_bytes;
};

/* A kernel of NCCL in steady state. How long it has waited is known only once the graph is. */
struct use {
    struct size_class *size_class;
    struct line *line; /* NULL unless it could be overlapped */
    uint32_t node;
    float ns, bare_ns;  /* in all, and without a kernel of the program beside it */
    float computing_ns; /* since the use before, with no kernel of NCCL beside it */
    int64_t bytes;
};

struct traffic {
    struct groups size_classes, lines;
    struct sequence uses;
    struct groups comms;
    int64_t unmatched;
};

struct comm { /* keyed by id */
    struct group_key key;
    int size;
    struct groups members; /* that were seen, by their rank in it */
};

/* The bytes that cross the busiest link of a ring, as in NVIDIA's nccl-tests. */
static double bus_bytes_of(const struct nccl_op *op)
{
    const double bytes = (double)op->bytes;
    const double others = op->comm_size - 1;
    if (function_is(op->function, FN_COUNTS_PER_RANK))
        return bytes * others;
    return function_is(op->function, FN_ALL_NEED_ALL) ? 2 * bytes * others / op->comm_size : bytes;
}

struct load { /* of one kernel; its sends and its receives run at the same time */
    const char *name;
    int64_t bytes;
    double bus_bytes;
};

static struct load load_of(const struct nccl_kernel *kernel)
{
    struct load load = {kernel->first->function->name, 0, 0};
    int64_t bytes[POST_COLLECTIVE + 1] = {0};
    for (const struct nccl_op *op = kernel->first; op < kernel->end; op++) {
        bytes[op->kind] = MIN(bytes[op->kind] + op->bytes, EVENT_BYTES_MAX);
        load.bus_bytes += op->kind == POST_COLLECTIVE ? bus_bytes_of(op) : 0;
        if (op->function != kernel->first->function)
            load.name = intern(bytes[POST_COLLECTIVE] ? "a mixed group" : "ncclSend and ncclRecv");
    }
    const int64_t messages = MAX(bytes[POST_SEND], bytes[POST_RECV]);
    load.bytes = bytes[POST_COLLECTIVE] + messages;
    load.bus_bytes += (double)messages;
    return load;
}

static struct line *line_of(struct traffic *traffic, const struct nccl_kernel *kernel)
{
    struct line *line = GROUP(struct line, &traffic->lines, kernel->first->site);
    line->name = kernel->first->function->name;
    return line;
}

static void add_uses(struct traffic *traffic, const struct timeline *timeline)
{
    int64_t last_end = timeline->steady_start;
    for (struct nccl_kernel kernel = {0}; timeline_next_nccl_kernel(timeline, &kernel);) {
        const struct work *work = kernel.work;
        if (!work->node || work->is_hidden || !timeline_is_steady(timeline, work->start))
            continue;
        const struct device *device = timeline_device(timeline, work->device);
        const struct load load = load_of(&kernel);
        struct use use = {0}; /* its padding may be written to disk */
        use.size_class = GROUP(struct size_class, &traffic->size_classes, load.name, NULL,
                               g_bit_storage((gulong)load.bytes), kernel.first->comm_size);
        use.size_class->count++;
        use.size_class->bytes += load.bytes;
        use.size_class->bus_bytes += load.bus_bytes;
        /* On a shared GPU, the time of a kernel includes the turns of other processes. */
        use.line =
            load.bytes >= NCCL_SMALL_BYTES && !device->shared ? line_of(traffic, &kernel) : NULL;
        use.node = work->node;
        use.ns = (float)(work->end - work->start);
        use.bare_ns = use.ns - (float)spans_within(&device->kernels, work->start, work->end);
        use.computing_ns = (float)spans_within(&device->kernels, last_end, work->start);
        use.bytes = load.bytes;
        SEQUENCE_ADD(&traffic->uses, use);
        last_end = MAX(last_end, work->end);
    }
}

static void count_members(struct traffic *traffic, const struct timeline *timeline)
{
    EACH (const struct nccl_op, op, timeline->nccl_ops) {
        traffic->unmatched += !op->has_channel;
        if (op->kind != POST_COLLECTIVE)
            continue;
        struct comm *comm = GROUP(struct comm, &traffic->comms, NULL, NULL, op->comm);
        comm->size = op->comm_size;
        (void)GROUP(struct group_key, &comm->members, NULL, NULL, op->comm_rank);
    }
}

static void visit(void *state, const struct batch *batch)
{
    if (!batch->timeline->nccl_ops->len)
        return;
    count_members(state, batch->timeline);
    add_uses(state, batch->timeline);
}

static void wire_uses(struct wire *wire, struct traffic *traffic)
{
    const uint64_t count = WIRED(wire, traffic->uses.len);
    struct cursor own = cursor_open(&traffic->uses, 0, wire->is_reading ? 0 : count, BLOCK_BYTES);
    for (uint64_t i = 0; i < count; i++) {
        struct use use = {0};
        if (!wire->is_reading)
            memcpy(&use, cursor_next(&own), sizeof use);
        WIRE(wire, use);
        use.size_class = wire_group(wire, &traffic->size_classes, use.size_class,
                                    sizeof *use.size_class, AS_TEXT, AS_IT_IS);
        use.line = wire_group(wire, &traffic->lines, use.line, sizeof *use.line, AS_SITE, AS_IT_IS);
        use.node += wire->node_offset;
        if (wire->is_reading)
            SEQUENCE_ADD(&traffic->uses, use);
    }
    cursor_close(&own);
}

static void wire_state(struct wire *wire, void *state)
{
    struct traffic *traffic = state;
    traffic->unmatched += WIRED(wire, traffic->unmatched);
    WIRE_GROUPS (struct comm, comm, wire, &traffic->comms, AS_IT_IS, AS_IT_IS) {
        WIRE(wire, comm->size);
        WIRE_GROUPS (struct group_key, member, wire, &comm->members, AS_IT_IS, AS_IT_IS)
            continue;
    }
    WIRE_GROUPS (struct size_class, own, wire, &traffic->size_classes, AS_TEXT, AS_IT_IS) {
        own->count += WIRED(wire, own->count);
        own->bytes += WIRED(wire, own->bytes);
        own->bus_bytes += WIRED(wire, own->bus_bytes);
    }
    WIRE_GROUPS (struct line, line, wire, &traffic->lines, AS_SITE, AS_IT_IS)
        WIRE_POINTER(wire, AS_TEXT, line->name);
    wire_uses(wire, traffic);
}

struct room { /* for communication beside a process's kernels */
    const struct process *process;
    double ns;
};

/* Each kernel of the program can hide only as much communication as it takes time itself. */
static void split_use(const struct use *use, float own_ns, const struct process *process,
                      struct room *room)
{
    const double move_ns = fminf(own_ns, use->ns);
    use->size_class->move_ns += move_ns;
    use->size_class->wait_ns += use->ns - move_ns;
    *room = (struct room){process, (room->process == process ? room->ns : 0) + use->computing_ns};
    if (!use->line)
        return;
    const double bare_ns = fmin(move_ns, use->bare_ns);
    use->line->move_ns += move_ns;
    if (bare_ns < EXPOSED_SHARE_MIN * move_ns)
        return;
    totals_add(&use->line->exposed, process, use->line->key.first, llround(bare_ns));
    use->line->exposed_bytes += use->bytes;
    remedy_edit(&use->line->exposed.remedy, use->node, ADD_OWN, -fmin(bare_ns, room->ns));
    room->ns -= fmin(bare_ns, room->ns);
}

static void split_uses(const struct traffic *traffic, struct links *links)
{
    struct room room = {0};
    for (uint64_t at = 0; at < traffic->uses.len; at += NODES_PER_LOOK_UP) {
        g_autoptr(GArray) uses = ARRAY_OF(struct use);
        g_autoptr(GArray) ids = ARRAY_OF(uint32_t);
        sequence_load(&traffic->uses, at, MIN(NODES_PER_LOOK_UP, traffic->uses.len - at), uses);
        EACH (const struct use, use, uses)
            g_array_append_val(ids, use->node);
        g_autoptr(GArray) nodes = shards_read_nodes(links, ids);
        const struct node *node = &g_array_index(nodes, struct node, 0);
        EACH (const struct use, use, uses)
            split_use(use, (node++)->own, graph_member_of(links->graph, use->node)->process, &room);
    }
}

static void add_exposed(struct line *line, struct analysis_results *results)
{
    struct totals *totals = &line->exposed;
    if (!totals->count || totals->count < EXPOSED_MIN * (int64_t)totals->processes->len ||
        (double)totals->total_ns < EXPOSED_SHARE_MIN * line->move_ns)
        return;
    struct finding *finding = totals_finding(
        totals, results, FINDING_NCCL_NOT_OVERLAPPED,
        "Run the operation on a stream of its own, beside kernels that do not need its result. If "
        "all kernels need it, split the data, and send each piece as soon as it is ready.");
    finding->attained = (struct estimate){0.3, 0.7, 1};
    finding->message = g_strdup_printf(
        "%s moves data %s while no kernel computes, each time %s for %s.", line->name,
        words_of(totals->count / totals->processes->len, "time", "times").text,
        words_bytes((double)line->exposed_bytes / (double)totals->count).text,
        mean_words(totals->total_ns, totals->count));
    finding->evidence = OBJECT_OF("call", line->name, "operations", totals->count, "bytes",
                                  line->exposed_bytes, "exposed_ns", totals->total_ns);
}

static void add_table(const struct traffic *traffic, struct analysis_results *results)
{
    static const struct column columns[] = {{"call", "call", UNIT_TEXT},
                                            {"comm_size", "ranks", UNIT_PLAIN},
                                            {"mean_bytes", "size", UNIT_BYTES},
                                            {"count", "count", UNIT_COUNT},
                                            {"total_ns", NULL, UNIT_NS},
                                            {"wait_ns", "waiting", UNIT_NS},
                                            {"move_ns", "moving data", UNIT_NS},
                                            {"bus_bytes_per_second", "bus rate", UNIT_BYTES_PER_S}};
    json_t *rows = DOCUMENT_TABLE(
        results->document, "nccl",
        results->shares_gpus ? "NCCL by size, summed over ranks; a shared GPU gives no real rates"
                             : "NCCL by size, summed over ranks",
        columns);
    EACH_POINTER (const struct size_class, sizes, traffic->size_classes.all)
        TABLE_ADD(rows, (const char *)sizes->key.first, sizes->key.detail,
                  sizes->bytes / sizes->count, sizes->count,
                  (int64_t)(sizes->wait_ns + sizes->move_ns), (int64_t)sizes->wait_ns,
                  (int64_t)sizes->move_ns, cell_quotient(1e9 * sizes->bus_bytes, sizes->move_ns));
    table_sort(rows, 4);
}

static void say_if_partial(const struct traffic *traffic, struct document *document)
{
    bool lacks_members = false;
    EACH_POINTER (const struct comm, comm, traffic->comms.all)
        lacks_members |= (int)comm->members.all->len < comm->size;
    if (lacks_members || traffic->unmatched)
        warnings_add(document->warnings,
                     lacks_members ? WARNING_RANKS_MISSING : WARNING_MESSAGES_UNMATCHED,
                     "the NCCL analysis is partial: %s, so waiting may count as moving data",
                     lacks_members ? "some ranks of a communicator are missing"
                                   : "some operations cannot be matched across ranks");
}

static void finish(void *state, struct analysis_results *results)
{
    struct traffic *traffic = state;
    if (results->links && !results->error)
        split_uses(traffic, results->links);
    say_if_partial(traffic, results->document);
    if (analysis_has_tables(results->context))
        add_table(traffic, results);
    EACH_POINTER (struct line, line, traffic->lines.all)
        add_exposed(line, results);
}

static void clear(void *state)
{
    struct traffic *traffic = state;
    EACH_POINTER (struct line, line, traffic->lines.all)
        totals_clear(&line->exposed);
    EACH_POINTER (struct comm, comm, traffic->comms.all)
        groups_clear(&comm->members);
    groups_clear(&traffic->size_classes);
    groups_clear(&traffic->lines);
    groups_clear(&traffic->comms);
    sequence_clear(&traffic->uses);
}

const struct analysis nccl_traffic_analysis = {"nccl traffic",
                                               SUBJECT_MPI,
                                               INPUT_TIMELINE | INPUT_GRAPH,
                                               .visit = visit,
                                               .finish = finish,
                                               .wire = wire_state,
                                               .clear = clear,
                                               .state_size = sizeof(struct traffic)};
