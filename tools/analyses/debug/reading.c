/* The open database of one process, for the parts of the diagnosis. job.h declares this. */
#include "tools/analyses/debug/job.h"
#include "tools/base/texts.h"

struct reading reading_begin(const struct process *process)
{
    return (struct reading){db_open(process->file), process, NULL, g_hash_table_new(NULL, NULL)};
}

bool reading_end(struct reading *reading, GError **error)
{
    g_clear_pointer(&reading->sites, g_hash_table_destroy);
    g_hash_table_destroy(reading->texts);
    return db_close(reading->db, error);
}

const struct site *reading_site(struct reading *reading, int64_t stack)
{
    if (!reading->sites && stack)
        reading->sites = sites_read(reading->db, reading->process);
    return site_of(reading->sites, stack);
}

const char *reading_text(struct reading *reading, int64_t id)
{
    const char *text = g_hash_table_lookup(reading->texts, AS_POINTER(id));
    if (text)
        return text;
    for (sqlite3_stmt *row = DB_QUERY(reading->db, "SELECT text FROM string WHERE id = ?", INT(id));
         db_next(reading->db, row);)
        text = db_text(row, 0);
    text = text ? text : intern("(no name)");
    g_hash_table_insert(reading->texts, AS_POINTER(id), (gpointer)text);
    return text;
}

int64_t reading_number(struct reading *reading, const char *query, int64_t value)
{
    return db_number(reading->db,
                     DB_QUERY(reading->db, query, INT(reading->process->base), INT(value)));
}
