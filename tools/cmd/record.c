#include "config.h"

#include <errno.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "libtrace/format/choices.h"
#include "libtrace/format/launcher.h"
#include "libtrace/format/settings.h"
#include "tools/base/arrays.h"
#include "tools/base/errors.h"
#include "tools/base/texts.h"
#include "tools/base/units.h"
#include "tools/cmd/child.h"
#include "tools/cmd/command.h"
#include "tools/cmd/counts.h"
#include "tools/cmd/empty.h"
#include "tools/cmd/launch.h"
#include "tools/db/schema.h"
#include "tools/import/spool/import.h"
#include "tools/import/spool/tails.h"
#include "tools/output/terminal.h"

#define RUNS_SEARCHED_MAX 8

struct recording {
    const char *output;
    char run[RUN_NAME_MAX + 1];
    const char *directory; /* of the run */
    bool is_memory_pass;
    struct child child;
    char **command;
    int64_t start; /* nanoseconds since 1970 */
};

/* What is wrong is said now, not after a job of hours. */
static bool prepare(struct recording *recording, GError **error)
{
    const char *name = setting_text(SETTING_RUN);
    recording->output = setting_text(SETTING_OUTPUT);
    recording->is_memory_pass = setting_is_on(SETTING_MEMORY);
    if (name && !run_name_is_valid(name))
        return fail(error, "a run's name must be " RUN_NAME_RULE ", not '%s'", name);
    struct choices choices;
    char problem[CHOICE_PROBLEM_MAX];
    if (!choices_read(&choices, problem))
        return fail(error, "%s", problem);
    if (name)
        g_strlcpy(recording->run, name, sizeof recording->run);
    else
        run_name_choose(recording->run);
    if (recording->is_memory_pass && !HAVE_SANITIZER)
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

/* As an operand that can be pasted into a shell. To be freed. */
static char *path_for_shell(const char *path)
{
    g_autofree char *operand = g_strconcat(*path == '-' ? "./" : "", path, NULL);
    bool is_plain = !strpbrk(operand, " \t\n'\"$&;()<>|*?\\`#~![{");
    return is_plain ? g_steal_pointer(&operand) : g_shell_quote(operand);
}

static void suggest_next(const struct recording *recording, bool lacks_memory_pass)
{
    if (g_getenv(TRIAL_VARIABLE))
        return;
    g_autofree char *trace = path_for_shell(recording->output);
    terminal_remark("next: warptrace %s %s", recording->child.status ? "debug" : "report", trace);
    if (lacks_memory_pass && HAVE_SANITIZER)
        terminal_remark("to measure coalescing too, record the same command with --memory");
}

static void explain_empty(const struct recording *recording)
{
    g_autofree char *reason = empty_reason(recording->command);
    terminal_remark("%s: %s",
                    recording->is_memory_pass ? "no kernel was measured" : "nothing was recorded",
                    reason);
}

/* False if it holds no event. */
static bool sum_up_run(const struct recording *recording, const struct trace *trace,
                       struct run *run, bool *has_kernels)
{
    struct selection selection = {.trace = trace};
    *(recording->is_memory_pass ? &selection.memory : &selection.timeline) = run;
    g_autoptr(GArray) warnings = warnings_new();
    selection_warnings(&selection, warnings, NULL);
    terminal_warnings(warnings);
    int64_t counts[COUNT_KINDS];
    g_autofree char *events = counts_read(run, counts);
    if (*events && !g_getenv(TRIAL_VARIABLE))
        terminal_remark("recorded %s into %s: %s",
                        words_of(run->processes->len, "process", "processes").text,
                        recording->output, events);
    *has_kernels |= counts[COUNT_KERNELS] > 0;
    return *events;
}

/* Reading a trace with many runs would hold the job up, for the sake of a hint. */
static bool has_memory_pass(const struct recording *recording)
{
    g_autoptr(GDir) directory = g_dir_open(recording->output, 0, NULL);
    int runs = 0;
    while (directory && runs <= RUNS_SEARCHED_MAX && g_dir_read_name(directory))
        runs++;
    struct trace *trace =
        runs > 1 && runs <= RUNS_SEARCHED_MAX ? trace_open(recording->output, NULL) : NULL;
    struct selection selection;
    bool has_one =
        trace && selection_make(&selection, trace, recording->run, false, NULL) && selection.memory;
    g_clear_pointer(&trace, trace_close);
    return has_one;
}

/* Opening the run also collects the spools of processes that were killed. */
static void sum_up(const struct recording *recording, const char *directory)
{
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
        if ((run->pass == PASS_MEMORY) == recording->is_memory_pass && run->end >= recording->start)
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
    g_autofree char *events = trace ? counts_read(trace->runs->pdata[0], counts) : NULL;
    g_clear_pointer(&trace, trace_close);
    return events && !*events;
}

/* One of many ranks, which may still be running: it looks after its own process alone. */
static void sum_up_rank(const struct recording *recording, const char *directory, pid_t pid)
{
    g_autofree char *mark = g_strdup_printf("-%d-", (int)pid);
    g_autoptr(GDir) files = g_dir_open(directory, 0, NULL);
    bool has_nothing = !files;
    for (const char *name; files && (name = g_dir_read_name(files));) {
        g_autofree char *file = g_build_filename(directory, name, NULL);
        if (!strstr(name, mark))
            continue;
        if (g_str_has_suffix(name, SPOOL_SUFFIX))
            import_if_due(file);
        has_nothing |= launcher_rank() == 0 && g_str_has_suffix(name, DB_SUFFIX) && is_empty(file);
    }
    if (launcher_rank() == 0 && has_nothing) {
        explain_empty(recording);
    } else if (launcher_rank() == 0 && !g_getenv(TRIAL_VARIABLE)) {
        terminal_remark("each %srank recorded itself into %s, as run %s",
                        setting_text(SETTING_RANKS) ? "chosen " : "", recording->output,
                        recording->run);
        suggest_next(recording, false);
    }
}

static bool is_one_of_many(void)
{
    return launcher_job_key() && launcher_rank() >= 0;
}

/* Those of one process, or of all for pid 0. */
static GPtrArray *spools_in(const char *directory, pid_t pid)
{
    g_autofree char *own = g_strdup_printf("*-%d-*" SPOOL_SUFFIX, (int)pid);
    GPtrArray *spools = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GDir) files = g_dir_open(directory, 0, NULL);
    for (const char *name; files && (name = g_dir_read_name(files));)
        if (g_pattern_match_simple(pid ? own : "*" SPOOL_SUFFIX, name))
            g_ptr_array_add(spools, g_build_filename(directory, name, NULL));
    return spools;
}

