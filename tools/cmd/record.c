#include "config.h"

#include <errno.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "libtrace/format/launcher.h"
#include "libtrace/format/recording_options.h"
#include "tools/cmd/recording.h"
#include "tools/db/schema.h"
#include "tools/import/spool/import.h"
#include "tools/import/spool/tails.h"

#define RUNS_SEARCHED_MAX 8

struct recording {
    const char *output;
    char run[RUN_NAME_MAX + 1];
    const char *directory; /* of the run */
    enum pass pass;
    bool times_cuda;
    struct child child;
    char **command;
    int64_t start; /* nanoseconds since 1970 */
};

/* Checks the settings before the program starts, so that a mistake does not waste a long job. */
static bool prepare(struct recording *recording, GError **error)
{
    const char *name = setting_text(SETTING_RUN);
    recording->output = setting_text(SETTING_OUTPUT);
    recording->pass = pass_from_settings();
    if (name && !run_name_is_valid(name))
        return fail(error, "a run's name must be " RUN_NAME_RULE ", not '%s'", name);
    struct recording_options choices;
    char problem[SETTING_PROBLEM_MAX];
    if (!recording_options_read(&choices, problem))
        return fail(error, "%s", problem);
    recording->times_cuda =
        pass_is_timed(recording->pass) && !(choices.probes_off >> PROBE_CUDA & 1);
    if (name)
        g_strlcpy(recording->run, name, sizeof recording->run);
    else
        run_name_choose(recording->run);
    if (recording->pass == PASS_MEMORY && !HAVE_SANITIZER)
        return fail(error, "this warptrace was built without %s",
                    HAVE_CUDA ? "the Compute Sanitizer API, which --memory needs; `./bootstrap "
                                "deps` fetches it, then build again"
                              : "CUDA, which --memory needs; build it again with a CUDA toolkit");
    if (g_mkdir_with_parents(recording->output, 0777) != 0 || access(recording->output, W_OK) != 0)
        return fail(error, "cannot write to the trace directory %s: %s; choose another with -o",
                    recording->output, g_strerror(errno));
    g_autoptr(GArray) warnings = warnings_new();
    if (launcher_rank() <= 0)
        launch_check_variables(warnings);
    terminal_warnings(warnings);
    return true;
}

/* Quotes a path so that it can be pasted into a shell as an operand. To be freed. */
static char *path_for_shell(const char *path)
{
    g_autofree char *operand = g_strconcat(*path == '-' ? "./" : "", path, NULL);
    bool is_plain = !strpbrk(operand, " \t\n'\"$&;()<>|*?\\`#~![{");
    return is_plain ? g_steal_pointer(&operand) : g_shell_quote(operand);
}

static void suggest_next(const struct recording *recording, bool lacks_memory_pass)
{
    if (g_getenv(SELF_TEST_VARIABLE))
        return;
    g_autofree char *trace = path_for_shell(recording->output);
    terminal_remark("next: warptrace %s %s", recording->child.status ? "debug" : "report", trace);
    if (lacks_memory_pass && HAVE_SANITIZER)
        terminal_remark("to measure coalescing too, record the same command with --memory");
}

static void explain_empty(const struct recording *recording)
{
    terminal_remark("%s: %s",
                    pass_is_timed(recording->pass) ? "nothing was recorded"
                                                   : "no kernel was measured",
                    empty_reason(recording->command));
}

/* Returns false if the run holds no event. */
static bool sum_up_run(const struct recording *recording, const struct trace *trace,
                       struct run *run, bool *has_kernels)
{
    struct selection selection = {.trace = trace};
    selection.runs[run->pass] = run;
    g_autoptr(GArray) warnings = warnings_new();
    selection_warnings(&selection, warnings, NULL);
    terminal_warnings(warnings);
    int64_t counts[COUNT_KINDS];
    const char *events = counts_read(run, counts);
    if (events && !g_getenv(SELF_TEST_VARIABLE))
        terminal_remark("recorded %s into %s: %s",
                        words_of(run->processes->len, "process", "processes").text,
                        recording->output, events);
    *has_kernels |= counts[COUNT_KERNELS] > 0;
    return events;
}

/* A trace with many runs is not searched, because that would delay the job only for a hint. */
static bool has_memory_pass(const struct recording *recording)
{
    g_autoptr(GDir) directory = g_dir_open(recording->output, 0, NULL);
    int runs = 0;
    while (directory && runs <= RUNS_SEARCHED_MAX && g_dir_read_name(directory))
        runs++;
    struct trace *trace =
        runs > 1 && runs <= RUNS_SEARCHED_MAX ? trace_open(recording->output, NULL) : NULL;
    struct selection selection;
    bool has_one = trace && selection_make(&selection, trace, recording->run, false, NULL) &&
                   selection.runs[PASS_MEMORY];
    g_clear_pointer(&trace, trace_close);
    return has_one;
}

/* Opening the run also collects the spools of processes that were killed. */
static void sum_up(const struct recording *recording)
{
    const char *directory = recording->directory;
    g_autoptr(GError) error = NULL;
    struct trace *trace = trace_open(directory, &error);
    if (!trace) {
        if (rmdir(directory) == 0)
            terminal_remark("nothing was recorded: no process could write to %s; choose another "
                            "directory with -o",
                            recording->output);
        else if (g_file_test(directory, G_FILE_TEST_EXISTS))
            terminal_remark("%s", error->message);
        else
            explain_empty(recording);
        return;
    }
    bool has_events = false;
    bool has_kernels = false;
    EACH_POINTER (struct run, run, trace->runs)
        if (run->pass == recording->pass && run->end >= recording->start &&
            trace_load_run(trace, run, NULL))
            has_events |= sum_up_run(recording, trace, run, &has_kernels);
    if (has_events)
        suggest_next(recording, has_kernels && !has_memory_pass(recording));
    else
        explain_empty(recording);
    trace_close(trace);
}

