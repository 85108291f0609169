/* Converts MPI calls, and follows their requests to messages and collectives.
 *
 * A call has a row for each of its requests. What a row does not say stays unknown: the source and
 * the tag of a wildcard MPI_Irecv, and the peers on an intercommunicator. */
#include "tools/base/texts.h"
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
    struct mpi_end end;      /* `post` is 0 while a persistent request is idle */
    int64_t collective;      /* the id of its row, or 0 for a message */
    bool is_persistent;
};

struct reader {
    struct converter *converter;
    GHashTable *comms;            /* by handle, as of the latest call */
    GHashTable *ordinals;         /* of the latest collective, by communicator */
    GHashTable *requests, *lasts; /* by handle; numbers of calls by thread */
    guint born;
    bool has_init, has_finalize;
};

static const struct comm *comm_at(struct reader *reader, sqlite3_stmt *row)
{
    const GArray *births = reader->converter->subject->births;
    for (; reader->born < births->len; reader->born++) {
        const struct birth *birth = &g_array_index(births, struct birth, reader->born);
        if (birth->time > db_int(row, START) && birth->parent)
            break;
        g_hash_table_insert(reader->comms, AS_POINTER(birth->handle), (gpointer)birth->comm);
    }
    return db_is_null(row, COMM)
               ? NULL
               : g_hash_table_lookup(reader->comms, AS_POINTER(db_int(row, COMM)));
}

static int peer_of(const struct comm *comm, sqlite3_stmt *row)
{
    return db_is_null(row, PEER)
               ? -1
               : comm_world_rank(comm, (int)CLAMP(db_int(row, PEER), -1, INT_MAX));
}

static void add_request(struct reader *reader, sqlite3_stmt *row, struct request request)
{
    gpointer handle = AS_POINTER(db_int(row, REQUEST));
    request.earlier = g_hash_table_lookup(reader->requests, handle);
    g_hash_table_insert(reader->requests, handle, copy_of(&request, sizeof request));
}

/* `done` is 0 if it never completed. A send counts once posted, a receive once delivered. */
static void settle(struct converter *converter, struct request *request, uint32_t done)
{
    request->end.done = done;
    if (request->collective && done)
        DB_RUN(converter->out, "UPDATE mpi_collective SET completed_by = ? WHERE id = ?",
               ROW(converter, done), INT(request->collective));
    else if (!request->collective && request->end.post && (done || request->end.is_send))
        g_array_append_val(converter->messages, request->end);
    request->end.post = 0;
}

static void post_end(struct reader *reader, sqlite3_stmt *row, const char *name, uint32_t call,
                     bool is_send)
{
    const struct comm *comm = comm_at(reader, row);
    const bool is_persistent = g_str_has_suffix(name, "_init");
    if (comm && db_int(row, PEER) >= comm->size) /* so the call has failed */
        return;
    struct request request = {.end = {.comm = comm ? comm->id : COMM_NONE,
                                      .tag = db_is_null(row, TAG) ? -1 : db_int(row, TAG),
                                      .bytes = db_int(row, BYTES),
                                      .post = is_persistent ? 0 : call,
                                      .peer = peer_of(comm, row),
                                      .is_send = is_send},
                              .is_persistent = is_persistent};
    if (is_persistent || g_str_has_prefix(name, "MPI_I"))
        add_request(reader, row, request);
    else
        settle(reader->converter, &request, call);
}

/* MPI_Sendrecv has a row without length for its send, unless that is just like its receive. The
 * half for MPI_PROC_NULL has no peer. */
static void post_message(struct reader *reader, sqlite3_stmt *row, const char *name, uint32_t call,
                         bool is_first_row)
{
    const bool is_both = strstr(name, "endrecv") != NULL;
    if (is_both && db_is_null(row, PEER))
        return;
    if (is_both ? is_first_row : strstr(name, "end") != NULL)
        post_end(reader, row, name, call, true);
    if (is_both ? db_int(row, END) != db_int(row, START) : strstr(name, "ecv") != NULL)
        post_end(reader, row, name, call, false);
}

/* Its number on its communicator is known only if the recording began with MPI_Init. */
static void post_collective(struct reader *reader, sqlite3_stmt *row, const char *name,
                            uint32_t call)
{
    struct converter *converter = reader->converter;
    const struct comm *comm = comm_at(reader, row);
    if (g_str_has_prefix(name, "MPI_File_") || g_str_has_prefix(name, "MPI_Win_") ||
        g_str_has_suffix(name, "_init"))
        return;
    const bool blocks = !g_str_has_prefix(name, "MPI_I");
    const int root = peer_of(comm, row);
    const int64_t id = convert_id(converter, "mpi_collective");
    const int64_t ordinal = AS_NUMBER(g_hash_table_lookup(reader->ordinals, comm)) + 1;
    g_hash_table_insert(reader->ordinals, (gpointer)comm, AS_POINTER(ordinal));
    DB_RUN(converter->out, "INSERT INTO mpi_collective VALUES (?, ?,?, ?,?,?,?)", INT(id),
           ROW(converter, call), ROW(converter, blocks ? call : 0),
           INT_IF(comm, comm ? comm->id : 0), INT_IF(root >= 0, root), INT(db_int(row, BYTES)),
           INT_IF(comm && reader->has_init, ordinal));
    if (!blocks)
        add_request(reader, row, (struct request){.collective = id});
}

static void start_or_complete(struct reader *reader, sqlite3_stmt *row, const char *name,
                              uint32_t call)
{
    gpointer handle = AS_POINTER(db_int(row, REQUEST));
    struct request *request = handle ? g_hash_table_lookup(reader->requests, handle) : NULL;
    if (!request)
        return;
    const bool starts = g_str_has_prefix(name, "MPI_Start");
    settle(reader->converter, request, starts ? 0 : call);
    if (starts) {
        request->end.post = request->is_persistent ? call : 0;
    } else if (!request->is_persistent) {
        g_hash_table_insert(reader->requests, handle, request->earlier);
        g_free(request);
    }
}

