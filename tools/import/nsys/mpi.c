/* Converts MPI calls, and follows their requests to messages and collectives.
 *
 * A call has a row for each of its requests. What a row does not say stays unknown: the source and
 * the tag of a wildcard MPI_Irecv, and the peers on an intercommunicator. */
#include "tools/import/nsys/converter.h"

enum table {
    OTHERS,
    MESSAGES,
    COLLECTIVES,
    WAITS
};

enum column {
    START,
    END,
    THREAD,
    NAME,
    TABLE,
    COMM,
    PEER,
    TAG,
    BYTES,
    REQUEST
};

struct request {
    struct request *earlier; /* Open MPI gives all sends that finish at once the same handle */
    struct message_end end;  /* `post` is 0 while a persistent request is idle */
    struct comm_op_row collective; /* its id is 0 for a message */
    bool is_persistent;
};

struct reader {
    struct converter *converter;
    GHashTable *comms;    /* by handle, as of the latest call */
    GHashTable *ordinals; /* of the latest collective, by communicator */
    GHashTable *requests; /* by handle */
    GHashTable *latest;   /* the id of each thread's latest call */
    guint created;        /* how many of the communicators have been created by then */
    bool has_init, has_finalize;
};

static const struct comm *comm_at(struct reader *reader, sqlite3_stmt *row)
{
    const GArray *creations = reader->converter->process->creations;
    for (; reader->created < creations->len; reader->created++) {
        const struct comm_creation *creation =
            &g_array_index(creations, struct comm_creation, reader->created);
        if (creation->time > db_int(row, START) && creation->parent)
            break;
        TABLE_SET(reader->comms, creation->handle, creation->comm);
    }
    return db_is_null(row, COMM) ? NULL : TABLE_GET(reader->comms, db_int(row, COMM));
}

static int peer_of(const struct comm *comm, sqlite3_stmt *row)
{
    return db_is_null(row, PEER)
               ? -1
               : comm_world_rank(comm, (int)CLAMP(db_int(row, PEER), -1, INT_MAX));
}

static void add_request(struct reader *reader, sqlite3_stmt *row, struct request request)
{
    request.earlier = TABLE_GET(reader->requests, db_int(row, REQUEST));
    TABLE_SET(reader->requests, db_int(row, REQUEST), copy_of(&request, sizeof request));
}

/* `done` is 0 if it never completed. A send counts once posted, a receive once delivered. */
static void end_posting(struct converter *converter, struct request *request, uint32_t done)
{
    request->end.done = done;
    request->collective.done_call = done;
    if (request->collective.id)
        writer_put(converter->writer, TABLE_comm_op, &request->collective);
    else if (request->end.post && (done || request->end.is_send))
        g_array_append_val(converter->messages, request->end);
    request->end.post = 0;
}

static void post_end(struct reader *reader, sqlite3_stmt *row, unsigned flags, uint32_t call,
                     bool is_send)
{
    const struct comm *comm = comm_at(reader, row);
    const bool is_persistent = flags & CALL_PERSISTENT;
    if (comm && db_int(row, PEER) >= comm->size) /* with such a peer the call has failed */
        return;
    struct request request = {.end = {.comm = comm ? comm->id : COMM_NONE,
                                      .tag = db_is_null(row, TAG) ? -1 : db_int(row, TAG),
                                      .bytes = db_int(row, BYTES),
                                      .post = is_persistent ? 0 : call,
                                      .peer = peer_of(comm, row),
                                      .is_send = is_send},
                              .is_persistent = is_persistent};
    if (flags & (CALL_PERSISTENT | CALL_NONBLOCKING))
        add_request(reader, row, request);
    else
        end_posting(reader->converter, &request, call);
}

/* MPI_Sendrecv has a row of no duration for its send, unless the send is just like the receive.
 * The row for MPI_PROC_NULL has no peer. */
static void post_message(struct reader *reader, sqlite3_stmt *row, unsigned flags, uint32_t call,
                         bool is_first_row)
{
    const bool is_both = flags & CALL_SENDS && flags & CALL_RECEIVES;
    if (is_both && db_is_null(row, PEER))
        return;
    if (is_both ? is_first_row : flags & CALL_SENDS)
        post_end(reader, row, flags, call, true);
    if (is_both ? db_int(row, END) != db_int(row, START) : flags & CALL_RECEIVES)
        post_end(reader, row, flags, call, false);
}

/* The ordinal of a collective is known only if the recording began with MPI_Init. */
static void post_collective(struct reader *reader, sqlite3_stmt *row, unsigned flags, uint32_t call)
{
    const struct comm *comm = comm_at(reader, row);
    if (flags & (CALL_NO_COMM | CALL_PERSISTENT))
        return;
    const int64_t ordinal = TABLE_NUMBER(reader->ordinals, comm) + 1;
    TABLE_SET(reader->ordinals, comm, ordinal);
    struct request request = {
        .collective = {RESERVE_ID(reader->converter->writer, comm_op), DOMAIN_MPI, POST_COLLECTIVE,
                       .comm = comm ? comm->id : DB_NULL,
                       .peer = null_if_negative(peer_of(comm, row)), .bytes = db_int(row, BYTES),
                       .post_call = call, .time_ns = DB_NULL,
                       .ordinal = comm && reader->has_init ? ordinal : 0}};
    if (flags & CALL_NONBLOCKING)
        add_request(reader, row, request);
    else
        end_posting(reader->converter, &request, call);
}

