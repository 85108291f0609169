/* Says where each rank runs and how it communicates, and makes the gpu-placement finding. */
#include "tools/analyses/common/totals.h"

#define GRID_RANKS_MAX 10

struct pair { /* keyed by sender and receiver */
    struct group_key key;
    int64_t messages, bytes;
};

struct nccl_member { /* keyed by communicator and rank in it */
    struct group_key key;
    int world_rank;
};

struct gpu { /* keyed by host and UUID */
    struct group_key key;
    struct totals users;
    int visible; /* the most GPUs that one of its users can see */
};

struct ranks {
    struct groups pairs, gpus, nccl_members;
    struct groups nccl_pairs; /* struct pair, keyed by sender, communicator and peer */
    json_t *rows;             /* or NULL */
};

static void add_steady(struct spans *spans, const struct timeline *timeline, int64_t start,
                       int64_t end)
{
    spans_add(spans, MAX(start, timeline->steady_start), MIN(end, timeline->steady_end));
}

static int64_t length_of(struct spans *spans, const struct timeline *timeline)
{
    spans_seal(spans);
    spans_remove(spans, &timeline->hidden);
    return spans_within(spans, 0, INT64_MAX);
}

/* A rank communicates while it is in an MPI call, has an open request, or runs an NCCL kernel.
 * Communication is hidden while a kernel computes. Without a GPU, it is hidden while the host
 * computes. */
static void add_row(struct ranks *ranks, const struct timeline *timeline)
{
    const struct process *process = timeline->process;
    SCOPED(spans) spans = {0};
    EACH (const struct call, call, timeline->calls)
        if (call->kind == CALL_MPI)
            add_steady(&spans, timeline, call->start, call->end);
    int64_t mpi_ns = length_of(&spans, timeline);
    EACH (const struct message, message, timeline->messages)
        if (message->post && message->done && message->post != message->done)
            add_steady(&spans, timeline, timeline_call(timeline, message->post)->start,
                       timeline_call(timeline, message->done)->end);
    EACH (const struct work, work, timeline->work)
        if (work->kind == WORK_COMMUNICATION)
            add_steady(&spans, timeline, work->start, work->end);
    int64_t communicating_ns = length_of(&spans, timeline);
    int64_t hidden_ns = timeline->devices->len ? 0 : communicating_ns - mpi_ns;
    g_autoptr(GString) gpus = g_string_new(NULL);
    EACH (const struct device, device, timeline->devices) {
        hidden_ns = MAX(hidden_ns, spans_common(&spans, &device->kernels));
        g_string_append_printf(gpus, "%s%d (%.12s)", gpus->len ? ", " : "", device->ordinal,
                               device->uuid ? device->uuid : "unknown");
    }
    ranks->rows = TABLE_ADD(ranks->rows, cell_if(process->rank >= 0, process->rank), process->pid,
                            process->host, gpus->len ? gpus->str : NULL, process->cores, mpi_ns,
                            communicating_ns, hidden_ns,
                            cell_quotient((double)hidden_ns, (double)communicating_ns));
}

/* Returns the call that chose the GPU, or else the first CUDA call that has a line. */
static const struct site *choice_of_gpu(const struct timeline *timeline)
{
    const struct site *first = NULL;
    EACH (const struct call, call, timeline->calls) {
        if (call_is(call, FN_SETS_DEVICE))
            return call->site;
        first = first || call->kind == CALL_MPI || !call->site->place.file ? first : call->site;
    }
    return first;
}

static void count_nccl_sends(struct ranks *ranks, const struct timeline *timeline)
{
    const int rank = timeline->process->rank;
    EACH (const struct nccl_op, op, timeline->nccl_ops) {
        GROUP(struct nccl_member, &ranks->nccl_members, NULL, NULL, op->comm, op->comm_rank)
            ->world_rank = rank;
        if (op->kind != POST_SEND || rank < 0 || timeline_work(timeline, op->work)->is_hidden)
            continue;
        struct pair *pair =
            GROUP(struct pair, &ranks->nccl_pairs, timeline->process, NULL, op->comm, op->peer);
        pair->messages++;
        pair->bytes += op->bytes;
    }
}

