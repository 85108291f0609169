/* The import source for Nsight Systems. It converts SQLite exports, and says how to export the
 * reports that only nsys can read. */
#include <unistd.h>

#include "tools/base/errors.h"
#include "tools/base/files.h"
#include "tools/db/schema.h"
#include "tools/import/nsys/converter.h"

#define EXPORT_COMMAND "nsys export --type sqlite --output"
#define REPORTS_LISTED 8
#define MAGIC_BYTES 32

/* Returns the number of bytes read, or -1. `start` is then a text. */
static ssize_t read_start(const char *path, char start[MAGIC_BYTES])
{
    const int fd = open_regular(path);
    const ssize_t length = fd >= 0 ? pread(fd, start, MAGIC_BYTES - 1, 0) : -1;
    if (fd >= 0)
        close(fd);
    start[MAX(length, 0)] = '\0';
    return length;
}

static bool is_sqlite(const char *path)
{
    char start[MAGIC_BYTES];
    return read_start(path, start) > 0 && strcmp(start, "SQLite format 3") == 0;
}

static const char *suffix_of(const char *report)
{
    return g_str_has_suffix(report, ".nsys-rep") ? ".nsys-rep"
           : g_str_has_suffix(report, ".qdrep")  ? ".qdrep"
                                                 : "";
}

static char *export_path(const char *report)
{
    return g_strdup_printf("%.*s.sqlite", (int)(strlen(report) - strlen(suffix_of(report))),
                           report);
}

static void append_path(GString *command, const char *path)
{
    static const char plain[] = G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-+=/.,:@%";
    g_autofree char *quoted = path[strspn(path, plain)] ? g_shell_quote(path) : NULL;
    g_string_append_printf(command, " %s%s", *path == '-' ? "./" : "", quoted ? quoted : path);
}

/* The shell command that exports each report to a file beside it. The caller frees it. */
static char *export_command(const GPtrArray *reports)
{
    GString *command = g_string_new(reports->len == 1 ? EXPORT_COMMAND : "for f in");
    if (reports->len == 1) {
        g_autofree char *export = export_path(reports->pdata[0]);
        append_path(command, export);
        append_path(command, reports->pdata[0]);
        return g_string_free(command, FALSE);
    }
    g_autoptr(GHashTable) patterns = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    EACH_POINTER (const char, report, reports) {
        g_autofree char *folder = g_path_get_dirname(report);
        if (reports->len <= REPORTS_LISTED || !*suffix_of(report)) {
            append_path(command, report);
        } else if (g_hash_table_add(patterns, g_strconcat(folder, suffix_of(report), NULL))) {
            append_path(command, folder);
            g_string_append_printf(command, "/*%s", suffix_of(report));
        }
    }
    g_string_append(command, "; do " EXPORT_COMMAND " \"${f%.*}.sqlite\" \"$f\"; done");
    return g_string_free(command, FALSE);
}

/* A file of any name may be an export. A damaged one is an error if its name suggests an export or
 * a trace, since it would otherwise be missing from its job without a word. */
static bool identify(struct import_context *context, const char *path, GError **error)
{
    static const char unfinished[] =
        "is a recording that Nsight Systems did not finish; make a report of it with its "
        "`QdstrmImporter -i`, and export that with `nsys export --type sqlite`";
    char start[MAGIC_BYTES];
    const ssize_t length = read_start(path, start);
    const bool is_expected = source_is_expected(context, path);
    if (is_sqlite(path)) {
        struct db *db = db_open_foreign(path);
        const bool is_export = tables_has_table(db, "StringIds");
        if (!db_close(db, NULL) &&
            (is_expected ? schema_identify(path, NULL) == FILE_FOREIGN : !!strstr(path, ".sqlite")))
            fail(error, "%s is a truncated or damaged SQLite file; copy it or export it again",
                 path);
        return is_export;
    }
    if (length >= 0 && g_str_has_suffix(path, ".qdstrm") && is_expected)
        return fail(error, "%s %s", path, unfinished);
    if (length >= 0 && g_str_has_suffix(path, ".qdstrm")) {
        source_warn(context, "%s %s", path, unfinished);
        return false;
    }
    if (length == 0 && !is_expected && g_str_has_suffix(path, ".sqlite"))
        return fail(error, "%s is empty; copy it or export it again", path);
    return length >= 0 &&
           (*suffix_of(path) || g_str_has_prefix(start, "NVIDIA Tegra Profiler Report"));
}

static bool advise_exporting(struct import_context *context, const GPtrArray *reports,
                             GError **error)
{
    g_autofree char *command = export_command(reports);
    g_autofree char *first = export_path(reports->pdata[0]);
    if (reports->pdata[0] == context->root)
        return fail(error,
                    "%s is a report of Nsight Systems, which only nsys can read; convert it with "
                    "`%s`, and give %s as the trace",
                    context->root, command, first);
    g_autofree char *advice = g_strdup_printf(
        "%s holds %s of Nsight Systems, which only nsys can read; convert %s with `%s`",
        context->root, reports->len == 1 ? "a report" : "reports",
        reports->len == 1 ? "it" : "them", command);
    source_warn(context, "%s", advice);
    return context->databases->len || fail(error, "%s", advice);
}

static bool convert(struct import_context *context, const GPtrArray *paths, GError **error)
{
    g_autoptr(GPtrArray) exports = g_ptr_array_new();
    g_autoptr(GPtrArray) reports = g_ptr_array_new(); /* those without an export beside them */
    EACH_POINTER (char, path, paths) {
        g_autofree char *export = export_path(path);
        if (is_sqlite(path))
            g_ptr_array_add(exports, path);
        else if (path == context->root || access(export, F_OK) != 0)
            g_ptr_array_add(reports, path);
    }
    if ((exports->len && !convert_exports(context, exports, error)) ||
        (reports->len && !advise_exporting(context, reports, error)))
        return false;
    /* With no database, the last warning says that an export has no events. */
    return context->databases->len || !exports->len ||
           fail(error, "%s", (char *)context->warnings->pdata[context->warnings->len - 1]);
}

const struct source nsys_source = {"nsys", identify, convert, NULL};