static void start_or_complete(struct reader *reader, sqlite3_stmt *row, bool starts, uint32_t call)
{
    gpointer handle = AS_POINTER(db_int(row, REQUEST));
    struct request *request = handle ? g_hash_table_lookup(reader->requests, handle) : NULL;
    if (!request)
        return;
    end_posting(reader->converter, request, starts ? 0 : call);
    if (starts) {
        request->end.post = request->is_persistent ? call : 0;
    } else if (!request->is_persistent) {
        g_hash_table_insert(reader->requests, handle, request->earlier);
        g_free(request);
    }
}

/* Returns the id of the call, which an earlier row may have added already. */
static uint32_t add_call(struct reader *reader, const struct api_call *call)
{
    reader->has_init |= function_is(call->type->function, FN_INIT);
    reader->has_finalize |= function_is(call->type->function, FN_FINALIZE);
    int64_t id = TABLE_NUMBER(reader->latest, call->thread);
    struct api_call *last = call_with_id(reader->converter, id);
    if (last && last->start == call->start && last->type == call->type)
        last->end = MAX(last->end, call->end);
    else
        TABLE_SET(reader->latest, call->thread,
                  id = g_array_append_vals(reader->converter->calls, call, 1)->len);
    return (uint32_t)id;
}

static void end_open_requests(struct reader *reader)
{
    bool lacks_receives = false;
    g_autoptr(GPtrArray) tops = table_values(reader->requests);
    EACH_POINTER (struct request, top, tops) {
        for (struct request *request = top, *earlier; request; request = earlier) {
            earlier = request->earlier;
            lacks_receives |= request->end.post && !request->end.is_send;
            end_posting(reader->converter, request, 0);
            g_free(request);
        }
    }
    if (lacks_receives)
        CONVERT_NOTE(reader->converter,
                     "some receives are left out because the export does not show them complete; "
                     "older versions of Nsight Systems do not record MPI_Test");
}

/* clang-format off */
#define CALLS "SELECT start, end, thread, textId, "
#define OWN " WHERE process = ?1 "
static const char all_rows[] =
    CALLS "?2, NULL, NULL, NULL, NULL, NULL FROM mpi_others" OWN "UNION ALL "
    CALLS "?3, commHandle, remoteRank, tag, size, requestHandle FROM mpi_messages" OWN "UNION ALL "
    CALLS "?4, commHandle, rootRank, NULL, size, requestHandle FROM mpi_collectives" OWN "UNION ALL "
    CALLS "?5, NULL, NULL, NULL, NULL, requestHandle FROM mpi_waits" OWN "UNION ALL "
    "SELECT start, end, thread, " NVTX_NAME ", ?2, NULL, NULL, NULL, NULL, NULL FROM nvtx" OWN
    "AND " NVTX_IS_MPI " ORDER BY 1, 2";
/* clang-format on */

void mpi_read(struct converter *converter)
{
    GPtrArray *pool = converter->pool;
    struct reader reader = {converter, pool_table(pool, NULL), pool_table(pool, NULL),
                            pool_table(pool, NULL), .latest = pool_table(pool, NULL)};
    EACH_ROW (converter, row, all_rows, INT(OTHERS), INT(MESSAGES), INT(COLLECTIVES), INT(WAITS)) {
        const char *name = sqlite3_column_type(row, NAME) == SQLITE_TEXT
                               ? db_text(row, NAME)
                               : convert_text(converter, row, NAME);
        const struct api_call call = convert_call(converter, row, DOMAIN_MPI, name);
        const guint known = converter->calls->len;
        const uint32_t id = call.start ? add_call(&reader, &call) : 0;
        const enum table table = id && name ? db_int(row, TABLE) : OTHERS;
        if (table == MESSAGES)
            post_message(&reader, row, call.type->flags, id, id > known);
        else if (table == COLLECTIVES)
            post_collective(&reader, row, call.type->flags, id);
        else if (table == WAITS)
            start_or_complete(&reader, row, function_is(call.type->function, FN_STARTS), id);
    }
    end_open_requests(&reader);
    if (converter->calls->len > converter->cuda_calls && !(reader.has_init && reader.has_finalize))
        converter->writer->process.is_partial = true;
}

static void write_members(struct converter *converter)
{
    EACH (const struct comm_creation, creation, converter->process->creations) {
        const struct comm *comm = creation->comm;
        const int known = comm && comm->members ? (int)g_hash_table_size(comm->members) : INT_MAX;
        for (int rank = 0, found = 0;
             comm && comm->id != COMM_WORLD && rank < comm->size && found < known; rank++) {
            const int world = comm_world_rank(comm, rank);
            found += world >= 0;
            if (world >= 0)
                WRITE(converter->writer, comm_member, .domain = DOMAIN_MPI, .comm = comm->id,
                      .comm_rank = rank, .world_rank = world);
        }
    }
}

/* Readers take a missing tag for 0, so a message without one gets no communicator to match on. */
void mpi_write(struct converter *converter)
{
    bool has_unknown = false;
    EACH (const struct message_end, end, converter->messages) {
        const struct api_call *call = call_with_id(converter, end->is_send ? end->post : end->done);
        has_unknown |= end->peer < 0 || end->tag < 0;
        WRITE(converter->writer, comm_op, .domain = DOMAIN_MPI,
              .kind = end->is_send ? POST_SEND : POST_RECV,
              .comm = db_if(end->comm != COMM_NONE && end->tag >= 0, end->comm),
              .peer = null_if_negative(end->peer), .tag = null_if_negative(end->tag),
              .bytes = end->bytes, .post_call = end->post, .done_call = end->done,
              .time_ns = end->is_send ? call->start : MAX(call->start, call->end),
              .buffer = end->buffer);
    }
    write_members(converter);
    if (has_unknown)
        CONVERT_NOTE(converter,
                     "the export does not give the peer or the tag of some messages, as "
                     "for a wildcard MPI_Irecv, so the waits for them are not explained");
}
