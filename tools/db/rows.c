#include "tools/db/rows.h"

#include "tools/base/texts.h"
#include "tools/db/connection.h"
#include "tools/db/tables.h"

/* clang-format off */
const struct db_table db_tables[TABLE_COUNT] = {
#define TABLE(name) {#name, sizeof(struct name##_row) / 8, (const struct db_column[]){ \
    {"id", DB_TYPE_ID, NULL},
#define COLUMN(type, name) {#name, DB_TYPE_##type, NULL},
#define REFERENCE(name, table) {#name, DB_TYPE_REFERENCE, #table},
#define END }},
#include "tools/db/each_table.h"
};
/* clang-format on */

union __attribute__((may_alias)) cell {
    int64_t number;
    double real;
    const char *text;
    GBytes *blob;
};
_Static_assert(sizeof(union cell) == 8 && sizeof(void *) == 8, "a row is an array of cells");

#define BATCH_ROWS 64 /* the most that one step of a cursor's statement reads */

static bool keeps_null(enum column_type type)
{
    return type == DB_TYPE_OPTIONAL || type == DB_TYPE_DURATION;
}

/* For the columns that hold no integers, which the large tables do not have. */
__attribute__((cold)) static void read_cell(db_cursor *cursor, enum column_type type,
                                            sqlite3_value *value, union cell *cell)
{
    if (type == DB_TYPE_REAL) {
        cell->real = sqlite3_value_double(value);
    } else if (type == DB_TYPE_TEXT) {
        cell->text = db_valid_text((const char *)sqlite3_value_text(value));
    } else {
        const void *bytes = sqlite3_value_blob(value);
        g_clear_pointer(&cursor->blob, g_bytes_unref);
        cursor->blob = bytes ? g_bytes_new(bytes, (gsize)sqlite3_value_bytes(value)) : NULL;
        cell->blob = cursor->blob;
        cursor->capacity = cursor->count + 1; /* the cursor holds only one blob */
    }
}

/* A cursor's statement has read_row(columns...) as its condition. That adds a row to the batch, and
 * is true when the batch is full. This costs much less than fetching each column of each result. */
void rows_read_row(sqlite3_context *context, int count, sqlite3_value **values)
{
    db_cursor *cursor = ((const struct db *)sqlite3_user_data(context))->cursor;
    if (!cursor) /* a query of the user's has called it */
        return;
    const struct db_table *table = &db_tables[cursor->table];
    const struct db_column *columns = table->columns;
    union cell *row = (union cell *)cursor->batch + cursor->count * table->column_count;
    for (uint64_t left = cursor->columns; left && count-- > 0; left &= left - 1) {
        int at = __builtin_ctzll(left);
        const enum column_type type = columns[at].type;
        sqlite3_value *value = *values++;
        if (type >= DB_TYPE_REAL)
            read_cell(cursor, type, value, row + at);
        else if (keeps_null(type) && sqlite3_value_type(value) == SQLITE_NULL)
            row[at].number = DB_NULL;
        else
            row[at].number = sqlite3_value_int64(value);
    }
    sqlite3_result_int(context, ++cursor->count == cursor->capacity);
}

static bool read_batch(db_cursor *cursor)
{
    cursor->capacity = MIN(2 * cursor->capacity + 1, BATCH_ROWS); /* a loop may be left early */
    cursor->next = cursor->count = 0;
    cursor->db->cursor = cursor;
    cursor->is_done = cursor->is_done || !db_next(cursor->db, cursor->statement);
    cursor->db->cursor = NULL;
    return cursor->count && db_check(cursor->db, NULL);
}

static uint64_t all_columns(const struct db_table *table)
{
    return (UINT64_C(1) << table->column_count) - 1;
}

static char *column_list(const struct db_table *table, uint64_t columns)
{
    GString *list = g_string_new(NULL);
    for (; columns; columns &= columns - 1)
        g_string_append_printf(list, "%s\"%s\"", list->len ? ", " : "",
                               table->columns[__builtin_ctzll(columns)].name);
    return g_string_free(list, FALSE);
}

