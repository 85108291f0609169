#include "libtrace/format/identity.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "libtrace/format/launcher.h"

ssize_t read_small_file(const char *path, char *buffer, size_t size)
{
    buffer[0] = '\0';
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return -1;
    ssize_t length = read(fd, buffer, size - 1);
    close(fd);
    if (length >= 0)
        buffer[length] = '\0';
    return length;
}

bool process_status_read(int64_t pid, struct process_status *status)
{
    enum {
        STATE_FIELD = 3,
        PARENT_FIELD = 4,
        FLAGS_FIELD = 9,
        THREADS_FIELD = 20,
        START_FIELD = 22,
        PF_EXITING = 4 /* among the flags */
    };
    char path[64];
    char text[1024];
    snprintf(path, sizeof path, "/proc/%" PRId64 "/stat", pid);
    if (read_small_file(path, text, sizeof text) <= 0)
        return false;
    const char *at = strrchr(text, ')'); /* the command name may hold spaces */
    for (int field = STATE_FIELD; at && (at = strchr(at, ' ')); field++) {
        at++;
        if (field == STATE_FIELD)
            status->state = *at;
        if (field == PARENT_FIELD)
            status->parent = strtol(at, NULL, 10);
        if (field == FLAGS_FIELD)
            status->is_exiting = strtoul(at, NULL, 10) & PF_EXITING;
        if (field == THREADS_FIELD)
            status->threads = strtol(at, NULL, 10);
        if (field == START_FIELD) {
            status->start_ticks = strtoull(at, NULL, 10);
            return true;
        }
    }
    return false;
}

static uint64_t inode_of(const char *path)
{
    struct stat file;
    return stat(path, &file) == 0 ? file.st_ino : 0;
}

uint64_t mount_namespace(void)
{
    return inode_of("/proc/self/ns/mnt");
}

void process_identify_self(struct process_identity *identity)
{
    *identity = (struct process_identity){.pid = getpid()};
    read_small_file("/proc/sys/kernel/random/boot_id", identity->boot_id, sizeof identity->boot_id);
    identity->boot_id[strcspn(identity->boot_id, "\n")] = '\0';
    identity->pid_namespace = inode_of("/proc/self/ns/pid");
    struct process_status status;
    if (process_status_read(identity->pid, &status))
        identity->start_ticks = status.start_ticks;
}

enum liveness process_liveness(const struct process_identity *identity)
{
    struct process_identity self;
    process_identify_self(&self);
    if (!self.boot_id[0] || strncmp(self.boot_id, identity->boot_id, sizeof self.boot_id) != 0 ||
        self.pid_namespace != identity->pid_namespace)
        return PROCESS_ELSEWHERE;
    struct process_status status;
    if (!process_status_read(identity->pid, &status)) /* /proc may hide other users */
        return kill((pid_t)identity->pid, 0) != 0 && errno == EPERM ? PROCESS_ELSEWHERE
                                                                    : PROCESS_DEAD;
    if (status.start_ticks != identity->start_ticks)
        return PROCESS_DEAD;
    /* A zombie with other threads is a live process whose main thread has left. */
    return status.state == 'Z' && status.threads <= 1 ? PROCESS_DEAD : PROCESS_ALIVE;
}

uint64_t random_id(void)
{
    uint64_t id;
    if (getrandom(&id, sizeof id, GRND_NONBLOCK) == sizeof id)
        return id;
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return XXH3_64bits_withSeed(&now, sizeof now, (uint64_t)getpid());
}

bool run_name_is_valid(const char *name)
{
    size_t length =
        strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-");
    return length > 0 && length <= RUN_NAME_MAX && !name[length] && !strchr(".-", name[0]);
}

bool run_name_is_generated(const char *name)
{
    return (strncmp(name, "job-", 4) == 0 || strncmp(name, "run-", 4) == 0) &&
           strspn(name + 4, "0123456789abcdef") == 12 && !name[16];
}

void run_name_choose(char name[RUN_NAME_MAX + 1])
{
    uint64_t job = launcher_job_key();
    snprintf(name, RUN_NAME_MAX + 1, "%s-%012" PRIx64, job ? "job" : "run",
             (job ? job : random_id()) >> 16);
}
