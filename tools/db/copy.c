#include "tools/db/copy.h"

#include "tools/base/texts.h"
#include "tools/db/schema.h"
#include "tools/db/tables.h"

/* It shifts every id from the range ?1 into the range ?2. */
static const char *copy_statement(const struct db_table *table)
{
    g_autoptr(GString) values = g_string_new(NULL);
    for (size_t i = 0; i < table->column_count; i++) {
        const char *name = table->columns[i].name;
        enum column_type type = table->columns[i].type;
        g_string_append(values, i ? ", " : "");
        if (type == DB_TYPE_ID || type == DB_TYPE_REFERENCE)
            g_string_append_printf(values, "\"%s\" - ?1 + ?2", name);
        else if (type == DB_TYPE_TIME)
            g_string_append_printf(values, "moved(\"%s\")", name);
        else if (type == DB_TYPE_DURATION)
            g_string_append_printf(values, "moved(start_ns + \"%s\") - moved(start_ns)", name);
        else
            g_string_append_printf(values, "\"%s\"", name);
    }
    return interned("INSERT INTO main.%s SELECT %s FROM source.%s WHERE id BETWEEN ?1 AND ?1 + ?3",
                    table->name, values->str, table->name);
}

static void moved(sqlite3_context *context, int count, sqlite3_value **time)
{
    const struct process_copy *copy = sqlite3_user_data(context);
    (void)count;
    if (sqlite3_value_type(*time) == SQLITE_INTEGER)
        sqlite3_result_int64(context, copy->move_time(copy->clock, sqlite3_value_int64(*time)));
}

void db_copy_process(struct db *target, const struct process_copy *copy)
{
    if (!db_check(target, NULL))
        return;
    sqlite3_create_function(db_handle(target), "moved", 1, SQLITE_UTF8, (void *)copy, moved, NULL,
                            NULL);
    db_attach(target, copy->file);
    schema_verify(target, "source", schema_tables());
    db_execute(target, "BEGIN");
    for (enum table_id table = 0; table < TABLE_COUNT; table++)
        DB_RUN(target, copy_statement(&db_tables[table]), INT(copy->base), INT(copy->new_base),
               INT(IDS_PER_PROCESS - 1));
    db_execute(target, "COMMIT");
    db_detach(target);
}
