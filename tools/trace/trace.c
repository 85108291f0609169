#include "tools/trace/trace.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tools/base/arrays.h"
#include "tools/base/errors.h"
#include "tools/base/files.h"
#include "tools/base/functions.h"
#include "tools/base/scratch_dir.h"
#include "tools/base/texts.h"
#include "tools/db/capabilities.h"
#include "tools/db/schema.h"
#include "tools/import/format1/format1.h"
#include "tools/import/nsys/nsys.h"
#include "tools/import/spool/import.h"
#include "tools/trace/runs.h"

struct search {
    struct trace *trace;
    GHashTable *directories; /* already visited, since links may form a loop */
    GHashTable *process_ids; /* already read, since a merged file may lie beside its sources */
    GArray *processes;
    unsigned converted;
    GPtrArray *databases, *spools, *others;
    GPtrArray *exports, *reports; /* of Nsight Systems; their paths are interned */
};

static bool list_files(struct search *search, const char *path, int depth, GError **error)
{
    struct stat info;
    if (stat(path, &info) != 0) /* a spool may have been imported since the directory was read */
        return depth > 0 || fail(error,
                                 "cannot open the trace %s: %s; `warptrace record -o %s -- "
                                 "PROGRAM` makes one",
                                 path, g_strerror(errno), path);
    if (!S_ISDIR(info.st_mode)) {
        if (g_str_has_suffix(path, SPOOL_SUFFIX) && S_ISREG(info.st_mode))
            g_ptr_array_add(search->spools, g_strdup(path));
        else if (depth == 0 || g_str_has_suffix(path, DB_SUFFIX))
            g_ptr_array_add(search->databases, g_strdup(path));
        else if (S_ISREG(info.st_mode))
            g_ptr_array_add(search->others, g_strdup(path));
        return true;
    }
    /* A stranger's link could bring in the reader's own traces, or the whole file system. */
    if (depth > 0 && !path_below(real_path(path), real_path(search->trace->path))) {
        g_ptr_array_add(
            search->trace->warnings,
            g_strdup_printf("%s is a link to a directory outside the trace and was passed over; "
                            "to read it, give it as the trace",
                            path));
        return true;
    }
    if (!g_hash_table_add(search->directories, g_strdup_printf("%ju:%ju", (uintmax_t)info.st_dev,
                                                               (uintmax_t)info.st_ino)))
        return true;
    if (depth > TRACE_MAX_DEPTH)
        return fail(error,
                    "%s is more than %d directories deep; name a directory nearer to the "
                    "trace",
                    path, TRACE_MAX_DEPTH);
    g_autoptr(GDir) directory = g_dir_open(path, 0, error);
    bool ok = directory != NULL;
    for (const char *name; ok && (name = g_dir_read_name(directory));) {
        g_autofree char *child = g_build_filename(path, name, NULL);
        ok = list_files(search, child, depth + 1, error);
    }
    return ok;
}

static const char *text_or_empty(const char *text)
{
    return text ? text : intern("");
}

static bool has_possible_times(const struct process *process)
{
    const int64_t times[] = {process->start, process->end, process->realtime_offset / 2,
                             process->clock.error};
    for (size_t i = 0; i < G_N_ELEMENTS(times); i++)
        if (times[i] < -TIME_MAX / 4 || times[i] > TIME_MAX)
            return false;
    return true;
}

static bool is_ranked_without_mpi(struct db *db, const struct process_row *row)
{
    return row->rank != DB_NULL && row->is_ranked_by_launcher &&
           !DB_ANY(db, function, row->id, .where = DB_COLUMN(function, domain),
                   .equals = DOMAIN_MPI);
}