static bool is_empty(const char *database)
{
    struct trace *trace = trace_open(database, NULL);
    int64_t counts[COUNT_KINDS];
    const bool has_no_events = trace && !counts_read(trace->runs->pdata[0], counts);
    g_clear_pointer(&trace, trace_close);
    return has_no_events;
}

static bool is_one_of_many(void)
{
    return launcher_job_key() && launcher_rank() >= 0;
}

/* Lists the run's files with that suffix: those of the child, or those of all processes. */
static GPtrArray *files_of(const struct recording *recording, bool only_child, const char *suffix)
{
    const char *pattern = only_child ? interned("*-%d-*%s", (int)recording->child.pid, suffix)
                                     : interned("*%s", suffix);
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GDir) files = g_dir_open(recording->directory, 0, NULL);
    for (const char *name; files && (name = g_dir_read_name(files));)
        if (g_pattern_match_simple(pattern, name))
            g_ptr_array_add(paths, g_build_filename(recording->directory, name, NULL));
    return paths;
}

/* The other ranks may still be running, so rank 0 judges the recording by its own process. */
static void sum_up_first_rank(const struct recording *recording)
{
    g_autoptr(GPtrArray) databases = files_of(recording, true, DB_SUFFIX);
    bool has_nothing = !g_file_test(recording->directory, G_FILE_TEST_IS_DIR);
    EACH_POINTER (const char, database, databases)
        has_nothing |= is_empty(database);
    if (has_nothing) {
        explain_empty(recording);
    } else if (!g_getenv(SELF_TEST_VARIABLE)) {
        terminal_remark("each %srank recorded itself into %s, as run %s",
                        setting_text(SETTING_RANKS) ? "chosen " : "", recording->output,
                        recording->run);
        suggest_next(recording, false);
    }
}

static void follow_up(void *data)
{
    const struct recording *recording = data;
    const struct child *child = &recording->child;
    g_autoptr(GPtrArray) spools = files_of(recording, true, SPOOL_SUFFIX);
    EACH_POINTER (const char, spool, spools) {
        if (WIFSIGNALED(child->status)) /* a process cannot record its own SIGKILL */
            import_note_death(spool, child->pid, WTERMSIG(child->status));
        if (is_one_of_many())
            import_if_due(spool);
    }
    if (!is_one_of_many())
        sum_up(recording);
    else if (launcher_rank() == 0)
        sum_up_first_rank(recording);
}

static void clear_up_failure(const struct recording *recording)
{
    g_autoptr(GPtrArray) spools = files_of(recording, is_one_of_many(), SPOOL_SUFFIX);
    EACH_POINTER (const char, spool, spools)
        spool_remove_temporary_databases(spool);
    terminal_remark("the import was cut short; nothing is lost, and any warptrace command on %s "
                    "will finish it",
                    recording->output);
}

static bool run(struct invocation *invocation, GError **error)
{
    struct recording recording = {.command = invocation->operands,
                                  .start = 1000 * g_get_real_time()};
    g_auto(GStrv) environment = launch_environment(error);
    if (!environment || !prepare(&recording, error))
        return false;
    g_autofree char *output = absolute_path(recording.output, NULL);
    environment = g_environ_setenv(environment, settings[SETTING_OUTPUT].variable, output, TRUE);
    environment = g_environ_setenv(environment, INHERITED_RUN_VARIABLE, recording.run, TRUE);

    tails_collect(setting_text(SETTING_SPOOL_DIR));
    if (recording.times_cuda)
        calibration_prepare(is_one_of_many());
    recording.child = child_run(invocation->operands, environment);
    signal(SIGPIPE, SIG_IGN); /* a closed stderr must not change the exit status */
    g_autofree char *directory = g_build_filename(output, recording.run, NULL);
    recording.directory = directory;
    if (recording.child.exec_error)
        terminal_remark("cannot run %s: %s", invocation->operands[0],
                        g_strerror(recording.child.exec_error));
    else if (!child_call(follow_up, &recording))
        clear_up_failure(&recording);
    invocation->status = child_pass_on(&recording.child);
    return true;
}

const struct command record_command = {
    .name = "record",
    .operands = "-- PROGRAM [ARGUMENT]...",
    .min_operands = 1,
    .max_operands = G_MAXINT,
    .runs_program = true,
    .options = TAKES_SETTINGS,
    .summary = "run a program and record it",
    .description =
        "Runs a program with libwarptrace.so preloaded, and exits with its status. Each "
        "launch adds a run to the trace. For coalescing, record the same command a second "
        "time with --memory. On several hosts, put `warptrace record` after the launcher.",
    .example = "warptrace record -o run -- mpirun -np 4 ./app\n"
               "warptrace record --memory -o run -- mpirun -np 4 ./app\n"
               "srun warptrace record -o run -- ./app\n"
               "srun warptrace record -o run --range step --instances 100-110 -- ./app",
    .completions = (const struct completion[]){{"probes", .words = OPTIONAL_PROBE_NAMES}, {0}},
    .run = run,
};