/* Returns the number of the row's call, or 0 if it has no valid time. */
static uint32_t add_call(struct reader *reader, sqlite3_stmt *row, const char *name)
{
    struct converter *converter = reader->converter;
    struct api_call call = {convert_time(converter, row, START), convert_time(converter, row, END),
                            name, .chain = NO_CHAIN, .thread = (uint32_t)db_int(row, THREAD)};
    converter->dropped += !call.start;
    if (!call.start)
        return 0;
    call.is_unfinished = call.end < call.start;
    reader->has_init |= g_str_has_prefix(name, "MPI_Init");
    reader->has_finalize |= strcmp(name, "MPI_Finalize") == 0;
    int64_t number = AS_NUMBER(g_hash_table_lookup(reader->lasts, AS_POINTER(call.thread)));
    struct api_call *last =
        number ? &g_array_index(converter->mpi, struct api_call, number - 1) : NULL;
    if (last && last->start == call.start && last->name == name) {
        last->end = MAX(last->end, call.end);
    } else {
        number = g_array_append_val(converter->mpi, call)->len;
        g_hash_table_insert(reader->lasts, AS_POINTER(call.thread), AS_POINTER(number));
    }
    return (uint32_t)number;
}

static void settle_all(struct reader *reader)
{
    bool lacks_receives = false;
    GHashTableIter handles;
    g_hash_table_iter_init(&handles, reader->requests);
    for (gpointer value; g_hash_table_iter_next(&handles, NULL, &value);) {
        for (struct request *request = value, *earlier; request; request = earlier) {
            earlier = request->earlier;
            lacks_receives |= request->end.post && !request->end.is_send;
            settle(reader->converter, request, 0);
            g_free(request);
        }
    }
    if (lacks_receives)
        convert_note(reader->converter,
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
    g_autoptr(GHashTable) comms = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) ordinals = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) requests = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) lasts = g_hash_table_new(NULL, NULL);
    struct reader reader = {converter, comms, ordinals, requests, lasts, 0, false, false};
    sqlite3_stmt *row = DB_QUERY(converter->in, all_rows, INT(converter->subject->key), INT(OTHERS),
                                 INT(MESSAGES), INT(COLLECTIVES), INT(WAITS));
    while (db_next(converter->in, row)) {
        const char *name = sqlite3_column_type(row, NAME) == SQLITE_TEXT
                               ? db_text(row, NAME)
                               : convert_text(converter, row, NAME);
        const guint known = converter->mpi->len;
        const uint32_t call = add_call(&reader, row, name ? name : intern("(unnamed call)"));
        if (!call || !name)
            continue;
        if (db_int(row, TABLE) == MESSAGES)
            post_message(&reader, row, name, call, call > known);
        else if (db_int(row, TABLE) == COLLECTIVES)
            post_collective(&reader, row, name, call);
        else if (db_int(row, TABLE) == WAITS)
            start_or_complete(&reader, row, name, call);
    }
    settle_all(&reader);
    converter->is_partial |= converter->mpi->len && !(reader.has_init && reader.has_finalize);
}

static void write_members(struct converter *converter)
{
    EACH (const struct birth, birth, converter->subject->births) {
        const struct comm *comm = birth->comm;
        const int known = comm && comm->members ? (int)g_hash_table_size(comm->members) : INT_MAX;
        for (int rank = 0, found = 0;
             comm && comm->id != COMM_WORLD && rank < comm->size && found < known; rank++) {
            const int world = comm_world_rank(comm, rank);
            found += world >= 0;
            if (world >= 0)
                DB_RUN(converter->out, "INSERT INTO mpi_member VALUES (?, ?,?,?)",
                       INT(convert_id(converter, "mpi_member")), INT(comm->id), INT(rank),
                       INT(world));
        }
    }
}

/* Readers take a missing tag for 0, so a message without one gets no communicator to match on. */
void mpi_write(struct converter *converter)
{
    uint32_t number = 0;
    int64_t unknown = 0;
    EACH (const struct api_call, call, converter->mpi) {
        number++;
        DB_RUN(converter->out, "INSERT INTO mpi_call VALUES (?,?,?, ?,?,?,?, 1, NULL)",
               ROW(converter, number), INT(convert_string(converter, call->name)),
               ROW(converter, call->stack), INT(call->thread), INT(call->start),
               INT_IF(!call->is_unfinished, call->end - call->start),
               INT_IF(!call->is_unfinished, 0));
    }
    EACH (const struct mpi_end, end, converter->messages) {
        const struct api_call *call = &g_array_index(converter->mpi, struct api_call,
                                                     (end->is_send ? end->post : end->done) - 1);
        unknown += end->peer < 0 || end->tag < 0;
        DB_RUN(converter->out, "INSERT INTO mpi_message VALUES (?, ?,?,?, ?,?, ?,?,?, ?)",
               INT(convert_id(converter, "mpi_message")), ROW(converter, end->post),
               ROW(converter, end->done), INT(end->is_send),
               INT_IF(end->comm != COMM_NONE && end->tag >= 0, end->comm),
               INT(end->is_send ? call->start : MAX(call->start, call->end)),
               INT_IF(end->peer >= 0, end->peer), INT_IF(end->tag >= 0, end->tag), INT(end->bytes),
               REF(end->buffer));
    }
    write_members(converter);
    if (unknown)
        convert_note(converter,
                     "the export does not give the peer or the tag of some messages, as "
                     "for a wildcard MPI_Irecv, so the waits for them are not explained");
}