static bool read_processes(struct search *search, const char *file, bool may_be_live,
                           GError **error)
{
    struct trace *trace = search->trace;
    if (schema_identify(file, NULL) == FILE_FORMAT_1) {
        if (!trace->scratch && !(trace->scratch = scratch_dir_new(error)))
            return false;
        const char *copy = interned("%s/format1-%u" DB_SUFFIX, trace->scratch, search->converted++);
        struct db *target = db_create(copy);
        format1_convert(file, target);
        if (!db_close(target, error))
            return false;
        file = copy;
    }
    struct db *db = db_open(file);
    DB_EACH (db, process, row, 0, .has_all_processes = true) {
        struct process process = {
            .file = intern(file),
            .base = row.id,
            .process_id = row.process_id,
            .pid = row.pid,
            .rank = (int)db_or(row.rank, -1),
            .world_size = (int)row.world_size,
            .host = text_or_empty(row.host),
            .boot_id = text_or_empty(row.boot_id),
            .command = text_or_empty(row.command),
            .build_id = text_or_empty(row.build_id),
            .arguments_hash = row.arguments_hash,
            .start = row.start_ns,
            .end = row.end_ns,
            .realtime_offset = row.realtime_offset_ns,
            .exited = row.exited,
            .dropped = row.dropped,
            .run = text_or_empty(row.run),
            .pass = g_strcmp0(row.pass, "memory") == 0 ? PASS_MEMORY : PASS_TIMELINE,
            .job = row.job,
            .is_partial = row.is_partial,
            .is_aligned = row.is_aligned,
            .clock.error = db_or(row.clock_error_ns, -1),
            .cores = row.cores,
            .lacks = ALL_CAPABILITIES & ~capabilities_read(db, row.id),
            .is_ranked_without_mpi = is_ranked_without_mpi(db, &row),
            .may_be_live = may_be_live,
        };
        if (!has_possible_times(&process))
            db_fail(db, "the times of a process in it are damaged");
        else if (g_hash_table_add(search->process_ids, AS_POINTER(process.process_id)))
            g_array_append_val(search->processes, process);
    }
    return db_close(db, error);
}

/* Keeps Nsight's files for later. */
static enum nsys_file sort_out(struct search *search, const char *file, GError **error)
{
    enum nsys_file kind = nsys_identify(file, error);
    if (kind == NSYS_EXPORT || kind == NSYS_REPORT)
        g_ptr_array_add(kind == NSYS_EXPORT ? search->exports : search->reports,
                        (gpointer)intern(file));
    return kind;
}

/* A file of any name may be an export. A damaged one would silently be missing from its job. */
static bool read_other(struct search *search, const char *file, GError **error)
{
    g_autoptr(GError) problem = NULL;
    enum nsys_file kind = sort_out(search, file, &problem);
    if (kind == NSYS_STREAM)
        g_ptr_array_add(search->trace->warnings, g_strdup(problem->message));
    return kind != NSYS_DAMAGED || !strstr(file, ".sqlite") || fail(error, "%s", problem->message);
}

static bool read_database(struct search *search, const char *file, GError **error)
{
    g_autoptr(GError) problem = NULL;
    enum file_kind kind = schema_identify(file, &problem);
    if (kind == FILE_TRACE || kind == FILE_FORMAT_1)
        return read_processes(search, file, false, error);
    g_autoptr(GError) reason = NULL;
    enum nsys_file other = sort_out(search, file, &reason);
    if (other == NSYS_EXPORT || other == NSYS_REPORT)
        return true;
    if (reason && (kind == FILE_FOREIGN || other == NSYS_STREAM))
        return fail(error, "%s", reason->message);
    if (kind == FILE_UNUSABLE || strcmp(file, search->trace->path) == 0)
        return fail(error, "%s", problem->message);
    g_ptr_array_add(search->trace->warnings,
                    g_strdup_printf("%s is not a warptrace trace and was passed over", file));
    return true;
}

/* A spool is imported in place if it is due and the trace is writable. Otherwise it is only read,
 * into a scratch file. */
static bool read_spool(struct search *search, const char *spool, GError **error)
{
    struct trace *trace = search->trace;
    g_autofree char *database = import_database_path(spool);
    enum spool_state state = import_spool_state(spool);
    import_if_due(spool);
    if (access(spool, F_OK) != 0)
        return read_database(search, database, error);

    if (!trace->scratch && !(trace->scratch = scratch_dir_new(error)))
        return false;
    g_autofree char *copy =
        g_strdup_printf("%s/%u" DB_SUFFIX, trace->scratch, g_hash_table_size(search->process_ids));
    g_autoptr(GError) lack = NULL;
    if (!import_is_whole(spool, &lack))
        g_ptr_array_add(trace->warnings,
                        g_strdup_printf("a process's newest events are missing: %s; any warptrace "
                                        "command that the trace's owner runs on it adds them",
                                        lack->message));
    g_autoptr(GError) problem = NULL;
    if (import_spool(spool, copy, &problem))
        return read_processes(search, copy, state == SPOOL_MAY_GROW, error);
    if (access(database, F_OK) == 0) /* its process has just ended and imported it */
        return read_database(search, database, error);
    if (state != SPOOL_UNREADABLE || strcmp(spool, trace->path) == 0)
        return fail(error, "%s", problem->message);
    g_ptr_array_add(trace->warnings, g_strdup_printf("a process is missing: %s", problem->message));
    return true;
}

