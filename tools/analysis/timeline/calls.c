/* Reads the CUDA and MPI calls into one list, in which no two of a thread overlap. */
#include <fnmatch.h>

#include "tools/analysis/timeline/reader.h"

#define NOT_READY 600 /* of both CUDA APIs */

struct index {
    uint32_t id, call;
};

struct rows {
    struct reader *reader;
    GHashTable *kinds; /* by name */
    int64_t last_end;  /* of a row with valid times */
    bool follows_hole;
};

static enum call_kind kind_by_name(struct rows *rows, const char *name)
{
    static const struct {
        const char *pattern;
        enum call_kind kind;
    } rules[] = {
        {"*Synchronize", CALL_SYNC},
        {"*Launch*", CALL_LAUNCH},
        {"*Memcpy*", CALL_COPY},
        {"*Memset*", CALL_LAUNCH},
        {"*Malloc*", CALL_ALLOCATION},
        {"*Alloc*", CALL_ALLOCATION},
        {"*Free*", CALL_ALLOCATION},
        {"cuModule*", CALL_LOADING},
        {"cuLibrary*", CALL_LOADING},
        {"cuLink*", CALL_LOADING},
        {"*", CALL_OTHER},
    };
    gpointer kind;
    if (!g_hash_table_lookup_extended(rows->kinds, name, NULL, &kind)) {
        size_t i = 0;
        while (fnmatch(rules[i].pattern, name, 0) != 0)
            i++;
        kind = AS_POINTER(rules[i].kind);
        g_hash_table_insert(rows->kinds, (gpointer)name, kind);
    }
    return (enum call_kind)AS_NUMBER(kind);
}

static const char *string_at(const struct reader *reader, sqlite3_stmt *row, int column)
{
    const char *text = g_hash_table_lookup(reader->strings, AS_POINTER(db_int(row, column)));
    return text ? text : "";
}

#define CALL_COLUMNS "id, name, stack, thread, start_ns, duration_ns"

/* NULL if the row has no valid start. Until the calls are woven, `node` holds the row's id. */
static struct call *add_call(struct rows *rows, sqlite3_stmt *row)
{
    struct timeline *timeline = rows->reader->timeline;
    int64_t start = db_int(row, 4);
    int64_t duration = db_int(row, 5);
    if (start <= 0 || start < timeline->process->start || start > INT64_MAX / 4) {
        rows->follows_hole = true;
        return NULL;
    }
    if (rows->follows_hole)
        spans_add(&timeline->unknown, rows->last_end, start);
    bool is_unfinished = duration <= 0 || duration > INT64_MAX / 4;
    struct call call = {.start = start,
                        .end = is_unfinished ? start : start + duration,
                        .name = string_at(rows->reader, row, 1),
                        .site = site_of(timeline->sites, db_int(row, 2)),
                        .thread = (uint32_t)db_int(row, 3),
                        .node = (uint32_t)db_int(row, 0),
                        .is_unfinished = is_unfinished};
    rows->follows_hole = false;
    rows->last_end = call.end;
    return &g_array_index(g_array_append_val(timeline->calls, call), struct call,
                          timeline->calls->len - 1);
}

/* Until the calls are woven, `distance` holds the id of the outermost OpenACC event. */
static void add_directive(const struct reader *reader, struct call *call, int64_t event)
{
    sqlite3_stmt *row = DB_QUERY(reader->timeline->db,
                                 "SELECT r.id, r.kind, e.file, e.line FROM acc_event e "
                                 "JOIN acc_event r ON r.id = e.root WHERE e.id = ?1",
                                 INT(event));
    while (db_next(reader->timeline->db, row)) {
        const char *kind = string_at(reader, row, 1);
        struct place place = {.file = string_at(reader, row, 2), .line = (int)db_int(row, 3)};
        call->distance = (uint32_t)db_int(row, 0);
        call->directive = strcmp(kind, "compute_construct") == 0 ? DIRECTIVE_COMPUTE
                          : g_str_has_suffix(kind, "_data")      ? DIRECTIVE_DATA
                                                                 : DIRECTIVE_OTHER;
        if (place.line > 0 && place.line != call->site->place.line)
            call->site =
                site_moved(call->site, place, process_start_date(reader->timeline->process));
    }
}

static void read_cuda_calls(struct reader *reader)
{
    g_autoptr(GHashTable) kinds = g_hash_table_new(NULL, NULL);
    struct rows rows = {reader, kinds, 0, false};
    sqlite3_stmt *row = READ(reader, "SELECT " CALL_COLUMNS
                                     ", result, acc_event FROM cuda_call WHERE " OF_PROCESS("id"));
    while (db_next(reader->timeline->db, row)) {
        struct call *call = add_call(&rows, row);
        if (!call)
            continue;
        int64_t result = db_int(row, 6);
        call->kind = kind_by_name(&rows, call->name);
        call->has_failed = result != 0;
        call->is_poll = result == NOT_READY;
        if (db_int(row, 7))
            add_directive(reader, call, db_int(row, 7));
    }
}

