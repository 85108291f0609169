/* Measures our overhead and the machine's rates before a job starts, and keeps them in the user's
 * cache. libtrace/format/calibration_cache.h describes the files. The measuring is done by a
 * program of its own, which has ended before the job begins. */
#include "config.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "libtrace/format/calibration_cache.h"
#include "libtrace/format/libraries.h"
#include "tools/base/installed.h"
#include "tools/cmd/recording.h"

#define RETRY_S 3600                       /* after a failure, such as on a busy GPU */
#define RENEW_S 86400                      /* so that values from a busy hour do not stay */
#define LOCK_WAIT_US (45 * G_USEC_PER_SEC) /* longer than both runs of the program may take */
#define LOCK_POLL_US 20000

/* Returns the cache's folder, which the caller frees. NULL without a driver or a home. */
static char *find_folder(void)
{
    char path[PATH_MAX];
    void *driver = HAVE_CUPTI ? dlopen(CUDA_DRIVER_SONAME, RTLD_LAZY) : NULL;
    return driver && calibration_path(driver, "", path) ? g_strdup(path) : NULL;
}

static bool is_writable(const char *folder)
{
    return g_mkdir_with_parents(folder, 0700) == 0 && access(folder, W_OK) == 0;
}

/* Runs the program, and returns its values as texts by name. Anything on stderr is a failure,
 * because the recorder warns there when it switches a probe off. */
static GHashTable *run_program(int device, const char *what, char **environment, GError **error)
{
    g_autofree char *program = installed_library("warptrace/calibrate");
    const char *words[] = {program, interned("%d", device), what, NULL};
    g_autofree char *output = NULL;
    g_autofree char *errors = NULL;
    int status = 0;
    struct sigaction on_child; /* if our caller ignores SIGCHLD, there would be no status */
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &on_child);
    const bool has_run = g_spawn_sync(NULL, (char **)words, environment, G_SPAWN_DEFAULT, NULL,
                                      NULL, &output, &errors, &status, error);
    sigaction(SIGCHLD, &on_child, NULL);
    if (has_run && (status || *errors))
        fail(error, "%s", *errors ? g_strchomp(errors) : "the measurement did not finish");
    if (!has_run || status || *errors)
        return NULL;
    GHashTable *values = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_auto(GStrv) lines = g_strsplit(output, "\n", -1);
    for (char **line = lines; *line; line++) {
        const char *space = strchr(*line, ' ');
        if (space)
            g_hash_table_insert(values, g_strndup(*line, (gsize)(space - *line)),
                                g_strdup(space + 1));
    }
    return values;
}

static GHashTable *run_plainly(int device, const char *what, GError **error)
{
    g_auto(GStrv) environment = g_environ_unsetenv(g_get_environ(), "LD_PRELOAD");
    environment = g_environ_unsetenv(environment, "CUDA_INJECTION64_PATH");
    return run_program(device, what, environment, error);
}

static GHashTable *run_recorded(int device, GError **error)
{
    g_auto(GStrv) environment = launch_environment(error);
    g_autofree char *trace =
        environment ? g_dir_make_tmp("warptrace-calibration-XXXXXX", error) : NULL;
    if (!trace)
        return NULL;
    environment = launch_with_defaults(environment, trace);
    GHashTable *values = run_program(device, "costs", environment, error);
    launch_remove_trace(trace);
    return values;
}

/* NAN stands for a value that was not measured. It passes through all arithmetic. */
static double value_of(GHashTable *values, const char *name)
{
    const char *text = values ? g_hash_table_lookup(values, name) : NULL;
    return text ? g_ascii_strtod(text, NULL) : NAN;
}

static double at_least(double value, double least)
{
    return value < least ? least : value;
}

static double added(GHashTable *plain, GHashTable *recorded, const char *name)
{
    return at_least(value_of(recorded, name) - value_of(plain, name), 0);
}

static void add_line(GString *lines, const char *name, double value)
{
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    if (isfinite(value))
        g_string_append_printf(lines, "%s %s\n", name,
                               g_ascii_formatd(text, sizeof text, "%.4g", value));
}

/* A replay takes out the overhead of a call and that of its work's start. So a blocking copy and a
 * wait get only what those two leave of a whole round trip. */
