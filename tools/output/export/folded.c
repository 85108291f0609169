/* Writes folded stacks. SQLite adds the rows up by stack, so only distinct lines are kept here. */
#include "tools/base/arrays.h"
#include "tools/base/progress.h"
#include "tools/db/schema.h"
#include "tools/import/symbols/demangle.h"
#include "tools/output/export/export.h"
#include "tools/trace/filter.h"

/* clang-format off */
#define OWN " WHERE " OF_PROCESS("x.id")
#define WORK(table, name, detail, joins) \
    "SELECT c.stack, " STRING("c.name") ", " name ", total(x.duration_ns) FROM " table " x " \
    "LEFT JOIN main.cuda_call c ON c.id = x.call " joins OWN " AND x.start_ns > 0 AND " \
    "x.duration_ns > 0 GROUP BY c.stack, c.name" detail

/* Each gives a stack, two frames on top of it that may be NULL, and nanoseconds. */
static const struct source {
    enum folded_part part;
    const char *root, *query;
} sources[] = {
    {FOLDED_GPU, "GPU",
     WORK("kernel", STRING("h.short_name"), ", h.short_name", "LEFT JOIN shape h ON h.id = x.shape")},
    {FOLDED_GPU, "GPU",
     WORK("copy", "'copy ' || " DIRECTION("direction"), ", direction", "")},
    {FOLDED_GPU, "GPU", WORK("memset", "'memset'", "", "")},
    {FOLDED_GPU, "GPU",
     "SELECT NULL, 'managed memory', CASE kind WHEN 0 THEN 'migration HtoD' WHEN 1 THEN "
     "'migration DtoH' ELSE 'migration DtoD' END, total(duration_ns) FROM managed_event x" OWN
     " AND kind < 3 AND duration_ns > 0 GROUP BY kind"},
    {FOLDED_HOST, "host",
     "SELECT stack, NULL, NULL, total(cpu_ns) FROM host_sample x" OWN " AND cpu_ns > 0 GROUP BY 1"},
    {FOLDED_MPI, "MPI",
     "SELECT stack, " STRING("x.name") ", NULL, total(max(0, coalesce(inside_ns, duration_ns, "
     "(SELECT end_ns FROM process WHERE id = ?1) - start_ns))) FROM mpi_call x" OWN
     " AND start_ns > 0 GROUP BY stack, name"},
};

#define EXTENTS \
    "INSERT INTO extent SELECT stack, min(id), max(id) FROM frame x" OWN \
    " AND typeof(stack) = 'integer' GROUP BY 1"
#define FRAMES \
    "SELECT " STRING("f.function") ", " STRING("f.module") ", " \
    "CASE WHEN f.file ISNULL THEN " STRING("f.source") " END " \
    "FROM stack s CROSS JOIN extent t ON t.stack = s.id " \
    "CROSS JOIN frame f ON f.id BETWEEN t.first AND t.last " \
    "WHERE s.id = ?1 AND (f.is_user OR ?2 AND f.id < coalesce(s.blamed_frame, t.last + 1)) " \
    "ORDER BY f.id DESC"
/* clang-format on */

/* Readers split at semicolons and line ends, and take numbers at the end for counts. */
static void append_frame(GString *line, const char *name)
{
    g_autofree char *valid = g_utf8_make_valid(name, -1);
    const char *last_space = strrchr(g_strstrip(valid), ' ');
    const bool ends_in_number =
        last_space && !last_space[1 + strspn(last_space + 1, G_CSET_DIGITS ".")];
    g_string_append(line, *valid ? ";" : ";(unnamed)");
    for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
        const gunichar character = g_utf8_get_char(at);
        const bool is_plain =
            g_unichar_isprint(character) && (character == ' ' || !g_unichar_isspace(character));
        g_string_append_unichar(line, character == ';' ? ':'
                                      : !is_plain || (at == last_space && ends_in_number)
                                          ? '_'
                                          : character);
    }
}

/* Outermost first. A sample keeps the libraries' frames above the user's, which say where its time
 * went; a call has its own name there. A call without a function has its description. */
static void append_stack(GString *line, struct db *db, int64_t stack, bool is_sample)
{
    sqlite3_stmt *row = DB_QUERY(db, FRAMES, INT(stack), INT(is_sample));
    while (db_next(db, row)) {
        const char *function = db_text(row, 0);
        g_autofree char *brief = function ? name_in_brief(function) : NULL;
        g_autofree char *module = db_is_null(row, 1) ? NULL : g_path_get_basename(db_text(row, 1));
        g_autofree char *nameless = module ? g_strdup_printf("[%s]", module) : NULL;
        const char *name = brief ? brief : nameless ? nameless : db_text(row, 2);
        if (name && !g_str_has_prefix(name, "libcudart_static_")) /* which are only hashes */
            append_frame(line, name);
    }
}

static void add_source(GHashTable *sums, struct db *db, const struct process *process,
                       const struct source *source)
{
    g_autoptr(GString) line = g_string_new(NULL);
    sqlite3_stmt *row = DB_QUERY(db, source->query, INT(process->base));
    while (db_next(db, row)) {
        g_string_assign(line, source->root);
        if (!db_is_null(row, 0))
            append_stack(line, db, db_int(row, 0), source->part == FOLDED_HOST);
        for (int column = 1; column <= 2; column++)
            if (!db_is_null(row, column))
                append_frame(line, (const char *)sqlite3_column_text(row, column));
        const int64_t sum = AS_NUMBER(g_hash_table_lookup(sums, line->str));
        const int64_t more = CLAMP(db_int(row, 3), 0, INT64_MAX - sum);
        if (more)
            g_hash_table_insert(sums, g_strdup(line->str), AS_POINTER(sum + more));
    }
}

static bool add_process(GHashTable *sums, const struct selection *selection,
                        const struct process *process, unsigned parts, GError **error)
{
    struct db *db = db_open(process->file);
    filter_rows(selection->filter, db, process);
    db_execute(db, "CREATE TEMP TABLE extent (stack INTEGER PRIMARY KEY, first, last)");
    DB_RUN(db, EXTENTS, INT(process->base));
    for (size_t i = 0; i < G_N_ELEMENTS(sources); i++)
        if (parts & sources[i].part)
            add_source(sums, db, process, &sources[i]);
    progress_add(1);
    return db_close(db, error);
}

bool export_folded(const struct selection *selection, unsigned parts, FILE *out, int64_t *lines,
                   GError **error)
{
    g_autoptr(GHashTable) sums = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    bool ok = true;
    progress_start("exporting processes", selection->timeline->processes->len);
    EACH (const struct process, process, selection->timeline->processes)
        ok = ok && add_process(sums, selection, process, parts, error);
    progress_stop();
    GList *stacks = g_list_sort(g_hash_table_get_keys(sums), (GCompareFunc)strcmp);
    for (const GList *stack = stacks; ok && stack; stack = stack->next)
        fprintf(out, "%s %" G_GINT64_FORMAT "\n", (const char *)stack->data,
                AS_NUMBER(g_hash_table_lookup(sums, stack->data)));
    g_list_free(stacks);
    *lines = g_hash_table_size(sums);
    return ok;
}
