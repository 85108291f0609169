/* The analysis of why a job hangs or has crashed. It reads the state of each process. */
#include "tools/analyses/debug/job/job.h"

static struct rank_state *add_process(struct job *job, const struct process *process)
{
    struct rank_state rank = {*process,
                              exit_state_missing(),
                              .threads = ARRAY_OF(struct thread),
                              .operations = ARRAY_OF(struct operation),
                              .nccl_operations = ARRAY_OF(struct nccl_operation),
                              .launches = ARRAY_OF(struct launch),
                              .waiters = g_ptr_array_new()};
    struct rank_state *copy = copy_of(&rank, sizeof rank);
    g_ptr_array_add(job->processes, copy);
    return copy;
}

static void free_process(gpointer data)
{
    struct rank_state *rank = data;
    EACH (struct thread, thread, rank->threads)
        thread_clear(thread);
    thread_clear(&rank->finalizer);
    g_ptr_array_unref(rank->waiters);
    g_array_unref(rank->threads);
    g_array_unref(rank->operations);
    g_array_unref(rank->nccl_operations);
    g_array_unref(rank->launches);
    g_free(rank);
}

static void *start(const struct analysis_context *context)
{
    struct job job = {.run = selection_main_run(context->selection),
                      .now = 1000 * g_get_real_time(),
                      .processes = g_ptr_array_new_with_free_func(free_process),
                      .ranks = g_ptr_array_new(),
                      .balances = channel_balances_new(),
                      .pending = ARRAY_OF(struct pending_channel)};
    job.nccl_channels = channels_new(job.run);
    int world_size = run_world_size(job.run);
    g_ptr_array_set_size(job.world.ranks = job.ranks, world_size);
    EACH (const struct process, process, job.run->processes) {
        struct rank_state *rank = add_process(&job, process);
        if (process->rank >= 0 && process->rank < world_size)
            job.ranks->pdata[process->rank] = rank;
    }
    for (int rank = 0; rank < world_size; rank++)
        if (!job.ranks->pdata[rank])
            job.ranks->pdata[rank] = add_process(&job, &(struct process){.rank = rank});
    return copy_of(&job, sizeof job);
}

static const struct members *members_of(struct job *job, const struct batch *batch,
                                        const struct pending_op_row *op)
{
    struct group_key key = {batch->process, NULL, op->comm, op->domain};
    struct members *members =
        op->comm == COMM_WORLD ? &job->world : groups_find(&job->members, key);
    if (members)
        return members;
    members = PROCESS_GROUP(struct members, &job->members, key, NULL);
    DB_EACH (batch->db, comm_member, member, batch->process->base,
             .where = DB_COLUMN(comm_member, comm), .equals = op->comm) {
        PROCESS_GROUP(struct members, &job->members, key, job_rank(job, member.world_rank));
        members->has_outsiders |= !job_rank(job, member.world_rank);
    }
    return members;
}

static void read_operations(struct job *job, struct rank_state *rank, const struct batch *batch)
{
    DB_EACH (batch->db, pending_op, op, batch->process->base) {
        struct api_call_row call = batch_call(batch, op.post_call);
        struct operation operation = {.time = call.start_ns,
                                      .kind = (enum post_kind)op.kind,
                                      .function = lookup_function(batch->lookup, call.function),
                                      .site = lookup_site(batch->lookup, call.stack),
                                      .post_call = op.post_call,
                                      .wait_call = op.wait_call,
                                      .comm = db_or(op.comm, UNKNOWN),
                                      .ordinal = db_or(op.ordinal, 0),
                                      .peer = (int)db_or(op.peer, UNKNOWN),
                                      .tag = (int)op.tag,
                                      .members = members_of(job, batch, &op),
                                      .is_freed = op.is_freed,
                                      .is_unsure = op.is_unsure};
        if (call.id)
            g_array_append_val(rank->operations, operation);
    }
    array_order(rank->operations, by_int64);
}

