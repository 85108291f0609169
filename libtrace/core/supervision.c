#include "libtrace/core/supervision.h"

#include <sys/resource.h>
#include <sys/wait.h>

#include "libtrace/core/recorder.h"
#include "libtrace/core/system_calls.h"
#include "libtrace/format/leftovers.h"

/* The wait is at most this long: a base, and more for a larger log. */
#define TIMEOUT_BASE_S 60
#define TIMEOUT_BYTES_PER_S 1000000

#define DESCRIPTORS_MAX (1 << 20) /* that are closed one by one */

bool supervision_await(pid_t importer, const char *log_path)
{
    static const int numbers[] = {SIGCHLD, SIGTERM, SIGINT, SIGHUP, SIGQUIT};
    sigset_t awaited;
    sigemptyset(&awaited);
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        sigaddset(&awaited, numbers[i]);
    const int64_t timeout_s =
        TIMEOUT_BASE_S + (int64_t)(leftovers_log_bytes(log_path) / TIMEOUT_BYTES_PER_S);
    const int64_t deadline = now_ns() + timeout_s * NS_PER_S;
    int status = 1;
    while (waitpid(importer, &status, WNOHANG | __WALL) == 0) {
        if (now_ns() > deadline) {
            kill(importer, SIGKILL);
            break; /* it may be stuck in a file system */
        }
        int number = sigtimedwait(&awaited, NULL, &(struct timespec){.tv_nsec = 100 * NS_PER_MS});
        if (number > 0 && number != SIGCHLD)
            kill(importer, SIGTERM);
    }
    return status == 0 || leftovers_log_bytes(log_path) == 0; /* a reader may have been faster */
}

static void close_between(unsigned first, unsigned last)
{
    struct rlimit limit;
    if (first > last || syscall(SYS_close_range, first, last, 0) == 0 ||
        getrlimit(RLIMIT_NOFILE, &limit) != 0)
        return;
    for (unsigned fd = first; fd <= last && fd < limit.rlim_cur && fd < DESCRIPTORS_MAX; fd++)
        syscall(SYS_close, fd);
}

void supervision_close_descriptors(int kept)
{
    unsigned first = STDERR_FILENO + 1;
    close_between(STDIN_FILENO, STDOUT_FILENO);
    if (kept > STDERR_FILENO) {
        close_between(first, (unsigned)kept - 1);
        first = (unsigned)kept + 1;
    }
    close_between(first, ~0U);
}
