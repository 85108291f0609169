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

static void read_cell(db_cursor *cursor, enum column_type type, sqlite3_value *value,
                      union cell *cell)
{
    if (type < DB_TYPE_REAL) {
        cell->number = sqlite3_value_int64(value);
        if (!cell->number && (type == DB_TYPE_OPTIONAL || type == DB_TYPE_DURATION) &&
            sqlite3_value_type(value) == SQLITE_NULL)
            cell->number = DB_NULL;
    } else if (type == DB_TYPE_REAL) {
        cell->real = sqlite3_value_double(value);
    } else if (type == DB_TYPE_TEXT) {
        cell->text = db_valid_text((const char *)sqlite3_value_text(value));
    } else {
        const void *bytes = sqlite3_value_blob(value);
        g_clear_pointer(&cursor->blob, g_bytes_unref);
        cursor->blob = bytes ? g_bytes_new(bytes, (gsize)sqlite3_value_bytes(value)) : NULL;
        cell->blob = cursor->blob;
    }
}

/* A cursor selects read_row(columns...), which costs less than fetching each column of a result. */
void rows_read_row(sqlite3_context *context, int count, sqlite3_value **values)
{
    const struct db *db = sqlite3_user_data(context);
    db_cursor *cursor = db->cursor;
    if (!cursor) /* a query of the user's has called it */
        return;
    const struct db_column *columns = db_tables[cursor->table].columns;
    for (uint64_t left = cursor->columns; left && count-- > 0; left &= left - 1) {
        int at = __builtin_ctzll(left);
        read_cell(cursor, columns[at].type, *values++, (union cell *)db->row + at);
    }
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

/* The parameters are the first id, the last id and the value of `where`. */
static char *from_where(const struct db_table *table, const struct db_query *query)
{
    g_autofree char *where = column_list(table, query->where);
    enum column_type type = table->columns[query->where ? __builtin_ctzll(query->where) : 0].type;
    bool keeps_null = type == DB_TYPE_OPTIONAL || type == DB_TYPE_DURATION;
    GString *sql = g_string_new(NULL);
    g_string_printf(sql, "FROM main.%s WHERE id BETWEEN ?1 AND ?2", table->name);
    if (query->where)
        g_string_append_printf(sql, " AND coalesce(%s, %s) IS %s?3", where,
                               keeps_null ? "NULL" : "0", query->differs ? "NOT " : "");
    return g_string_free(sql, FALSE);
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
                        .columns = query.columns ? query.columns | 1 : all_columns(table)};
    g_autofree char *columns = column_list(table, cursor.columns);
    g_autofree char *from = from_where(table, &query);
    g_autofree char *order = column_list(table, query.order_by);
    const char *direction = query.is_reversed ? "DESC" : "ASC";
    cursor.sql = interned("SELECT read_row(%s) %s ORDER BY id %s", columns, from, direction);
    /* SQLite would call a function in the result before it sorts. */
    if (*order)
        cursor.sql = interned("SELECT read_row(%s) FROM (SELECT %s %s ORDER BY %s %s, id %s "
                              "LIMIT -1 OFFSET 0)",
                              columns, columns, from, order, direction, direction);
    cursor.statement = db_borrow_statement(db, cursor.sql);
    if (cursor.statement)
        bind_query(cursor.statement, &query);
    return cursor;
}

bool db_cursor_next(db_cursor *cursor, void *row)
{
    struct db *db = cursor->db;
    db->cursor = cursor;
    db->row = row;
    bool has_row = db_next(db, cursor->statement);
    db->cursor = NULL;
    return has_row;
}

void db_cursor_close(db_cursor *cursor)
{
    db_return_statement(cursor->db, cursor->sql, g_steal_pointer(&cursor->statement));
    g_clear_pointer(&cursor->blob, g_bytes_unref);
}

int64_t db_count(struct db *db, enum table_id table, struct db_query query, int64_t limit)
{
    g_autofree char *from = from_where(&db_tables[table], &query);
    const char *sql =
        limit < 0 ? interned("SELECT count(*) %s", from)
                  : interned("SELECT count(*) FROM (SELECT 1 %s LIMIT %d)", from, (int)limit);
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
                        .columns = all_columns(table)};
    for (size_t i = 0; i < table->column_count; i++)
        ((union cell *)row)[i].number = 0;
    bool exists = db_cursor_next(&cursor, row);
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
