#include "libtrace/core/helper.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "libtrace/core/install.h"
#include "libtrace/core/recorder.h"
#include "libtrace/core/trouble.h"

/* The program's exit waits at most this long: a base, and more for a larger log. */
#define TIMEOUT_BASE_S 60
#define TIMEOUT_BYTES_PER_S 1000000

struct job {
    char *arguments[4];
    char **environment;
    posix_spawn_file_actions_t files;
    posix_spawnattr_t attributes;
    struct timespec timeout;
};

/* Runs in a process that shares our memory and sends no signal when it ends, which hides it from
 * the program's wait and SIGCHLD handler. exec would undo that, so the importer is its child. */
static int supervise(void *data)
{
    struct job *job = data;
    sigset_t child_signal;
    sigemptyset(&child_signal);
    sigaddset(&child_signal, SIGCHLD);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL, .sa_flags = SA_NOCLDSTOP}, NULL);
    pid_t importer;
    if (posix_spawn(&importer, job->arguments[0], &job->files, &job->attributes, job->arguments,
                    job->environment) != 0)
        return 1;
    if (sigtimedwait(&child_signal, NULL, &job->timeout) < 0 && errno == EAGAIN) {
        kill(importer, SIGKILL);
        return 1;
    }
    int status;
    return waitpid(importer, &status, 0) != importer || status != 0;
}

static bool run_hidden(struct job *job)
{
    static char stack[256 * 1024] __attribute__((aligned(64)));
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pid_t supervisor = clone(supervise, stack + sizeof stack, CLONE_VM, job);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    int status = 1;
    while (supervisor > 0 && waitpid(supervisor, &status, __WCLONE) < 0 && errno == EINTR)
        continue;
    return status == 0;
}

static char **environment_without_preload(void)
{
    size_t count = 0;
    while (environ && environ[count])
        count++;
    char **copy = calloc(count + 1, sizeof *copy);
    for (size_t from = 0, to = 0; copy && from < count; from++)
        if (strncmp(environ[from], "LD_PRELOAD=", strlen("LD_PRELOAD=")) != 0)
            copy[to++] = environ[from];
    return copy;
}

static bool run_importer(char *program, const char *log_path)
{
    struct stat log;
    if (stat(log_path, &log) != 0)
        return true; /* a command that was reading the trace has imported it */
    struct job job = {.arguments = {program, "import", (char *)log_path},
                      .environment = environment_without_preload(),
                      .timeout = {.tv_sec = TIMEOUT_BASE_S + log.st_size / TIMEOUT_BYTES_PER_S}};
    if (!job.environment)
        return false;
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_init(&job.attributes);
    posix_spawnattr_setsigmask(&job.attributes, &none);
    posix_spawnattr_setflags(&job.attributes, POSIX_SPAWN_SETSIGMASK);
    posix_spawn_file_actions_init(&job.files);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        posix_spawn_file_actions_addopen(&job.files, fd, "/dev/null", O_RDWR, 0);
    bool imported = run_hidden(&job);
    posix_spawn_file_actions_destroy(&job.files);
    posix_spawnattr_destroy(&job.attributes);
    free(job.environment);
    return imported;
}

void helper_import(const char *log_path)
{
    char program[PATH_MAX];
    /* The build tree always has bin and lib side by side, whatever configure was told. */
    bool found = install_find(LIBDIR_TO_BINDIR "/warptrace", program) ||
                 install_find("../bin/warptrace", program);
    if (!found || !run_importer(program, log_path))
        trouble_warn("could not import %s here; it is kept, and any warptrace command on the "
                     "trace will import it",
                     log_path);
}