static bool read_exports(struct search *search, GError **error)
{
    struct trace *trace = search->trace;
    g_autoptr(GPtrArray) databases = g_ptr_array_new_with_free_func(g_free);
    if (!trace->scratch && !(trace->scratch = scratch_dir_new(error)))
        return false;
    bool ok = nsys_convert(search->exports, trace->scratch, databases, trace->warnings, error);
    EACH_POINTER (const char, database, databases)
        ok = ok && read_processes(search, database, false, error);
    return ok;
}

/* Of reports that have no export beside them. */
static bool advise_exporting(struct search *search, GError **error)
{
    g_autoptr(GPtrArray) left = g_ptr_array_new();
    g_autofree char *first = nsys_export_path(search->reports->pdata[0]);
    const char *path = search->trace->path;
    const bool is_named = search->reports->pdata[0] == path;
    EACH_POINTER (char, report, search->reports) {
        g_autofree char *export = nsys_export_path(report);
        if (is_named || access(export, F_OK) != 0)
            g_ptr_array_add(left, report);
    }
    if (!left->len)
        return true;
    g_autofree char *command = nsys_export_command(left);
    if (is_named)
        return fail(error,
                    "%s is a report of Nsight Systems, which only nsys can read; convert it with "
                    "`%s`, and give %s as the trace",
                    path, command, first);
    g_autofree char *advice = g_strdup_printf(
        "%s holds %s of Nsight Systems, which only nsys can read; convert %s with `%s`", path,
        left->len == 1 ? "a report" : "reports", left->len == 1 ? "it" : "them", command);
    if (!search->processes->len)
        return fail(error, "%s", advice);
    g_ptr_array_add(search->trace->warnings, g_steal_pointer(&advice));
    return true;
}

static int by_text(gconstpointer a, gconstpointer b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static bool read_all(struct search *search, const char *root, GError **error)
{
    struct trace *trace = search->trace;
    bool ok = list_files(search, root, 0, error);
    g_ptr_array_sort(search->databases, by_text);
    g_ptr_array_sort(search->spools, by_text);
    g_ptr_array_sort(search->others, by_text);
    for (guint i = 0; ok && i < search->databases->len; i++)
        ok = read_database(search, search->databases->pdata[i], error);
    for (guint i = 0; ok && i < search->spools->len; i++)
        ok = read_spool(search, search->spools->pdata[i], error);
    for (guint i = 0; ok && i < search->others->len; i++)
        ok = read_other(search, search->others->pdata[i], error);
    ok = ok && (!search->exports->len || read_exports(search, error)) &&
         (!search->reports->len || advise_exporting(search, error));
    if (ok && search->processes->len == 0 && search->exports->len)
        return fail(error, "%s", (char *)trace->warnings->pdata[trace->warnings->len - 1]);
    if (ok && search->processes->len == 0)
        return fail(error,
                    "%s holds no recording%s%s; `warptrace record -o %s -- PROGRAM` makes one",
                    trace->path, trace->warnings->len ? ": " : "",
                    trace->warnings->len ? (char *)trace->warnings->pdata[0] : "", trace->path);
    return ok;
}

struct trace *trace_open(const char *path, GError **error)
{
    struct trace *trace = g_new(struct trace, 1);
    *trace = (struct trace){intern(path), NULL, g_ptr_array_new_with_free_func(g_free), NULL};
    struct search search = {.trace = trace,
                            .directories =
                                g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                            .process_ids = g_hash_table_new(NULL, NULL),
                            .processes = ARRAY_OF(struct process),
                            .databases = g_ptr_array_new_with_free_func(g_free),
                            .spools = g_ptr_array_new_with_free_func(g_free),
                            .others = g_ptr_array_new_with_free_func(g_free),
                            .exports = g_ptr_array_new(),
                            .reports = g_ptr_array_new()};
    bool ok = read_all(&search, path, error);
    trace->runs = runs_of(search.processes);
    if (!ok)
        g_clear_pointer(&trace, trace_close);
    g_hash_table_destroy(search.directories);
    g_hash_table_destroy(search.process_ids);
    g_array_unref(search.processes);
    g_ptr_array_unref(search.databases);
    g_ptr_array_unref(search.spools);
    g_ptr_array_unref(search.others);
    g_ptr_array_unref(search.exports);
    g_ptr_array_unref(search.reports);
    return trace;
}

void trace_close(struct trace *trace)
{
    scratch_dir_remove(trace->scratch);
    g_ptr_array_unref(trace->runs);
    g_ptr_array_unref(trace->warnings);
    g_free(trace);
}
