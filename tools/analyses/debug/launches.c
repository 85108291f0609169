/* The GPU reports a kernel's end late, and after a fault not at all. So a launch is also taken to
 * have finished if the host has waited for it, or later work on its stream has finished. */
#include "tools/analyses/debug/job.h"

struct proof { /* of the ids of calls, those below which all is done */
    int64_t before;
    int64_t on_device;
    GHashTable *on_stream;
    GHashTable *events; /* the stream and the call of each one's last record */
};

static void prove(struct proof *proof, int64_t stream, int64_t call)
{
    if (call > AS_NUMBER(g_hash_table_lookup(proof->on_stream, AS_POINTER(stream))))
        g_hash_table_insert(proof->on_stream, AS_POINTER(stream), AS_POINTER(call));
}

static void take_work(void *state, const int64_t *cells)
{
    prove(state, cells[0], cells[1]);
}

enum {
    CALL,
    KIND,
    STREAM,
    EVENT
};

static void take_sync(void *state, const int64_t *cells)
{
    struct proof *proof = state;
    int64_t *record = g_hash_table_lookup(proof->events, AS_POINTER(cells[EVENT]));
    if (cells[CALL] >= proof->before)
        return;
    if (cells[KIND] == SYNC_DEVICE) {
        proof->on_device = MAX(proof->on_device, cells[CALL]);
    } else if (cells[KIND] == SYNC_STREAM) {
        prove(proof, cells[STREAM], cells[CALL]);
    } else if (cells[KIND] == SYNC_EVENT && record) {
        prove(proof, record[0], record[1]);
    } else if (cells[KIND] == SYNC_EVENT_RECORD) {
        if (!record)
            g_hash_table_insert(proof->events, AS_POINTER(cells[EVENT]),
                                record = g_new(int64_t, 2));
        record[0] = cells[STREAM];
        record[1] = cells[CALL];
    }
}

struct capture {
    int64_t first, last; /* calls */
};

/* A launch into a graph that is being captured starts nothing. */
static GArray *read_captures(struct reading *reading)
{
    GArray *captures = ARRAY_OF(struct capture);
    sqlite3_stmt *row =
        DB_QUERY(reading->db,
                 "SELECT id, name FROM cuda_call WHERE name IN (SELECT id FROM string "
                 "WHERE (text GLOB 'cu*StreamBeginCapture*' OR text GLOB 'cu*StreamEndCapture') "
                 "AND " OF_PROCESS("id") ") AND " OF_PROCESS("id") " ORDER BY id",
                 INT(reading->process->base));
    while (db_next(reading->db, row)) {
        if (strstr(reading_text(reading, db_int(row, 1)), "Begin")) {
            g_array_append_val(captures, ((struct capture){db_int(row, 0), INT64_MAX}));
            continue;
        }
        for (guint i = captures->len; i > 0; i--) {
            struct capture *capture = &g_array_index(captures, struct capture, i - 1);
            if (capture->last == INT64_MAX) {
                capture->last = db_int(row, 0);
                break;
            }
        }
    }
    return captures;
}

#define TIMED(table) \
    "SELECT scan(stream, call) FROM " table " WHERE duration_ns IS NOT NULL AND " OF_PROCESS("id")

/* A blocking copy to the host that has returned is over, with or without its times. */
#define DOWNLOADS                                                                        \
    "SELECT scan(x.stream, x.call) FROM copy x CROSS JOIN cuda_call c ON c.id = x.call " \
    "WHERE x.duration_ns IS NULL AND x.direction = 1 AND c.result = 0 AND " STRING(      \
        "c.name") " NOT GLOB '*Async*' AND " STRING("c.name") " GLOB '*Memcpy*' AND " OF_PROCESS("x.id")

/* A graph's own nodes prove nothing about it, since one may finish and the next hang. */
GArray *launches_unfinished(struct reading *reading, int64_t before)
{
    GArray *launches = ARRAY_OF(struct launch);
    int64_t base = reading->process->base;
    if (!reading_number(reading, "SELECT EXISTS (SELECT 1 FROM launch WHERE " OF_PROCESS("id") ")",
                        0))
        return launches;
    struct proof proof = {before, 0, g_hash_table_new(NULL, NULL),
                          g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    g_autoptr(GArray) captures = read_captures(reading);
    db_scan(reading->db, TIMED("kernel"), base, take_work, &proof);
    db_scan(reading->db, TIMED("copy"), base, take_work, &proof);
    db_scan(reading->db, DOWNLOADS, base, take_work, &proof);
    db_scan(reading->db,
            "SELECT scan(call, kind, stream, event) FROM cuda_sync WHERE " OF_PROCESS("id"), base,
            take_sync, &proof);
    sqlite3_stmt *row =
        DB_QUERY(reading->db,
                 "SELECT x.call, x.stream, s.text, c.stack, c.start_ns FROM launch x "
                 "JOIN cuda_call c ON c.id = x.call LEFT JOIN string s ON s.id = x.name "
                 "WHERE x.call BETWEEN ?2 AND ?3 AND " OF_PROCESS("x.id") " ORDER BY x.call",
                 INT(base), INT(proof.on_device), INT(before));
    for (guint capture = 0; db_next(reading->db, row);) {
        struct launch launch = {db_text(row, 2), reading_site(reading, db_int(row, 3)),
                                db_int(row, 0), db_int(row, 4), db_int(row, 1)};
        while (capture < captures->len &&
               g_array_index(captures, struct capture, capture).last < launch.call_id)
            capture++;
        bool is_captured = capture < captures->len &&
                           g_array_index(captures, struct capture, capture).first < launch.call_id;
        if (!is_captured && launch.call_id >= AS_NUMBER(g_hash_table_lookup(
                                                  proof.on_stream, AS_POINTER(launch.stream))))
            g_array_append_val(launches, launch);
    }
    g_hash_table_destroy(proof.on_stream);
    g_hash_table_destroy(proof.events);
    return launches;
}
