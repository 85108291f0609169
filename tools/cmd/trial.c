#include "tools/cmd/trial.h"

#include <errno.h>
#include <ftw.h>
#include <stdio.h>

#include "libtrace/format/settings.h"
#include "tools/base/arrays.h"
#include "tools/base/installed.h"
#include "tools/cmd/launch.h"
#include "tools/trace/clocks.h"

static int remove_entry(const char *path, const struct stat *info, int type, struct FTW *place)
{
    (void)info, (void)type, (void)place;
    return remove(path);
}

static void read_outcome(struct trial *trial, const char *directory)
{
    struct trace *trace = trace_open(directory, NULL);
    if (!trace)
        return;
    struct run *run = trace->runs->pdata[0];
    g_autoptr(GHashTable) hosts = g_hash_table_new(NULL, NULL);
    g_free(counts_read(run, trial->counts));
    clocks_align(run, NULL);
    EACH (const struct process, process, run->processes) {
        g_hash_table_add(hosts, (gpointer)process->host);
        if (trial->clock_error >= 0)
            trial->clock_error =
                process->clock.error < 0 ? -1 : MAX(trial->clock_error, process->clock.error);
    }
    trial->runs = (int)trace->runs->len;
    trial->processes = (int)run->processes->len;
    trial->hosts = (int)g_hash_table_size(hosts);
    trial->world_size = run_leader(run)->world_size;
    trace_close(trace);
}

/* The user's choices of what to record would make a working probe look broken. */
static char **environment_for(const struct trial *trial, const char *directory, GError **error)
{
    char **environment = trial->records_inside ? g_get_environ() : launch_environment(error);
    for (enum setting_id id = 0; environment && id < SETTING_COUNT; id++)
        if (id != SETTING_SPOOL_DIR && id != SETTING_CUDA_HOME)
            environment = g_environ_unsetenv(environment, settings[id].variable);
    if (environment && trial->is_memory_pass)
        environment = g_environ_setenv(environment, settings[SETTING_MEMORY].variable, "1", TRUE);
    return environment
               ? g_environ_setenv(environment, settings[SETTING_OUTPUT].variable, directory, TRUE)
               : NULL;
}

/* Launchers frame their complaints with rules. */
static char *first_complaint(const char *errors)
{
    g_auto(GStrv) lines = g_strsplit(errors ? errors : "", "\n", -1);
    for (char **line = lines; *line; line++)
        if ((*line)[strspn(*line, "-= ")])
            return g_strdup(*line);
    return NULL;
}

static char *launch(const struct trial *trial, const char *directory)
{
    g_autofree char *self = installed_file("warptrace");
    g_autofree char *solver = installed_file("warptrace-fdtd");
    const char *const mark = TRIAL_VARIABLE "=1"; /* a launcher may not pass variables on */
    const char *const record[] = {"env", mark, self, "record", "-o", directory, "--", NULL};
    const char *const solve[] = {solver,         "--size", trial->launcher ? "64" : "16",
                                 "--steps",      "2",      "--backend",
                                 trial->backend, NULL};
    const char *const *parts[] = {(const char *const *)trial->launcher,
                                  trial->records_inside ? record : NULL, solve};
    g_autoptr(GPtrArray) words = g_ptr_array_new();
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        for (const char *const *word = parts[i]; word && *word; word++)
            g_ptr_array_add(words, (gpointer)*word);
    g_ptr_array_add(words, NULL);

    g_autoptr(GError) error = NULL;
    g_autofree char *errors = NULL;
    g_auto(GStrv) environment = environment_for(trial, directory, &error);
    if (environment)
        g_spawn_sync(NULL, (char **)words->pdata, environment,
                     G_SPAWN_SEARCH_PATH | G_SPAWN_STDOUT_TO_DEV_NULL, NULL, NULL, NULL, &errors,
                     NULL, &error);
    return error ? g_strdup(error->message) : first_complaint(errors);
}

void trial_run(struct trial *trial)
{
    g_autofree char *parent = trial->launcher ? g_get_current_dir() : g_strdup(g_get_tmp_dir());
    g_autofree char *directory = g_build_filename(parent, "warptrace-doctor-XXXXXX", NULL);
    if (!g_mkdtemp(directory)) {
        trial->problem = g_strdup_printf("cannot write to %s: %s", parent, g_strerror(errno));
        return;
    }
    trial->problem = launch(trial, directory);
    read_outcome(trial, directory);
    nftw(directory, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}