/* Only the receiver knows its own world rank. */
static void add_nccl_pairs(struct ranks *ranks)
{
    EACH_POINTER (const struct pair, sent, ranks->nccl_pairs.all) {
        const struct process *sender = sent->key.first;
        const struct nccl_member *receiver = groups_find(
            &ranks->nccl_members, GROUP_KEY(NULL, NULL, sent->key.kind, sent->key.detail));
        if (!receiver || receiver->world_rank < 0)
            continue;
        struct pair *pair =
            GROUP(struct pair, &ranks->pairs, NULL, NULL, sender->rank, receiver->world_rank);
        pair->messages += sent->messages;
        pair->bytes += sent->bytes;
    }
}

static void visit(void *state, const struct batch *batch)
{
    const struct timeline *timeline = batch->timeline;
    struct ranks *ranks = state;
    EACH (const struct device, device, timeline->devices) {
        struct gpu *gpu = GROUP(struct gpu, &ranks->gpus, timeline->process->host, device->uuid);
        gpu->visible = MAX(gpu->visible, device->shared ? device->visible : 0);
        totals_add(&gpu->users, timeline->process, device->shared ? choice_of_gpu(timeline) : NULL,
                   timeline_steady_ns(timeline));
    }
    if (!analysis_has_tables(batch->context))
        return;
    add_row(ranks, timeline);
    count_nccl_sends(ranks, timeline);
    EACH (const struct message, message, timeline->messages) {
        const struct call *post = timeline_call(timeline, message->post);
        if (message->kind != POST_SEND || message->peer < 0 ||
            (post && spans_within(&timeline->hidden, post->start, post->start + 1)))
            continue;
        struct pair *pair =
            GROUP(struct pair, &ranks->pairs, NULL, NULL, timeline->process->rank, message->peer);
        pair->messages++;
        pair->bytes += message->bytes;
    }
}

static void wire_pairs(struct wire *wire, struct groups *pairs)
{
    WIRE_GROUPS (struct pair, pair, wire, pairs, AS_PROCESS, AS_IT_IS) {
        pair->messages += WIRED(wire, pair->messages);
        pair->bytes += WIRED(wire, pair->bytes);
    }
}

static void wire_rows(struct wire *wire, json_t **rows)
{
    g_autofree char *own = *rows && !wire->is_reading ? json_dumps(*rows, JSON_COMPACT) : NULL;
    const char *text = wire_pointer(wire, AS_TEXT, own ? intern(own) : NULL);
    if (text && wire->is_reading)
        table_take(*rows = *rows ? *rows : json_array(), json_loads(text, 0, NULL));
}

static void wire_state(struct wire *wire, void *state)
{
    struct ranks *ranks = state;
    WIRE_GROUPS (struct gpu, gpu, wire, &ranks->gpus, AS_TEXT, AS_TEXT) {
        const int visible = WIRED(wire, gpu->visible);
        gpu->visible = MAX(gpu->visible, visible);
        totals_wire(wire, &gpu->users);
    }
    WIRE_GROUPS (struct nccl_member, member, wire, &ranks->nccl_members, AS_IT_IS, AS_IT_IS)
        WIRE(wire, member->world_rank);
    wire_pairs(wire, &ranks->pairs);
    wire_pairs(wire, &ranks->nccl_pairs);
    wire_rows(wire, &ranks->rows);
}

static char *grid_of(const struct groups *pairs, int size)
{
    GString *grid = g_string_new("from \\ to");
    for (int to = 0; to < size; to++)
        g_string_append_printf(grid, " %7d", to);
    for (int from = 0; from < size; from++) {
        g_string_append_printf(grid, "\n%9d", from);
        for (int to = 0; to < size; to++) {
            const struct pair *pair = groups_find(pairs, GROUP_KEY(NULL, NULL, from, to));
            g_string_append_printf(grid, " %7s",
                                   pair ? words_bytes((double)pair->bytes).text : ".");
        }
    }
    return g_string_free(grid, FALSE);
}

