#include "libtrace/format/launcher.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "libtrace/format/identity.h"

#define ANCESTORS_MAX 32
#define LENGTH(array) (sizeof(array) / sizeof *(array))

/* Returns -1 unless the variable holds a number from 0 to INT_MAX. */
static int number_in(const char *variable)
{
    const char *value = variable ? getenv(variable) : NULL;
    long number = value && *value >= '0' && *value <= '9' ? strtol(value, NULL, 10) : -1;
    return number <= INT_MAX ? (int)number : -1;
}

/* Both tables list a launcher before the launchers that can start it. mpirun starts its own daemons
 * through srun or blaunch, and any of the others can start torchrun once on each host. */
static const struct rank_variables {
    const char *rank, *size;
    const char *marker; /* a variable that must be set too, if the other names are too common */
    int first;          /* the number of the first rank */
} rank_variables[] = {
    {.rank = "RANK", .size = "WORLD_SIZE", .marker = "TORCHELASTIC_RUN_ID"},
    {.rank = "OMPI_COMM_WORLD_RANK", .size = "OMPI_COMM_WORLD_SIZE"},
    {.rank = "JSM_NAMESPACE_RANK", .size = "JSM_NAMESPACE_SIZE"},
    {.rank = "PMI_ID", .marker = "PMI_PORT"},
    {.rank = "PMI_RANK", .size = "PMI_SIZE"},
    {.rank = "FLUX_TASK_RANK", .size = "FLUX_JOB_SIZE"},
    {.rank = "PMIX_RANK"},
    {.rank = "PALS_RANKID"},
    {.rank = "ALPS_APP_PE"},
    {.rank = "MV2_COMM_WORLD_RANK", .size = "MV2_COMM_WORLD_SIZE"},
    {.rank = "SLURM_PROCID", .size = "SLURM_STEP_NUM_TASKS"},
    {.rank = "LSF_PM_TASKID", .first = 1},
};

static const struct rank_variables *find_rank(void)
{
    for (const struct rank_variables *row = rank_variables;
         row < rank_variables + LENGTH(rank_variables); row++)
        if (number_in(row->rank) >= row->first && (!row->marker || getenv(row->marker)))
            return row;
    return NULL;
}

const char *launcher_rank_variable(void)
{
    const struct rank_variables *row = find_rank();
    return row ? row->rank : NULL;
}

int launcher_rank(void)
{
    const struct rank_variables *row = find_rank();
    return row ? number_in(row->rank) - row->first : -1;
}

int launcher_size(void)
{
    const struct rank_variables *row = find_rank();
    int size = row ? number_in(row->size) : 0;
    return size > 0 ? size : 0;
}

/* These two functions mix texts into a key. A missing text leaves the key unchanged. */
static uint64_t with_text(uint64_t key, const char *text)
{
    return text ? XXH3_64bits_withSeed(text, strlen(text), key) : key;
}

static uint64_t with_variables(uint64_t key, const char *const *names)
{
    for (; *names; names++)
        key = with_text(key, getenv(*names));
    return key;
}

#define WITH_VARIABLES(key, ...) with_variables(key, (const char *const[]){__VA_ARGS__, NULL})

static uint64_t mark_as_repeating(uint64_t key)
{
    return key ? key | REPEATING_KEY_MARK : 0;
}

static bool are_equal(const char *variable, const char *other)
{
    return number_in(variable) > 0 && number_in(variable) == number_in(other);
}

/* By default torchrun's run id is "none" and its port is fixed, so they repeat. The ranks of one
 * host also share a directory with a random name, in which each rank has the file
 * RANK/error.json. */
static uint64_t torchrun_key(void)
{
    uint64_t key =
        WITH_VARIABLES(0, "TORCHELASTIC_RUN_ID", "MASTER_ADDR", "MASTER_PORT", "WORLD_SIZE");
    const char *file = getenv("TORCHELASTIC_ERROR_FILE");
    const char *end = file ? strrchr(file, '/') : NULL;
    end = end ? memrchr(file, '/', (size_t)(end - file)) : NULL;
    return end && are_equal("LOCAL_WORLD_SIZE", "WORLD_SIZE")
               ? XXH3_64bits_withSeed(file, (size_t)(end - file), key)
               : mark_as_repeating(key);
}

static uint64_t jsrun_key(void)
{
    return mark_as_repeating(WITH_VARIABLES(0, "LSB_JOBID", "LSB_JOBINDEX", "PMIX_NAMESPACE"));
}

/* Open MPI 5 has no random key. It names a job after the launcher's host and pid, which repeat in
 * containers. The port of its server does not repeat, but only the ranks of one host share it. */
static uint64_t open_mpi_key(void)
{
    bool has_one_host = are_equal("OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE");
    return WITH_VARIABLES(with_text(0, has_one_host ? getenv("PMIX_SERVER_URI2") : NULL),
                          "PMIX_NAMESPACE", "OMPI_MCA_orte_precondition_transports");
}