#define IN_RANGE "id BETWEEN ?1 AND ?2"

/* Its parameter is the third one of the statement. */
static char *condition_of(const struct db_table *table, const struct db_query *query)
{
    if (!query->where)
        return g_strdup("1");
    const struct db_column *column = &table->columns[__builtin_ctzll(query->where)];
    const char *relation = !query->differs ? "IS" : query->equals == DB_NULL ? "IS NOT" : "<>";
    return g_strdup_printf(keeps_null(column->type) ? "\"%s\" %s ?3" : "coalesce(\"%s\", 0) %s ?3",
                           column->name, relation);
}

static void bind_query(sqlite3_stmt *statement, const struct db_query *query)
{
    bool is_all = query->has_all_processes;
    sqlite3_bind_int64(statement, 1, is_all ? INT64_MIN : query->base);
    sqlite3_bind_int64(statement, 2, is_all ? INT64_MAX : query->base | (IDS_PER_PROCESS - 1));
    if (query->where && query->equals == DB_NULL)
        sqlite3_bind_null(statement, 3);
    else if (query->where)
        sqlite3_bind_int64(statement, 3, query->equals);
}

db_cursor db_cursor_open(struct db *db, enum table_id id, struct db_query query)
{
    const struct db_table *table = &db_tables[id];
    db_cursor cursor = {db, .table = id,
                        .columns = query.columns ? query.columns | 1 : all_columns(table),
                        .batch = g_new0(union cell, BATCH_ROWS * table->column_count)};
#ifdef __SANITIZE_ADDRESS__
    /* The tests run this build. There, the use of a column that was not read cannot pass for 0. */
    memset(cursor.batch, 0x5a, BATCH_ROWS * table->column_count * sizeof(union cell));
#endif
    g_autofree char *columns = column_list(table, cursor.columns);
    g_autofree char *condition = condition_of(table, &query);
    g_autofree char *order = column_list(table, query.order_by);
    const char *direction = query.is_reversed ? "DESC" : "ASC";
    /* SQLite may test conditions in any order, and before it sorts. CASE and LIMIT forbid that. */
    g_autofree char *read =
        query.where && !query.order_by
            ? g_strdup_printf("CASE WHEN %s THEN read_row(%s) END", condition, columns)
            : g_strdup_printf("read_row(%s)", columns);
    cursor.sql = query.order_by
                     ? interned("SELECT 1 FROM (SELECT %s FROM main.%s WHERE " IN_RANGE
                                " AND %s ORDER BY %s %s, "
                                "id %s LIMIT -1 OFFSET 0) WHERE %s",
                                columns, table->name, condition, order, direction, direction, read)
                     : interned("SELECT 1 FROM main.%s WHERE " IN_RANGE " AND %s ORDER BY id %s",
                                table->name, read, direction);
    cursor.statement = db_borrow_statement(db, cursor.sql);
    if (cursor.statement)
        bind_query(cursor.statement, &query);
    return cursor;
}

bool db_cursor_next(db_cursor *cursor, void *row)
{
    if (cursor->next == cursor->count && !read_batch(cursor))
        return false;
    size_t cells = db_tables[cursor->table].column_count;
    memcpy(row, (union cell *)cursor->batch + cursor->next++ * cells, cells * sizeof(union cell));
    return true;
}

void db_cursor_close(db_cursor *cursor)
{
    db_return_statement(cursor->db, cursor->sql, g_steal_pointer(&cursor->statement));
    g_clear_pointer(&cursor->blob, g_bytes_unref);
    g_clear_pointer(&cursor->batch, g_free);
}

