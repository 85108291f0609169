/* await-import STATUS IMPORTER WARNS LOG
 *
 * A traced process executes this program, the *waiter*, when it exits. The exec ends the process's
 * threads and timers, and frees its memory and its GPU. The waiter waits for its child, the
 * importer, and then exits with STATUS, whether or not the import has succeeded. It starts with all
 * signals blocked. It links libc alone, so that no missing library can keep it from starting. */
#include <dirent.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <unistd.h>

#include "libtrace/core/base/warnings.h"
#include "libtrace/core/import/supervision.h"
#include "libtrace/format/spool_files.h"

enum {
    STATUS = 1,
    IMPORTER,
    WARNS, /* 1 if stderr is still the one that the program started with */
    LOG,
    ARGUMENT_COUNT
};

static int number(const char *text)
{
    return (int)strtol(text, NULL, 10);
}

/* Sockets stay open until the process has its exit status. MPICH's launcher kills the whole job as
 * soon as a rank's socket closes without MPI_Finalize, and would report that kill as the rank's
 * status. */
static void close_files(void)
{
    DIR *descriptors = opendir("/proc/self/fd");
    for (const struct dirent *entry; descriptors && (entry = readdir(descriptors));) {
        const int fd = number(entry->d_name);
        struct stat file;
        if (fd > STDERR_FILENO && fd != dirfd(descriptors) && fstat(fd, &file) == 0 &&
            !S_ISSOCK(file.st_mode))
            close(fd);
    }
    if (descriptors)
        closedir(descriptors);
}

/* Pending signals were meant for the program, and must not stop the import. */
static void discard_pending_signals(void)
{
    sigset_t all;
    sigfillset(&all);
    while (sigtimedwait(&all, NULL, &(struct timespec){0}) > 0)
        continue;
}

int main(int argc, char **argv)
{
    if (argc != ARGUMENT_COUNT || number(argv[IMPORTER]) <= 0)
        return 2;
    close_files();
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    discard_pending_signals();
    signal(SIGCHLD, SIG_DFL); /* a child leaves no status while SIGCHLD is ignored */
    kill(number(argv[IMPORTER]), PROGRAM_GONE_SIGNAL);
    if (!supervision_await(number(argv[IMPORTER]), argv[LOG])) {
        spool_remove_temporary_databases(argv[LOG]);
        warnings_remember_stderr();
        if (number(argv[WARNS]))
            warnings_print(IMPORT_FAILURE, argv[LOG]);
    }
    return number(argv[STATUS]);
}
