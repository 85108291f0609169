/* Tells Nsight's files from others, and says how to export a report. */
#include <unistd.h>

#include "tools/base/arrays.h"
#include "tools/base/errors.h"
#include "tools/base/files.h"
#include "tools/db/db.h"
#include "tools/import/nsys/nsys.h"

#define EXPORT_COMMAND "nsys export --type sqlite --output"
#define REPORTS_LISTED 8

static enum nsys_file judge_database(const char *path, GError **error)
{
    struct db *db = db_open_foreign(path);
    sqlite3_stmt *row = db_bind(
        db, "SELECT 1 FROM sqlite_master WHERE type = 'table' AND name = 'StringIds'", NULL, 0);
    const bool has_strings = db_number(db, row);
    if (db_close(db, NULL))
        return has_strings ? NSYS_EXPORT : NSYS_NOTHING;
    fail(error, "%s is a truncated or damaged SQLite file; copy it or export it again", path);
    return NSYS_DAMAGED;
}

enum nsys_file nsys_identify(const char *path, GError **error)
{
    char start[32] = {0};
    int fd = open_regular(path);
    ssize_t length = fd >= 0 ? pread(fd, start, sizeof start - 1, 0) : -1;
    if (fd >= 0)
        close(fd);
    if (length < 0)
        return NSYS_NOTHING;
    if (strcmp(start, "SQLite format 3") == 0)
        return judge_database(path, error);
    if (g_str_has_suffix(path, ".qdstrm")) {
        fail(error,
             "%s is a recording that Nsight Systems did not finish; make a report of it with its "
             "`QdstrmImporter -i`, and export that with `nsys export --type sqlite`",
             path);
        return NSYS_STREAM;
    }
    if (g_str_has_prefix(start, "NVIDIA Tegra Profiler Report") ||
        g_str_has_suffix(path, ".nsys-rep") || g_str_has_suffix(path, ".qdrep"))
        return NSYS_REPORT;
    if (length > 0 || !g_str_has_suffix(path, ".sqlite"))
        return NSYS_NOTHING;
    fail(error, "%s is empty; copy it or export it again", path);
    return NSYS_DAMAGED;
}

static const char *suffix_of(const char *report)
{
    return g_str_has_suffix(report, ".nsys-rep") ? ".nsys-rep"
           : g_str_has_suffix(report, ".qdrep")  ? ".qdrep"
                                                 : "";
}

char *nsys_export_path(const char *report)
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

char *nsys_export_command(const GPtrArray *reports)
{
    GString *command = g_string_new(reports->len == 1 ? EXPORT_COMMAND : "for f in");
    if (reports->len == 1) {
        g_autofree char *export = nsys_export_path(reports->pdata[0]);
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