static void add_host_values(GString *lines, GHashTable *plain, GHashTable *recorded)
{
    static const char *const names[] = {"launch_ns", "register_ns_per_byte",
                                        "host_alloc_ns_per_byte", "first_touch_ns_per_byte"};
    const double launch = added(plain, recorded, "launch_ns");
    const double work = added(plain, recorded, "queued_ns");
    const double round_trip = added(plain, recorded, "round_trip_ns");
    add_line(lines, "launch_overhead_ns", launch);
    add_line(lines, "work_overhead_ns", work);
    add_line(lines, "call_overhead_ns", added(plain, recorded, "call_ns"));
    add_line(lines, "sync_overhead_ns",
             at_least(round_trip - launch - work, added(plain, recorded, "sync_ns")));
    add_line(lines, "blocking_copy_overhead_ns",
             at_least(added(plain, recorded, "copy_ns") - work, launch));
    add_line(lines, "paging_overhead_share",
             added(plain, recorded, "paging_ns") / value_of(recorded, "paging_ns"));
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        add_line(lines, names[i], value_of(plain, names[i]));
}

static void add_gpu_values(GString *lines, GHashTable *plain)
{
    static const char *const names[] = {"pinned_upload_rate",   "pinned_download_rate",
                                        "pageable_upload_rate", "pageable_download_rate",
                                        "prefetch_rate",        "graph_node_ns"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        add_line(lines, names[i], value_of(plain, names[i]));
}

static bool store(const char *folder, const char *name, const char *text, GError **error)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return g_file_set_contents(path, text, -1, error);
}

/* If only the recorded run fails, the rates are kept. Returns the figures in words, or NULL. */
static const char *measure(const char *folder, int device, const char *what, GError **error)
{
    g_autoptr(GHashTable) plain = run_plainly(device, what, error);
    if (!plain)
        return NULL;
    const char *uuid = g_hash_table_lookup(plain, "uuid");
    g_autoptr(GHashTable) recorded = run_recorded(device, error);
    GError **store_error = recorded ? error : NULL;
    g_autoptr(GString) lines = g_string_new(NULL);
    add_host_values(lines, plain, recorded);
    if (recorded && !store(folder, CALIBRATION_HOST_FILE, lines->str, error))
        return NULL;
    add_gpu_values(lines, plain);
    if (!store(folder, uuid ? uuid : "unknown", lines->str, store_error) || !recorded)
        return NULL;
    return interned("recording adds %s to a launch of %s; pinned memory moves at %.1f GB/s",
                    words_ns(added(plain, recorded, "launch_ns")).text,
                    words_ns(value_of(plain, "launch_ns")).text,
                    value_of(plain, "pinned_upload_rate") / 1e9);
}

const char *calibration_renew(int device, GError **error)
{
    g_autofree char *folder = find_folder();
    if (folder && is_writable(folder))
        return measure(folder, device, "all", error);
    fail(error, "cannot write to %s; set XDG_CACHE_HOME", folder ? folder : "a cache directory");
    return NULL;
}

/* A *stamp* is a file that marks an attempt. It is empty if that failed. */
static bool is_due(const char *folder, const char *stamp)
{
    g_autofree char *path = g_build_filename(folder, stamp, NULL);
    struct stat file;
    return stat(path, &file) != 0 ||
           time(NULL) - file.st_mtime > (file.st_size ? RENEW_S : RETRY_S);
}

/* The lock is on the spool directory, which is local to the host. Without locks we go ahead. */
static bool wait_for_lock(int directory)
{
    const int64_t deadline = g_get_monotonic_time() + LOCK_WAIT_US;
    while (flock(directory, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        if (g_get_monotonic_time() > deadline)
            return false;
        g_usleep(LOCK_POLL_US);
    }
    return true;
}

/* The ranks of a launch share one stamp. So one rank of each host measures, while the others wait
 * for the lock. Any other job has a stamp for its choice of GPUs. */
void calibration_prepare(bool is_one_of_many)
{
    g_autofree char *folder = find_folder();
    const char *visible = is_one_of_many ? NULL : g_getenv("CUDA_VISIBLE_DEVICES");
    const char *stamp = visible ? interned("tried-%08x", g_str_hash(visible)) : "tried";
    if (!folder || !is_due(folder, stamp) || !is_writable(folder))
        return;
    const int lock = open(setting_text(SETTING_SPOOL_DIR), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (wait_for_lock(lock) && is_due(folder, stamp))
        store(folder, stamp, measure(folder, 0, "all-unless-exclusive", NULL) ? "measured\n" : "",
              NULL);
    if (lock >= 0)
        close(lock);
}