/* Returns the process's struct traffic. */
static GArray *extract(const struct batch *batch)
{
    const struct process *process = batch->process;
    if (process->pass != selection_main_run(batch->context->selection)->pass)
        return NULL;
    GArray *traffic = ARRAY_OF(struct traffic);
    g_autoptr(GHashTable) balances = channel_balances_new();
    struct channel_key key;
    DB_EACH (batch->db, comm_op, op, process->base,
             .columns =
                 CHANNEL_COLUMNS | DB_COLUMN(comm_op, post_call) | DB_COLUMN(comm_op, bytes)) {
        if (!channel_key_of(&op, process->rank, &key))
            continue;
        if (op.kind == POST_COLLECTIVE) {
            const struct traffic call = collectives_read(batch, &op);
            g_array_append_val(traffic, call);
        } else {
            channel_balances_add(balances, key, op.kind == POST_SEND ? 1 : -1);
        }
    }
    GHashTableIter next;
    g_hash_table_iter_init(&next, balances);
    for (gpointer found; g_hash_table_iter_next(&next, &found, NULL);) {
        const struct channel_balance *balance = found;
        ARRAY_ADD(traffic, ((struct traffic){balance->key, .open = balance->open}));
    }
    return traffic;
}

static void wire_traffic(struct wire *wire, void *traffic)
{
    WIRE_POINTER(wire, AS_FUNCTION, ((struct traffic *)traffic)->function);
}

static void add_traffic(struct job *job, struct rank_state *rank, const struct batch *batch)
{
    collectives_add_rank(job, rank, batch);
    EACH (const struct traffic, traffic, batch->extract) {
        if (traffic->function)
            collectives_add(job, rank, traffic);
        else if (rank->exit.is_exact)
            channel_balances_add(job->balances, traffic->key, traffic->open);
    }
}

static void read_finalizer(struct rank_state *rank, const struct batch *batch)
{
    const struct api_call_row call = batch_call(batch, rank->exit.finalizing_call);
    /* A program may use MPI only to set NCCL up. */
    if (rank->exit.has_nccl && call.duration_ns != DB_NULL && !batch->process->exited)
        return;
    rank->finalizer = (struct thread){.activity = ACTIVITY_CALL,
                                      .since = call.start_ns,
                                      .duration_ns = MAX(rank->process.end - call.start_ns, 0),
                                      .function = batch_call_function(batch, call.id),
                                      .call = call.id,
                                      .call_site = batch_call_site(batch, call.id),
                                      .needs = ARRAY_OF(struct need),
                                      .needs_all = true};
}

/* The memory pass counts only if there is no timeline run. */
static void visit(void *state, const struct batch *batch)
{
    struct job *job = state;
    if (batch->process->pass != job->run->pass)
        return;
    struct rank_state *rank = job->processes->pdata[batch->process - run_leader(job->run)];
    rank->exit = exit_state_read(batch);
    rank->age_ns = MAX(job->now - process_end_date(batch->process), 0);
    read_operations(job, rank, batch);
    if (rank->exit.state != STATE_FINISHED && !rank->exit.is_unwatched)
        threads_read(rank, batch, INT64_MAX);
    if (rank->exit.finalizes && rank->exit.finalizing_call)
        read_finalizer(rank, batch);
    if (job_rank(job, rank->process.rank) && rank->exit.has_mpi)
        add_traffic(job, rank, batch);
    if (rank->exit.has_nccl) {
        collectives_add_nccl(job, rank, batch);
        nccl_messages_read(job, rank, batch);
        nccl_waits_read(job, rank, batch);
    }
}

static void finish(void *state, struct analysis_results *results)
{
    g_autofree struct job *job = state;
    if (shows_debug_details(results))
        json_object_set_new(results->document->fields, "notes", json_array());
    if (!results->error) {
        messages_match(job);
        collectives_report(job, results);
        nccl_messages_report(job, results);
        nccl_waits_prepare(job, results->document);
        wait_graph_build(job);
        unmatched_report(job, results);
        deadlocks_report(job, results);
        outcome_report(job, results);
    }
    if (!results->error && shows_debug_details(results))
        ranks_report(job, results);
    g_ptr_array_unref(job->processes);
    g_ptr_array_unref(job->ranks);
    groups_clear(&job->members);
    g_hash_table_destroy(job->balances);
    g_array_unref(job->pending);
    groups_clear(&job->comms);
    groups_clear(&job->comm_users);
    groups_clear(&job->collectives);
    groups_clear(&job->rank_sets);
    groups_clear(&job->nccl_seats);
    groups_clear(&job->nccl_counters);
    groups_clear(&job->nccl_misfits);
    channels_free(job->nccl_channels);
}

const struct analysis job_analysis = {"job",
                                      SUBJECT_DEBUGGING,
                                      INPUT_PASS(PASS_MEMORY) | INPUT_TABLES,
                                      .start = start,
                                      .extract = extract,
                                      .visit = visit,
                                      .finish = finish,
                                      .wire_element = wire_traffic};
