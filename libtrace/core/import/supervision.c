#include "libtrace/core/import/supervision.h"

#include <sys/wait.h>

#include "libtrace/core/recorder.h"
#include "libtrace/format/spool_files.h"

/* The timeout is a base time, plus a time that grows with the size of the log. */
#define TIMEOUT_BASE_S 60
#define TIMEOUT_BYTES_PER_S 1000000

bool supervision_await(pid_t importer, const char *log_path)
{
    static const int numbers[] = {SIGCHLD, SIGTERM, SIGINT, SIGHUP, SIGQUIT};
    sigset_t awaited;
    sigemptyset(&awaited);
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        sigaddset(&awaited, numbers[i]);
    const int64_t timeout_s =
        TIMEOUT_BASE_S + (int64_t)(spool_log_bytes(log_path) / TIMEOUT_BYTES_PER_S);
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
    /* another command may have imported it */
    return status == 0 || spool_log_bytes(log_path) == 0;
}
