#include "tools/cmd/command.h"
#include "tools/db/merge.h"
#include "tools/errors.h"

/* A single process's file is queried as it is. Anything else is merged into a scratch database. */
static struct db *database_for(const struct selection *selection, GError **error)
{
    g_autoptr(GPtrArray) runs = selection_runs(selection);
    const struct run *first = runs->pdata[0];
    if (selection->trace->runs->len == 1 && first->processes->len == 1)
        return db_open(run_leader(first)->file);
    struct db *db = db_create(NULL);
    if (merge_selection(db, selection, error) < 0)
        g_clear_pointer(&db, db_abandon);
    return db;
}

static json_t *cell_of(sqlite3_stmt *row, int column)
{
    switch (sqlite3_column_type(row, column)) {
    case SQLITE_INTEGER:
        return json_integer(sqlite3_column_int64(row, column));
    case SQLITE_FLOAT:
        return cell_quotient(sqlite3_column_double(row, column), 1);
    case SQLITE_BLOB: {
        const unsigned char *bytes = sqlite3_column_blob(row, column);
        g_autoptr(GString) hex = g_string_new(NULL);
        for (int i = 0; i < sqlite3_column_bytes(row, column); i++)
            g_string_append_printf(hex, "%02x", bytes[i]);
        return json_string(hex->str);
    }
    default:
        return cell_text((const char *)sqlite3_column_text(row, column));
    }
}

/* A repeated name gets a number, or a JSON object would keep only one of the columns. */
static struct column *columns_of(sqlite3_stmt *query, enum format format)
{
    int count = sqlite3_column_count(query);
    struct column *columns = g_new(struct column, count);
    g_autoptr(GHashTable) taken = g_hash_table_new(NULL, NULL);
    for (int i = 0; i < count; i++) {
        g_autofree char *name = g_utf8_make_valid(sqlite3_column_name(query, i), -1);
        const char *key = g_intern_string(name);
        for (int repeat = 2; format == FORMAT_JSON && !g_hash_table_add(taken, (gpointer)key);) {
            g_autofree char *numbered = g_strdup_printf("%s:%d", name, repeat++);
            key = g_intern_string(numbered);
        }
        columns[i] = (struct column){key, key, UNIT_PLAIN};
    }
    return columns;
}

static bool print_rows(sqlite3_stmt *query, enum format format)
{
    int status = sqlite3_step(query);
    if (status != SQLITE_ROW && status != SQLITE_DONE)
        return false;
    struct column *columns = columns_of(query, format);
    struct results results = {format, {.columns = columns}, 0};
    results.table.column_count = (size_t)sqlite3_column_count(query);
    results_begin(&results);
    for (; status == SQLITE_ROW; status = sqlite3_step(query)) {
        json_t *row = json_array();
        for (int i = 0; i < (int)results.table.column_count; i++)
            json_array_append_new(row, cell_of(query, i));
        results_add(&results, row);
    }
    results_end(&results);
    g_free(columns);
    return status == SQLITE_DONE;
}

static bool has_statement(sqlite3 *handle, const char *text)
{
    sqlite3_stmt *statement = NULL;
    bool has = sqlite3_prepare_v2(handle, text, -1, &statement, NULL) != SQLITE_OK || statement;
    sqlite3_finalize(statement);
    return has;
}

static bool query(sqlite3 *handle, const char *text, enum format format, GError **error)
{
    sqlite3_stmt *statement = NULL;
    const char *rest = "";
    bool ok = sqlite3_prepare_v2(handle, text, -1, &statement, &rest) == SQLITE_OK;
    if (!ok)
        fail(error,
             "the query is wrong: %s; the query \"SELECT name FROM sqlite_master WHERE type = "
             "'view'\" lists the views",
             sqlite3_errmsg(handle));
    else if (!statement || has_statement(handle, rest))
        ok = fail(error, "give exactly one SQL statement");
    else if (!sqlite3_stmt_readonly(statement) || sqlite3_column_count(statement) == 0)
        ok = fail(error,
                  "a trace is only read; to change a copy, use `warptrace merge` and sqlite3");
    else if (!print_rows(statement, format))
        ok = fail(error, "the query failed: %s", sqlite3_errmsg(handle));
    sqlite3_finalize(statement);
    return ok;
}

static int run(const struct invocation *invocation, GError **error)
{
    struct selection selection;
    struct trace *trace = reading_open(invocation, &selection, error);
    if (!trace)
        return EXIT_USAGE;
    struct db *db = reading_remark(&selection, error) ? database_for(&selection, error) : NULL;
    bool ok = db && db_check(db, error) &&
              query(db_handle(db), invocation->operands[1], invocation->format, error);
    g_clear_pointer(&db, db_abandon);
    trace_close(trace);
    return ok ? EXIT_SUCCESS : EXIT_USAGE;
}

const struct command sql_command = {
    .name = "sql",
    .operands = "TRACE QUERY",
    .least_operands = 2,
    .most_operands = 2,
    .options = TAKES_FORMAT | TAKES_ANY_RUN,
    .summary = "any SQL query, over all processes of a run",
    .description = "Runs one SELECT over the latest run and its memory pass. The main views are "
                   "processes, kernels, transfers, cuda_calls, acc_events, nvtx_ranges, mpi_calls, "
                   "mpi_messages and accesses; docs/schema.md has them all.",
    .example = "warptrace sql run 'SELECT name, count(*) FROM kernels GROUP BY name'\n"
               "warptrace sql --format csv run 'SELECT * FROM mpi_messages WHERE rank = 0'",
    .run = run,
};
