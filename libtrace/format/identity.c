#include "libtrace/format/identity.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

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
        THREADS_FIELD = 20,
        START_FIELD = 22
    };
    char path[64];
    char text[1024];
    snprintf(path, sizeof path, "/proc/%" PRId64 "/stat", pid);
    if (read_small_file(path, text, sizeof text) <= 0)
        return false;
    const char *at = strrchr(text, ')'); /* the command name before it may hold spaces */
    for (int field = STATE_FIELD; at && (at = strchr(at, ' ')); field++) {
        at++;
        if (field == STATE_FIELD)
            status->state = *at;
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
    if (!process_status_read(identity->pid, &status)) /* /proc may hide those of other users */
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

/* The first variable of a row shows that this launcher started the process. Job ids repeat in
 * containers, so a row also holds the launcher's random key or start time. mpirun comes first
 * because it starts its own daemons through srun. */
static const char *const job_variables[][5] = {
    {"OMPI_COMM_WORLD_RANK", "PMIX_NAMESPACE", "OMPI_MCA_orte_precondition_transports"},
    {"SLURM_STEP_ID", "SLURM_JOB_ID", "SLURM_STEP_ID", "SLURM_JOB_START_TIME",
     "SLURM_SRUN_COMM_PORT"},
    {"PMIX_RANK", "PMIX_NAMESPACE"},
};

/* A Slurm step of one task, or an interactive one, is a shell that makes launches of its own. */
static bool is_slurm_shell(void)
{
    const char *tasks = getenv("SLURM_STEP_NUM_TASKS");
    return getenv("SLURM_PTY_PORT") || (tasks && strcmp(tasks, "1") == 0);
}

/* MPICH's launcher puts no job id into the environment. The proxy at the other end of PMI_FD has
 * the launcher's host and port on its command line. */
static uint64_t hydra_job_key(void)
{
    static const char flag[] = "--control-port";
    const char *fd = getenv("PMI_FD");
    struct ucred proxy;
    socklen_t size = sizeof proxy;
    if (!fd || getsockopt((int)strtol(fd, NULL, 10), SOL_SOCKET, SO_PEERCRED, &proxy, &size) != 0)
        return 0;
    char path[64];
    char words[1024];
    snprintf(path, sizeof path, "/proc/%d/cmdline", (int)proxy.pid);
    ssize_t length = read_small_file(path, words, sizeof words);
    const char *found = length > 0 ? memmem(words, (size_t)length, flag, sizeof flag) : NULL;
    return found ? XXH3_64bits(found + sizeof flag, strlen(found + sizeof flag)) : 0;
}

/* Open MPI 5 has no random key, and names a job after the launcher's host and pid, which repeat in
 * containers. Its server's port does not, but only the ranks of one host share that. */
static uint64_t open_mpi_server_key(void)
{
    const char *all = getenv("OMPI_COMM_WORLD_SIZE");
    const char *here = getenv("OMPI_COMM_WORLD_LOCAL_SIZE");
    const char *server = getenv("PMIX_SERVER_URI2");
    return all && here && server && strcmp(all, here) == 0 ? XXH3_64bits(server, strlen(server))
                                                           : 0;
}

uint64_t launcher_job_key(void)
{
    uint64_t hydra = hydra_job_key();
    if (hydra || (!getenv("OMPI_COMM_WORLD_RANK") && is_slurm_shell()))
        return hydra;
    for (size_t row = 0; row < sizeof job_variables / sizeof *job_variables; row++) {
        const char *const *names = job_variables[row];
        if (!getenv(names[0]))
            continue;
        uint64_t key = open_mpi_server_key();
        for (size_t i = 1; i < sizeof *job_variables / sizeof *names && names[i]; i++) {
            const char *value = getenv(names[i]);
            if (value)
                key = XXH3_64bits_withSeed(value, strlen(value), key);
        }
        if (key)
            return key;
    }
    return 0;
}

const char *launcher_rank_variable(void)
{
    static const char *const names[] = {"OMPI_COMM_WORLD_RANK", "PMI_RANK",       "PMIX_RANK",
                                        "PALS_RANKID",          "FLUX_TASK_RANK", "ALPS_APP_PE",
                                        "MV2_COMM_WORLD_RANK",  "PMI_ID",         "SLURM_PROCID"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        const char *value = getenv(names[i]);
        if (value && *value >= '0' && *value <= '9')
            return names[i];
    }
    return NULL;
}

int launcher_rank(void)
{
    const char *variable = launcher_rank_variable();
    const char *value = variable ? getenv(variable) : NULL;
    return value ? (int)strtol(value, NULL, 10) : -1;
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