/* Polls count as waiting only where the thread did little else between them. */
static void read_mpi_calls(struct reader *reader)
{
    struct rows rows = {.reader = reader};
    sqlite3_stmt *row =
        READ(reader, "SELECT " CALL_COLUMNS ", inside_ns NOTNULL FROM mpi_call WHERE " OF_PROCESS(
                         "id") " AND (inside_ns IS NULL OR 10 * inside_ns >= duration_ns)");
    while (db_next(reader->timeline->db, row)) {
        struct call *call = add_call(&rows, row);
        if (call) {
            call->kind = CALL_MPI;
            call->is_poll = db_int(row, 6) || g_str_has_suffix(call->name, "robe");
        }
    }
}

static enum api api_of(const struct call *call)
{
    return call->kind == CALL_MPI ? API_MPI : API_CUDA;
}

static bool ends_polling(const struct call *polls, const struct call *call)
{
    return polls->is_poll && api_of(polls) == api_of(call) &&
           call->start - polls->end < HOST_WORK_LEAST_NS &&
           (call->kind == CALL_MPI || g_str_has_suffix(call->name, "Query"));
}

/* True if `call` has become part of the thread's last one. */
static bool absorb(struct timeline *timeline, struct call *last, const struct call *call)
{
    if (last->is_unfinished) { /* its end is lost, or it is the MPI call around this one */
        spans_add(&timeline->unknown, last->start, call->start);
        last->end = call->start;
    } else if (call->start < last->end) {
        last->end = MAX(last->end, call->end);
        return true;
    } else if (ends_polling(last, call)) {
        last->end = call->end;
        last->is_poll = call->is_poll;
        last->kind = call->kind == CALL_MPI ? CALL_MPI : CALL_SYNC;
        return true;
    }
    return false;
}

static int by_start(gconstpointer a, gconstpointer b)
{
    return COMPARE(((const struct call *)a)->start, ((const struct call *)b)->start);
}

static int by_id(gconstpointer a, gconstpointer b)
{
    return COMPARE(((const struct index *)a)->id, ((const struct index *)b)->id);
}

static void weave(struct reader *reader)
{
    GArray *calls = reader->timeline->calls;
    g_autoptr(GHashTable) lasts = g_hash_table_new(NULL, NULL); /* by thread */
    guint kept = 0;
    array_order(calls, by_start);
    EACH (const struct call, row, calls) {
        struct call call = *row;
        struct call *all = &g_array_index(calls, struct call, 0);
        struct call *last = g_hash_table_lookup(lasts, AS_POINTER(call.thread));
        if (!last || !absorb(reader->timeline, last, &call)) {
            all[kept] = call;
            all[kept].node = call.distance; /* for the next call to compare with */
            all[kept].continues_directive = last && call.distance && call.distance == last->node;
            all[kept].distance = last ? (uint32_t)(all + kept - last) : 0;
            last = all + kept++;
            g_hash_table_insert(lasts, AS_POINTER(call.thread), last);
        }
        g_array_append_val(reader->indices[api_of(&call)],
                           ((struct index){call.node, (uint32_t)(last - all)}));
    }
    g_array_set_size(calls, kept);
}

void calls_read(struct reader *reader)
{
    read_cuda_calls(reader);
    read_mpi_calls(reader);
    for (enum api api = API_CUDA; api <= API_MPI; api++)
        reader->indices[api] = ARRAY_OF(struct index);
    weave(reader);
    for (enum api api = API_CUDA; api <= API_MPI; api++)
        array_order(reader->indices[api], by_id);
}

/* Ids are mostly asked for in order, so the search starts near the last one. */
struct call *calls_find(struct reader *reader, enum api api, int64_t id)
{
    const GArray *indices = reader->indices[api];
    const struct index *all = (const struct index *)(void *)indices->data;
    const struct index wanted = {(uint32_t)id, 0};
    guint near = reader->last_found[api];
    if (!id || !indices->len)
        return NULL;
    const struct index *found =
        bsearch(&wanted, all + near, MIN(8, indices->len - near), sizeof wanted, by_id);
    found = found ? found : bsearch(&wanted, all, indices->len, sizeof wanted, by_id);
    if (!found)
        return NULL;
    reader->last_found[api] = (guint)(found - all);
    return &g_array_index(reader->timeline->calls, struct call, found->call);
}

/* Measured beside an H100, as the time that a recorded loop of such calls takes longer. */
int64_t call_overhead_ns(const struct call *call)
{
    if (call->kind == CALL_MPI)
        return 60;
    return call->has_work ? (call->blocks ? 2400 : 1400) : call->kind == CALL_SYNC ? 1000 : 400;
}