static void add_tables(struct ranks *ranks, struct analysis_results *results)
{
    static const struct column rank_columns[] = {{"rank", "rank", UNIT_PLAIN},
                                                 {"pid", NULL, UNIT_PLAIN},
                                                 {"host", "host", UNIT_TEXT},
                                                 {"gpus", "GPU", UNIT_TEXT},
                                                 {"cores", "cores", UNIT_TEXT},
                                                 {"mpi_ns", "in MPI", UNIT_NS},
                                                 {"communication_ns", "communicating", UNIT_NS},
                                                 {"hidden_ns", NULL, UNIT_NS},
                                                 {"hidden_share", "hidden", UNIT_SHARE}};
    static const struct column pair_columns[] = {{"from", "from", UNIT_PLAIN},
                                                 {"to", "to", UNIT_PLAIN},
                                                 {"messages", "messages", UNIT_COUNT},
                                                 {"bytes", "bytes", UNIT_BYTES}};
    struct document *document = results->document;
    document_say_extremes(document, ranks->rows, 5, "A rank's time in MPI, in steady state");
    table_take(DOCUMENT_TABLE(document, "ranks",
                              "Ranks, and how much of their communication is hidden behind compute",
                              rank_columns),
               g_steal_pointer(&ranks->rows));
    json_t *rows = DOCUMENT_TABLE(document, "matrix",
                                  analysis_hides_events(results->context)
                                      ? "Point-to-point messages"
                                      : "Point-to-point messages, over the whole run",
                                  pair_columns);
    EACH_POINTER (const struct pair, pair, ranks->pairs.all)
        TABLE_ADD(rows, pair->key.kind, pair->key.detail, pair->messages, pair->bytes);
    table_sort(rows, 3);
    int size = run_leader(selection_main_run(results->context->selection))->world_size;
    if (size <= GRID_RANKS_MAX)
        g_array_index(document->tables, struct table, document->tables->len - 1).diagram =
            grid_of(&ranks->pairs, size);
    if (size == 0 && !analysis_has_verdict(results->context))
        warnings_add(document->warnings, WARNING_NO_MPI_RANKS, "this run has no MPI ranks");
}

/* The remedy gives each process its own GPU. If there are too few GPUs, only a share of that saving
 * can be reached. */
static void check_placement(struct ranks *ranks, struct analysis_results *results)
{
    SCOPED(totals) sharers = {0};
    int idle = 0;
    double share = 1;
    EACH_POINTER (struct gpu, gpu, ranks->gpus.all) {
        int used = 0;
        EACH_POINTER (const struct gpu, other, ranks->gpus.all)
            used += other->key.first == gpu->key.first;
        double users = (double)gpu->users.count;
        if (users > 1 && gpu->visible > used) {
            idle = MAX(idle, gpu->visible - used);
            share = MIN(share, (1 - (double)used / gpu->visible) / (1 - 1 / users));
            totals_merge(&sharers, &gpu->users);
        }
    }
    if (!sharers.count)
        return;
    remedy_take(&sharers.remedy, &results->links->sharing);
    struct finding *finding = totals_finding(
        &sharers, results, FINDING_GPU_PLACEMENT,
        "Choose the GPU by the rank on its host, with cudaSetDevice or acc_set_device_num, or "
        "let the launcher set CUDA_VISIBLE_DEVICES for each rank.");
    finding->attained = (struct estimate){0.6 * share, share, share};
    finding->covered_ns = results->document->steady_ns;
    finding->is_measured = true;
    finding->message = g_strdup_printf(
        "One GPU is shared by %s, which take turns on it, while %s that they can see %s idle.",
        totals_ranks(&sharers), words_of(idle, "other", "others").text,
        idle == 1 ? "stands" : "stand");
    finding->evidence = OBJECT_OF("idle_gpus", idle, "processes", sharers.count);
}

static void finish(void *state, struct analysis_results *results)
{
    struct ranks *ranks = state;
    add_nccl_pairs(ranks);
    if (analysis_has_tables(results->context))
        add_tables(ranks, results);
    check_placement(ranks, results);
}

static void clear(void *state)
{
    struct ranks *ranks = state;
    json_decref(ranks->rows);
    groups_clear(&ranks->nccl_pairs);
    groups_clear(&ranks->nccl_members);
    EACH_POINTER (struct gpu, gpu, ranks->gpus.all)
        totals_clear(&gpu->users);
    groups_clear(&ranks->pairs);
    groups_clear(&ranks->gpus);
}

const struct analysis ranks_analysis = {"ranks",
                                        SUBJECT_MPI,
                                        INPUT_TIMELINE | INPUT_GRAPH,
                                        .visit = visit,
                                        .finish = finish,
                                        .wire = wire_state,
                                        .clear = clear,
                                        .state_size = sizeof(struct ranks)};
