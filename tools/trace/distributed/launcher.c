/* Finds out what a launcher such as mpirun has told this process. MPI_Init waits for all ranks, and
 * aborts under a launcher that it does not know. So MPI is started only if every rank runs this
 * command, and the launcher belongs to an MPI that we were built for. */
#include "config.h"

#include <dlfcn.h>
#include <glib.h>
#include <stdlib.h>
#include <unistd.h>

#include "libtrace/format/launcher.h"
#include "tools/base/installed.h"
#include "tools/base/texts.h"
#include "tools/trace/distributed/transport.h"

#define ANCESTORS_MAX 32
#define OPEN_MPI "Open MPI v" /* how the texts of their versions begin */
#define MPICH "MPICH"

/* Reads a file of /proc/PID, with a line break in place of each NUL. Returns "" if the file cannot
 * be read. The caller frees the text. */
static char *words_of_process(long pid, const char *file)
{
    g_autofree char *path = g_strdup_printf("/proc/%ld/%s", pid, file);
    char *text;
    gsize length;
    if (!g_file_get_contents(path, &text, &length, NULL))
        return g_strdup("");
    for (gsize i = 0; i < length; i++)
        text[i] = text[i] ? text[i] : '\n';
    return text;
}

static long parent_of(long pid)
{
    g_autofree char *status = words_of_process(pid, "status");
    const char *line = strstr(status, "\nPPid:");
    return line ? strtol(line + strlen("\nPPid:"), NULL, 10) : 0;
}

/* True if the launcher has started a script, and not this command. The launcher's child is our
 * oldest ancestor that has the rank variable. If that is only a wrapper such as `time`, its command
 * line ends with our arguments. A shell that has run us with `exec` is gone, but Open MPI still
 * names it in OMPI_COMMAND. */
static bool is_in_script(const char *variable)
{
    g_autofree char *own = words_of_process(getpid(), "cmdline");
    g_autofree char *setting = g_strdup_printf("\n%s=", variable);
    char *arguments = own + strcspn(own, "\n");
    long launched = getpid();
    for (int i = 0; i < ANCESTORS_MAX; i++) {
        const long parent = parent_of(launched);
        g_autofree char *environment = words_of_process(parent, "environ");
        if (!strstr(environment, setting) && !g_str_has_prefix(environment, setting + 1))
            break;
        launched = parent;
    }
    g_autofree char *command = words_of_process(launched, "cmdline");
    if (!*arguments || !g_str_has_suffix(command, arguments))
        return true;
    const char *program = g_getenv("OMPI_COMMAND");
    const char *given = g_getenv("OMPI_ARGV");
    return program &&
           ((g_pattern_match_simple("*sh", program) && !strchr(program, '.')) ||
            !g_str_has_suffix(given ? given : "", g_strstrip(g_strdelimit(arguments, "\n", ' '))));
}

/* MPICH's own launcher may start its daemons through srun. */
static bool is_under_srun(const char *variable)
{
    return g_getenv("SLURM_STEP_ID") && g_str_has_prefix(variable, "PMI") &&
           !g_getenv("MPI_LOCALRANKID");
}

/* srun starts Open MPI through PMIx, and MPICH through PMI-2. Without either, it offers no way to
 * reach the other tasks. bash puts the command that it runs into the variable `_`. */
static const char *version_for_srun(void)
{
    const char *job = g_getenv("PMIX_NAMESPACE");
    const char *last_command = g_getenv("_");
    if (variable_number("SLURM_STEP_NUM_TASKS", 0, -1) <= 1 || g_getenv("SLURM_HET_SIZE") ||
        (last_command && g_str_has_suffix(last_command, "warptrace")))
        return NULL;
    if (job && g_str_has_prefix(job, "slurm.pmix."))
        return OPEN_MPI;
    return g_getenv("PMI_FD") && g_getenv("PMI_JOBID") ? MPICH : NULL;
}

/* Returns how the version text of the launcher's MPI begins, or NULL for an unknown launcher. */
static const char *version_wanted(const char *variable)
{
    if (is_under_srun(variable))
        return version_for_srun();
    if (strcmp(variable, "PMI_RANK") == 0)
        return variable_number("PMI_SIZE", 0, -1) > 1 && g_getenv("PMI_FD") &&
                       g_getenv("MPI_LOCALRANKID") && !g_getenv("I_MPI_HYDRA_TOPOLIB")
                   ? MPICH
                   : NULL;
    if (strcmp(variable, "OMPI_COMM_WORLD_RANK") != 0 ||
        variable_number("OMPI_COMM_WORLD_SIZE", 0, -1) <= 1 ||
        variable_number("OMPI_NUM_APP_CTX", 0, -1) > 1 || !g_getenv("PMIX_NAMESPACE"))
        return NULL;
    return OPEN_MPI;
}

/* Open MPI 5 has the same library name as Open MPI 4, but a different launcher. */
static bool suits(const char *version, const char *wanted)
{
    if (!g_str_has_prefix(version, wanted))
        return false;
    bool has_old_launcher = g_getenv("OMPI_MCA_orte_hnp_uri");
    return *wanted != 'O' || is_under_srun(launcher_rank_variable()) ||
           has_old_launcher == (strtol(version + strlen(wanted), NULL, 10) < 5);
}

/* Two MPIs cannot be loaded at once, so the library's name decides. MPICH's ends with ".12". */
static const struct transport *find_transport(const char *wanted)
{
    static const char *const built[][2] = {
        {MPI_SONAME, "warptrace/transport.so"},
        {SECOND_MPI_SONAME, "warptrace/transport-second.so"},
#ifdef SECOND_MPI_ALIAS
        {SECOND_MPI_ALIAS, "warptrace/transport-alias.so"},
#endif
    };
    for (size_t i = 0; wanted && i < G_N_ELEMENTS(built); i++) {
        if (!*built[i][0] || g_str_has_suffix(built[i][0], ".12") != (*wanted == 'M'))
            continue;
        g_autofree char *path = installed_library(built[i][1]);
        void *library = dlopen(path, RTLD_NOW | RTLD_GLOBAL); /* MPI's plug-ins need its symbols. */
        if (!library)
            continue;
        const struct transport *transport = dlsym(library, TRANSPORT_SYMBOL);
        return transport && suits(transport->version(), wanted) ? transport : NULL;
    }
    return NULL;
}

struct launch launcher_inspect(void)
{
    const char *variable = launcher_rank_variable();
    if (!variable)
        return (struct launch){0};
    struct launch launch = {.rank = launcher_rank(), .is_in_script = is_in_script(variable)};
    launch.transport = launch.is_in_script ? NULL : find_transport(version_wanted(variable));
    return launch;
}