int64_t db_count(struct db *db, enum table_id table, struct db_query query, int64_t limit)
{
    g_autofree char *condition = condition_of(&db_tables[table], &query);
    const char *rows =
        interned("main.%s WHERE " IN_RANGE " AND %s", db_tables[table].name, condition);
    const char *sql =
        limit < 0 ? interned("SELECT count(*) FROM %s", rows)
                  : interned("SELECT count(*) FROM (SELECT 1 FROM %s LIMIT %d)", rows, (int)limit);
    sqlite3_stmt *statement = db_bind(db, sql, NULL, 0);
    if (statement)
        bind_query(statement, &query);
    return db_number(db, statement);
}

/* The SQL of db_get and db_put is made once, since both run for single rows. */
static struct {
    const char *get, *put;
} statements[TABLE_COUNT];

static gpointer make_statements(gpointer unused)
{
    for (enum table_id id = 0; id < TABLE_COUNT; id++) {
        const struct db_table *table = &db_tables[id];
        g_autofree char *columns = column_list(table, all_columns(table));
        g_autoptr(GString) marks = g_string_new("?");
        for (size_t i = 1; i < table->column_count; i++)
            g_string_append(marks, ",?");
        statements[id].get =
            interned("SELECT read_row(%s) FROM main.%s WHERE id = ?", columns, table->name);
        statements[id].put =
            interned("REPLACE INTO main.%s (%s) VALUES (%s)", table->name, columns, marks->str);
    }
    return unused;
}

static GOnce statements_made = G_ONCE_INIT;

bool db_get(struct db *db, enum table_id id, int64_t row_id, void *row)
{
    const struct db_table *table = &db_tables[id];
    g_once(&statements_made, make_statements, NULL);
    db_cursor cursor = {db, .statement = DB_QUERY(db, statements[id].get, INT(row_id)), .table = id,
                        .columns = all_columns(table), .batch = row};
    for (size_t i = 0; i < table->column_count; i++)
        ((union cell *)row)[i].number = 0;
    bool exists = read_batch(&cursor);
    sqlite3_reset(cursor.statement);
    for (size_t i = 0; cursor.blob && i < table->column_count; i++)
        if (table->columns[i].type == DB_TYPE_BLOB)
            ((union cell *)row)[i].blob = NULL;
    g_clear_pointer(&cursor.blob, g_bytes_unref);
    return exists;
}

const char *db_string(struct db *db, int64_t id)
{
    struct string_row row;
    return id && DB_GET(db, string, id, &row) ? row.text : NULL;
}

static void bind_cell(sqlite3_stmt *statement, int at, enum column_type type,
                      const union cell *cell)
{
    bool hides_zero = type == DB_TYPE_ID || type == DB_TYPE_NONZERO || type == DB_TYPE_REFERENCE;
    if (type == DB_TYPE_REAL)
        sqlite3_bind_double(statement, at, cell->real);
    else if (type == DB_TYPE_TEXT)
        sqlite3_bind_text(statement, at, cell->text, -1, SQLITE_STATIC);
    else if (type == DB_TYPE_BLOB && cell->blob)
        sqlite3_bind_blob(statement, at, g_bytes_get_data(cell->blob, NULL),
                          (int)g_bytes_get_size(cell->blob), SQLITE_STATIC);
    else if (type == DB_TYPE_BLOB || cell->number == DB_NULL || (hides_zero && !cell->number))
        sqlite3_bind_null(statement, at);
    else
        sqlite3_bind_int64(statement, at, cell->number);
}

int64_t db_put(struct db *db, enum table_id id, const void *row)
{
    const struct db_table *table = &db_tables[id];
    g_once(&statements_made, make_statements, NULL);
    sqlite3_stmt *statement = db_bind(db, statements[id].put, NULL, 0);
    if (!statement)
        return 0;
    for (int i = 0; i < (int)table->column_count; i++)
        bind_cell(statement, i + 1,
                  i == 0 && id == TABLE_process ? DB_TYPE_INTEGER : table->columns[i].type,
                  (const union cell *)row + i);
    db_next(db, statement);
    return sqlite3_last_insert_rowid(db->handle);
}