static void follow_up(void *data)
{
    const struct recording *recording = data;
    const struct child *child = &recording->child;
    g_autoptr(GPtrArray) spools = spools_in(recording->directory, child->pid);
    EACH_POINTER (const char, spool, spools)
        if (WIFSIGNALED(child->status)) /* SIGKILL leaves a process no time to say so itself */
            import_note_death(spool, child->pid, WTERMSIG(child->status));
    if (is_one_of_many())
        sum_up_rank(recording, recording->directory, child->pid);
    else
        sum_up(recording, recording->directory);
}

static void clear_up_failure(const struct recording *recording)
{
    g_autoptr(GPtrArray) spools =
        spools_in(recording->directory, is_one_of_many() ? recording->child.pid : 0);
    EACH_POINTER (const char, spool, spools)
        leftovers_remove_drafts(spool);
    terminal_remark("the import was cut short; nothing is lost, and any warptrace command on %s "
                    "will finish it",
                    recording->output);
}

static int run(const struct invocation *invocation, GError **error)
{
    struct recording recording = {.command = invocation->operands,
                                  .start = 1000 * g_get_real_time()};
    g_auto(GStrv) environment = launch_environment(error);
    if (!environment || !prepare(&recording, error))
        return EXIT_USAGE;
    g_autofree char *output = absolute_path(recording.output, NULL);
    environment = g_environ_setenv(environment, settings[SETTING_OUTPUT].variable, output, TRUE);
    environment = g_environ_setenv(environment, INHERITED_RUN_VARIABLE, recording.run, TRUE);

    tails_collect(setting_text(SETTING_SPOOL_DIR));
    recording.child = child_run(invocation->operands, environment);
    signal(SIGPIPE, SIG_IGN); /* a closed stderr must not change the exit status */
    g_autofree char *directory = g_build_filename(output, recording.run, NULL);
    recording.directory = directory;
    if (recording.child.exec_error)
        terminal_remark("cannot run %s: %s", invocation->operands[0],
                        g_strerror(recording.child.exec_error));
    else if (!child_call(follow_up, &recording))
        clear_up_failure(&recording);
    return child_pass_on(&recording.child);
}

const struct command record_command = {
    .name = "record",
    .operands = "-- PROGRAM [ARGUMENT]...",
    .least_operands = 1,
    .most_operands = G_MAXINT,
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
    .offers = (const struct offer[]){{"probes", "cuda mpi nvtx openacc"}, {0}},
    .run = run,
};