static uint64_t intel_mpi_key(void)
{
    return WITH_VARIABLES(0, "I_MPI_HYDRA_UUID", "HYDRA_BSTRAP_PGID");
}

/* Each word ends with a NUL. Returns the word after the flag, or NULL if the flag is absent. */
static const char *value_of_flag(const char *words, size_t length, const char *flag)
{
    const char *found = memmem(words, length, flag, strlen(flag) + 1);
    return found ? found + strlen(flag) + 1 : NULL;
}

/* Returns 0 unless the process is a proxy of Hydra, the launcher of MPICH. A spawned job has a
 * group id of its own. */
static uint64_t hydra_proxy_key(int64_t pid)
{
    char path[64];
    char words[1024];
    snprintf(path, sizeof path, "/proc/%" PRId64 "/cmdline", pid);
    ssize_t length = read_small_file(path, words, sizeof words);
    const char *port = length > 0 ? value_of_flag(words, (size_t)length, "--control-port") : NULL;
    const char *group = port ? value_of_flag(words, (size_t)length, "--pgid") : NULL;
    return group ? with_text(with_text(0, port), group) : 0;
}

static uint64_t hydra_ancestor_key(void)
{
    struct process_status status = {.parent = getppid()};
    for (int i = 0; i < ANCESTORS_MAX && status.parent > 0; i++) {
        uint64_t key = hydra_proxy_key(status.parent);
        if (key || !process_status_read(status.parent, &status))
            return key;
    }
    return 0;
}

/* Hydra puts no job id into the environment, but the command line of its proxy has the launcher's
 * host and port. The proxy is at the other end of PMI_FD, unless a wrapper has closed that
 * descriptor. Flux and srun set PMI_FD too. */
static uint64_t hydra_key(void)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    if (getsockopt(number_in("PMI_FD"), SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0)
        return hydra_proxy_key(peer.pid);
    return hydra_ancestor_key();
}

/* For Hydra with -pmi-port. If a container hides the proxy, the proxy's port still identifies the
 * ranks of one host. */
static uint64_t hydra_port_key(void)
{
    uint64_t key = hydra_ancestor_key();
    return key ? key : WITH_VARIABLES(0, "PMI_PORT");
}

/* A job's id is unique only in its Flux instance, and instances nest. */
static uint64_t flux_key(void)
{
    return WITH_VARIABLES(0, "FLUX_JOB_ID", "FLUX_JOB_ID_PATH");
}

static bool is_flux_shell(void)
{
    return number_in("FLUX_JOB_SIZE") == 1;
}

/* Job ids repeat in containers. */
static uint64_t slurm_key(void)
{
    return WITH_VARIABLES(0, "SLURM_JOB_ID", "SLURM_STEP_ID", "SLURM_JOB_START_TIME",
                          "SLURM_SRUN_COMM_PORT");
}

static bool is_slurm_shell(void)
{
    return getenv("SLURM_PTY_PORT") || number_in("SLURM_STEP_NUM_TASKS") == 1;
}

static uint64_t pals_key(void)
{
    return WITH_VARIABLES(0, "PALS_APID");
}

static uint64_t pmix_key(void)
{
    return WITH_VARIABLES(0, "PMIX_NAMESPACE");
}

static uint64_t blaunch_key(void)
{
    return mark_as_repeating(WITH_VARIABLES(0, "LSB_JOBID", "LSB_JOBINDEX"));
}

static const struct launcher {
    const char *marker;    /* a variable that shows that this launcher started the process */
    uint64_t (*key)(void); /* if it returns 0, the next launcher is tried */
    /* An interactive launch, or a launch of one task, is a shell that starts launches of its
     * own. */
    bool (*is_shell)(void);
} launchers[] = {
    {"TORCHELASTIC_RUN_ID", torchrun_key, NULL},
    {"JSM_NAMESPACE_RANK", jsrun_key, NULL},
    {"OMPI_COMM_WORLD_RANK", open_mpi_key, NULL},
    {"I_MPI_HYDRA_UUID", intel_mpi_key, NULL},
    {"PMI_FD", hydra_key, NULL},
    {"PMI_ID", hydra_port_key, NULL},
    {"FLUX_TASK_RANK", flux_key, is_flux_shell},
    {"SLURM_STEP_ID", slurm_key, is_slurm_shell},
    {"PALS_RANKID", pals_key, NULL},
    {"PMIX_RANK", pmix_key, NULL},
    {"LSF_PM_TASKID", blaunch_key, NULL},
};

uint64_t launcher_job_key(void)
{
    for (const struct launcher *each = launchers; each < launchers + LENGTH(launchers); each++) {
        if (!getenv(each->marker))
            continue;
        if (each->is_shell && each->is_shell())
            return 0;
        uint64_t key = each->key();
        if (key)
            return key;
    }
    return 0;
}
