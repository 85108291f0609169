#include "libtrace/core/helper.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "libtrace/core/install.h"
#include "libtrace/core/recorder.h"
#include "libtrace/core/signals.h"
#include "libtrace/core/trouble.h"
#include "libtrace/format/spool.h"

/* The program's exit waits at most this long: a base, and more for a larger log. */
#define TIMEOUT_BASE_S 60
#define TIMEOUT_BYTES_PER_S 1000000

#define STACK_BYTES ((size_t)64 * 1024)

/* Nothing here calls malloc: exit may have been called by a signal handler that interrupted it. */
struct job {
    char *arguments[4];
    char **environment;
    struct timespec timeout;
};

static int become_importer(void *data)
{
    const struct job *job = data;
    int nothing = open("/dev/null", O_RDWR);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        dup2(nothing, fd);
    for (int number = 1; number < NSIG; number++) /* the program's handlers must not run here */
        sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    sigset_t none;
    sigemptyset(&none);
    signals_restore(&none);
    execve(job->arguments[0], job->arguments, job->environment);
    return 1;
}

/* Runs in a process that shares our memory and sends no signal when it ends, which hides it from
 * the program's wait and SIGCHLD handler. exec would undo that, so the importer is its child. */
static int supervise(void *data)
{
    static char stack[STACK_BYTES] __attribute__((aligned(64)));
    struct job *job = data;
    sigset_t child_signal;
    sigemptyset(&child_signal);
    sigaddset(&child_signal, SIGCHLD);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL, .sa_flags = SA_NOCLDSTOP}, NULL);
    pid_t importer =
        clone(become_importer, stack + sizeof stack, CLONE_VM | CLONE_VFORK | SIGCHLD, job);
    if (importer < 0)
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
    static char stack[STACK_BYTES] __attribute__((aligned(64)));
    sigset_t before = signals_block_all();
    pid_t supervisor = clone(supervise, stack + sizeof stack, CLONE_VM, job);
    signals_restore(&before);
    int status = 1;
    while (supervisor > 0 && waitpid(supervisor, &status, __WCLONE) < 0 && errno == EINTR)
        continue;
    return status == 0;
}

static bool run_importer(char *program, const char *log_path)
{
    struct stat log;
    if (stat(log_path, &log) != 0)
        return true; /* a command that was reading the trace has imported it */
    for (uint64_t slot = 0; slot < PIECE_COUNT; slot++) {
        static char path[PATH_MAX];
        struct stat piece;
        piece_path(path, log_path, slot);
        log.st_size += stat(path, &piece) == 0 ? piece.st_size : 0;
    }
    size_t count = 0;
    while (environ && environ[count])
        count++;
    size_t bytes = (count + 1) * sizeof(char *);
    struct job job = {.arguments = {program, "import", (char *)log_path},
                      .environment = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                                          MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
                      .timeout = {.tv_sec = TIMEOUT_BASE_S + log.st_size / TIMEOUT_BYTES_PER_S}};
    if (job.environment == MAP_FAILED)
        return false;
    for (size_t from = 0, to = 0; from < count; from++)
        if (strncmp(environ[from], "LD_PRELOAD=", strlen("LD_PRELOAD=")) != 0)
            job.environment[to++] = environ[from];
    bool imported = run_hidden(&job);
    munmap(job.environment, bytes);
    return imported;
}

void helper_import(const char *log_path)
{
    char program[PATH_MAX];
    /* The build tree always has bin and lib side by side, whatever configure was told. */
    bool found = install_find(LIBDIR_TO_BINDIR "/warptrace", program);
    found = found || install_find("../bin/warptrace", program);
    if (!found || !run_importer(program, log_path))
        trouble_warn("could not import %s here; it is kept, and any warptrace command on the "
                     "trace will import it",
                     log_path);
}
