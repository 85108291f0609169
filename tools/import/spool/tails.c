#include "tools/import/spool/tails.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tools/import/spool/spool_reader.h"

#define ABANDONED_S (7 * 24 * 3600)

static bool write_all(int from, int to)
{
    g_autofree char *buffer = g_malloc(CHUNK_SIZE);
    ssize_t length;
    for (off_t at = 0; (length = pread(from, buffer, CHUNK_SIZE, at)) > 0; at += length)
        if (write(to, buffer, (size_t)length) != length)
            return false;
    return length == 0 && (fsync(to) == 0 || errno == EINVAL);
}

/* The copy gets the permissions of the log. */
static bool copy_beside(int tail, const char *log_path, mode_t mode)
{
    g_autofree char *path = g_strconcat(log_path, TAIL_SUFFIX, NULL);
    g_autofree char *unfinished = g_strconcat(path, "-XXXXXX", NULL);
    int copy = g_mkstemp_full(unfinished, O_WRONLY | O_CLOEXEC, 0600);
    if (copy < 0)
        return false;
    bool is_copied = write_all(tail, copy);
    (void)fchmod(copy, mode & 0666);
    is_copied = close(copy) == 0 && is_copied && rename(unfinished, path) == 0;
    if (!is_copied)
        unlink(unfinished);
    else if (access(log_path, F_OK) != 0)
        unlink(path); /* a reader has imported both meanwhile */
    return is_copied;
}

/* Writing through a mapping need not change a file's time, so the pulse counts too. */
static bool is_abandoned(const struct tail_header *tail, const struct stat *file)
{
    const int64_t silent_s = (1000 * g_get_monotonic_time() - MAX(tail->pulse, 0)) / 1000000000;
    return time(NULL) - file->st_mtime > ABANDONED_S &&
           (!tail->pulse || silent_s < 0 || silent_s > ABANDONED_S);
}

/* Returns true if the tail can be deleted, after copying it if its log needs it. */
static bool prepare_deletion(int fd, const struct stat *file)
{
    g_autofree struct tail_header *tail = g_new0(struct tail_header, 1);
    (void)!pread(fd, tail, sizeof *tail, 0);
    tail->log_path[sizeof tail->log_path - 1] = '\0';
    const bool is_known = tail->magic == TAIL_MAGIC && tail->log_path[0];
    const enum liveness liveness = is_known ? process_liveness(&tail->identity) : PROCESS_ELSEWHERE;
    if (liveness == PROCESS_ALIVE || (liveness != PROCESS_DEAD && !is_abandoned(tail, file)))
        return false;
    struct stat log;
    struct spool_header header;
    if (is_known && stat(tail->log_path, &log) == 0)
        return spool_read_header(tail->log_path, &header, NULL) &&
               header.process_id == tail->process_id &&
               copy_beside(fd, tail->log_path, log.st_mode);
    return (is_known && errno == ENOENT && tail->mount_namespace == mount_namespace()) ||
           is_abandoned(tail, file);
}

void tails_collect(const char *directory)
{
    g_autoptr(GDir) files = g_dir_open(directory, 0, NULL);
    for (const char *name; files && (name = g_dir_read_name(files));) {
        if (!g_pattern_match_simple(TAIL_PREFIX "????????????????" TAIL_SUFFIX, name))
            continue;
        g_autofree char *path = g_build_filename(directory, name, NULL);
        struct stat file;
        int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
        if (fd >= 0 && fstat(fd, &file) == 0 && S_ISREG(file.st_mode) && file.st_uid == geteuid() &&
            prepare_deletion(fd, &file))
            unlink(path);
        if (fd >= 0)
            close(fd);
    }
}
