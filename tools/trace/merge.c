#include "tools/trace/merge.h"

#include "tools/base/arrays.h"
#include "tools/base/progress.h"
#include "tools/db/schema.h"
#include "tools/trace/clocks.h"

/* One INSERT for each table. It shifts every id from the range ?1 into the range ?2, and every time
 * onto the run's clock. group_concat promises no order, so the columns are named. */
static GPtrArray *copy_statements(struct db *db)
{
    static const char query[] =
        "SELECT printf('INSERT INTO main.%s (%s) SELECT %s FROM source.%s WHERE %s', t.name, "
        "  group_concat(c.name), group_concat(CASE "
        "     WHEN c.pk OR c.name IN (SELECT \"from\" FROM pragma_foreign_key_list(t.name)) "
        "       THEN c.name || ' - ?1 + ?2' "
        "     WHEN c.name IN ('start_ns', 'end_ns', 'time_ns') THEN 'aligned(' || c.name || ')' "
        "     WHEN c.name = 'duration_ns' "
        "       THEN 'aligned(start_ns + duration_ns) - aligned(start_ns)' "
        "     ELSE c.name END), t.name, ?1) "
        "FROM sqlite_master t, pragma_table_info(t.name) c WHERE t.type = 'table' GROUP BY t.rowid";
    GPtrArray *statements = g_ptr_array_new();
    sqlite3_stmt *row = DB_QUERY(db, query, TEXT(OF_PROCESS("id")));
    while (db_next(db, row))
        g_ptr_array_add(statements, (gpointer)db_text(row, 0));
    return statements;
}

static void align(sqlite3_context *context, int count, sqlite3_value **time)
{
    (void)count;
    if (sqlite3_value_type(*time) == SQLITE_INTEGER)
        sqlite3_result_int64(context,
                             clock_time(sqlite3_user_data(context), sqlite3_value_int64(*time)));
}

static void copy_process(struct db *db, const GPtrArray *statements, const struct run *run,
                         const struct process *process, int index)
{
    sqlite3_create_function(db_handle(db), "aligned", 1, SQLITE_UTF8, (void *)&process->clock,
                            align, NULL, NULL);
    db_attach(db, process->file, "source");
    db_execute(db, "BEGIN");
    for (guint i = 0; i < statements->len; i++)
        DB_RUN(db, statements->pdata[i], INT(process->base), INT(index * IDS_PER_PROCESS));
    DB_RUN(db, "UPDATE main.process SET run = ?2, rank = ?3, world_size = ?4 WHERE id = ?1",
           INT(index * IDS_PER_PROCESS), TEXT(run->name), INT_IF(process->rank >= 0, process->rank),
           INT_IF(process->world_size, process->world_size));
    if (run->pass == PASS_TIMELINE)
        DB_RUN(db,
               "UPDATE main.process SET is_aligned = 1, clock_error_ns = ?2, "
               "realtime_offset_ns = ?3 WHERE id = ?1",
               INT(index * IDS_PER_PROCESS),
               INT_IF(process->clock.error >= 0, process->clock.error), INT(run->realtime_offset));
    db_execute(db, "COMMIT");
    db_detach(db, "source");
}

int merge_selection(struct db *target, const struct selection *selection, GError **error)
{
    g_autoptr(GPtrArray) statements = copy_statements(target);
    g_autoptr(GPtrArray) runs = selection_runs(selection);
    if (!db_check(target, error))
        return -1;
    int count = 0;
    EACH_POINTER (const struct run, run, runs) {
        progress_start("merging processes", run->processes->len);
        EACH (const struct process, process, run->processes) {
            copy_process(target, statements, run, process, count++);
            progress_add(1);
            if (!db_check(target, error)) {
                progress_stop();
                g_prefix_error(error, "while copying %s: ", process->file);
                return -1;
            }
        }
    }
    progress_stop();
    return count;
}
