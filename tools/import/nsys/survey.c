/* Finds the processes of one export. */
#include "tools/import/nsys/survey.h"

#include "tools/base/arrays.h"
#include "tools/base/texts.h"
#include "tools/import/nsys/tables.h"

#define RANKS_MAX (1 << 24)

struct finder {
    GArray *subjects;
    GHashTable *indices; /* + 1, by key */
    bool adds;
};

static void see_event(void *state, const int64_t *cells)
{
    struct finder *finder = state;
    const int64_t start = cells[1];
    const int64_t end = MAX(start, cells[2]);
    int64_t number = AS_NUMBER(g_hash_table_lookup(finder->indices, AS_POINTER(cells[0])));
    if (start < -TIME_MAX || end > TIME_MAX || !cells[0] || (!number && !finder->adds))
        return;
    if (!number) {
        g_array_append_val(finder->subjects,
                           ((struct subject){cells[0], start, end, -1, ARRAY_OF(struct birth)}));
        number = finder->subjects->len;
        g_hash_table_insert(finder->indices, AS_POINTER(cells[0]), AS_POINTER(number));
    }
    struct subject *subject = &g_array_index(finder->subjects, struct subject, number - 1);
    subject->first = MIN(subject->first, start);
    subject->last = MAX(subject->last, end);
}

static void find_subjects(struct db *db, struct finder *finder)
{
    static const char *const tables[] = {
        "calls",    "kernels",      "graphs",          "copies",    "memsets",
        "nvtx",     "mpi_messages", "mpi_collectives", "mpi_waits", "mpi_others",
        "acc_data", "acc_launches", "acc_others"};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) {
        const char *query =
            interned("SELECT scan(process, start, end) FROM %s WHERE start <> ?1", tables[i]);
        db_scan(db, query, 0, see_event, finder);
    }
    finder->adds = false;
    db_scan(db, "SELECT scan(process, start, start) FROM samples WHERE start <> ?1", 0, see_event,
            finder);
    db_scan(db, "SELECT scan(process, start, start) FROM cpu_faults WHERE start <> ?1", 0,
            see_event, finder);
}

/* Of the environment that the profiled command got. -1 if it has none of them. */
static int variable(struct db *db, const char *const *names)
{
    for (; *names; names++) {
        const char *text = tables_text(
            db, DB_QUERY(db,
                         "SELECT trim(substr(value, length(?1) + 2), '\"') FROM capture "
                         "WHERE name GLOB '*ENVIRONMENT_VARIABLE' AND value GLOB ?1 || '=*'",
                         TEXT(*names)));
        guint64 number;
        if (text && g_ascii_string_to_unsigned(text, 10, 0, RANKS_MAX, &number, NULL))
            return (int)number;
    }
    return -1;
}

/* Where MPI was not traced, the launcher's variables still say which rank nsys was started for. */
static void guess_rank(struct db *db, struct export *export)
{
    static const char *const ranks[] = {"OMPI_COMM_WORLD_RANK", "PMI_RANK", "SLURM_PROCID", NULL};
    static const char *const sizes[] = {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS",
                                        NULL};
    struct subject *only = &g_array_index(export->subjects, struct subject, 0);
    int size = variable(db, sizes);
    if (only->rank < 0 && size > 1)
        only->rank = variable(db, ranks);
    if (only->rank >= 0 && !export->world_size)
        export->world_size = MAX(size, 0);
}

static void read_births(struct db *db, struct export *export, GHashTable *by_rank)
{
    sqlite3_stmt *row =
        DB_QUERY(db,
                 "SELECT rank, timestamp, commHandle, parentHandle, coalesce(localRank, -1), size, "
                 "coalesce(groupRoot, -1), groupRootUid FROM comms "
                 "WHERE coalesce(size, 0) BETWEEN 0 AND ? ORDER BY timestamp",
                 INT(RANKS_MAX));
    while (db_next(db, row)) {
        struct subject *subject = g_hash_table_lookup(by_rank, AS_POINTER(db_int(row, 0)));
        struct birth birth = {
            db_int(row, 1),      db_int(row, 2), db_int(row, 3), (int)db_int(row, 4),
            (int)db_int(row, 5), db_int(row, 6), db_int(row, 7), NULL};
        if (!subject)
            continue;
        if (!birth.parent && birth.root < 0 && birth.own_rank == subject->rank)
            export->world_size = MAX(export->world_size, birth.size);
        g_array_append_val(subject->births, birth);
    }
}

static void read_ranks(struct db *db, struct export *export, GHashTable *indices)
{
    g_autoptr(GHashTable) by_rank = g_hash_table_new(NULL, NULL);
    bool is_one_job = true;
    sqlite3_stmt *row =
        DB_QUERY(db, "SELECT process, rank FROM ranks WHERE rank BETWEEN 0 AND ?", INT(RANKS_MAX));
    while (db_next(db, row)) {
        int64_t number = AS_NUMBER(g_hash_table_lookup(indices, AS_POINTER(db_int(row, 0))));
        struct subject *subject =
            number ? &g_array_index(export->subjects, struct subject, number - 1) : NULL;
        if (subject && subject->rank < 0) {
            subject->rank = (int)db_int(row, 1);
            is_one_job &= g_hash_table_insert(by_rank, AS_POINTER(subject->rank), subject);
        }
    }
    if (is_one_job) /* else the rows do not say whose they are */
        read_births(db, export, by_rank);
    if (export->subjects->len == 1)
        guess_rank(db, export);
}

static void set_clock(struct db *db, struct export *export)
{
    int64_t first = TIME_MAX;
    EACH (const struct subject, subject, export->subjects)
        first = MIN(first, subject->first);
    sqlite3_stmt *row = DB_QUERY(
        db, "SELECT utcEpochNs FROM session WHERE utcEpochNs BETWEEN 0 AND ?", INT(TIME_MAX));
    while (db_next(db, row))
        export->date = db_int(row, 0);
    if (first >= DATE_MIN) {
        export->shift = -(export->date && export->date < first ? export->date : first - 1);
        export->date = 0;
    } else if (first <= 0) {
        export->shift = 1 - first;
    }
}

bool survey_read(struct export *export, GError **error)
{
    struct db *db = tables_open(export->path, false, error);
    if (!db)
        return false;
    g_autoptr(GHashTable) indices = g_hash_table_new(NULL, NULL);
    find_subjects(db, &(struct finder){export->subjects, indices, true});
    read_ranks(db, export, indices);
    set_clock(db, export);
    export->host = tables_text(
        db, db_bind(db,
                    "SELECT value FROM capture WHERE name = 'DEVICE_DISPLAY_NAME' UNION ALL "
                    "SELECT value FROM system WHERE name = 'Hostname'",
                    NULL, 0));
    return db_close(db, error);
}

void survey_clear(struct export *export)
{
    EACH (struct subject, subject, export->subjects)
        g_array_unref(subject->births);
    g_array_unref(export->subjects);
}
