#include "tools/db/merge.h"

#include "tools/arrays.h"
#include "tools/db/schema.h"
#include "tools/errors.h"

/* One INSERT for each table, which shifts every id from the range ?1 into the range ?2. */
static GPtrArray *copy_statements(struct db *db)
{
    GPtrArray *statements = g_ptr_array_new();
    sqlite3_stmt *row =
        db_bind(db,
                "SELECT printf('INSERT INTO main.%s SELECT %s FROM source.%s WHERE %s', t.name, "
                "  (SELECT group_concat(c.name || CASE WHEN c.pk OR c.name IN "
                "     (SELECT \"from\" FROM pragma_foreign_key_list(t.name)) THEN ' - ?1 + ?2' "
                "ELSE '' END) "
                "   FROM pragma_table_info(t.name) c), t.name, '" OF_PROCESS(
                    "id") "') "
                          "FROM sqlite_master t WHERE type = 'table'",
                NULL, 0);
    while (db_next(db, row))
        g_ptr_array_add(statements, (gpointer)db_text(row, 0));
    return statements;
}

static void copy_process(struct db *db, const GPtrArray *statements, const struct process *process,
                         int index)
{
    g_autofree char *file = g_canonicalize_filename(process->file, NULL);
    db_execute(db, "ATTACH %Q AS source; BEGIN", file);
    for (guint i = 0; i < statements->len; i++)
        DB_RUN(db, statements->pdata[i], INT(process->base), INT(index * IDS_PER_PROCESS));
    db_execute(db, "COMMIT; DETACH source");
}

int merge_selection(struct db *target, const struct selection *selection, GError **error)
{
    g_autoptr(GPtrArray) statements = copy_statements(target);
    g_autoptr(GPtrArray) runs = selection_runs(selection);
    if (!db_check(target, error))
        return -1;
    int count = 0;
    for (guint i = 0; i < runs->len; i++) {
        EACH (const struct process, process, ((const struct run *)runs->pdata[i])->processes) {
            copy_process(target, statements, process, count++);
            if (!db_check(target, error)) {
                g_prefix_error(error, "while copying %s: ", process->file);
                return -1;
            }
        }
    }
    return count;
}
