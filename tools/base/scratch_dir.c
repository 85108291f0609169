#include "tools/base/scratch_dir.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tools/base/errors.h"

#define DESCRIPTORS_MAX 4096 /* that may be open when a trace is opened */

/* This uses only system calls, because the child of a threaded process must not allocate. */
static void delete_directory(const char *path)
{
    _Alignas(struct dirent64) char entries[4096];
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    for (long size; fd >= 0 && (size = syscall(SYS_getdents64, fd, entries, sizeof entries)) > 0;) {
        for (long at = 0; at < size;) {
            const struct dirent64 *entry = (const struct dirent64 *)(void *)(entries + at);
            unlinkat(fd, entry->d_name, 0);
            at += entry->d_reclen;
        }
    }
    if (fd >= 0)
        close(fd);
    rmdir(path);
}

/* The cleaner process waits for its pipe to close, which happens however the command ends. It has
 * its own session, so that Ctrl-C does not reach it, and it keeps no other descriptor open. */
static void wait_and_delete(int pipe_end, const char *path, long descriptors)
{
    char nothing;
    setsid();
    dup2(pipe_end, STDIN_FILENO);
    for (int fd = STDIN_FILENO + 1; fd < descriptors; fd++)
        close(fd);
    if (fork() == 0) {
        while (read(STDIN_FILENO, &nothing, 1) < 0 && errno == EINTR)
            continue;
        delete_directory(path);
    }
    _exit(0);
}

static void start_cleaner(const char *path)
{
    const long descriptors = CLAMP(sysconf(_SC_OPEN_MAX), 0, DESCRIPTORS_MAX);
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return;
    const pid_t child = fork();
    if (child == 0)
        wait_and_delete(ends[0], path, MAX(descriptors, ends[1] + 1));
    close(ends[0]);
    while (child > 0 && waitpid(child, NULL, 0) < 0 && errno == EINTR)
        continue;
}

char *scratch_dir_new(GError **error)
{
    g_autoptr(GError) problem = NULL;
    char *path = g_dir_make_tmp("warptrace-XXXXXX", &problem);
    if (path)
        start_cleaner(path);
    else
        fail(error, "%s; set TMPDIR to a directory with room", problem->message);
    return path;
}

void scratch_dir_remove(char *path)
{
    if (path)
        delete_directory(path);
    g_free(path);
}
