/* The ranks of a job, and everything that they say to each other. Without MPI there is one rank.
 * All ranks call a function together, unless it says otherwise. */
#ifndef FDTD_BASE_JOB_H
#define FDTD_BASE_JOB_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define NO_RANK (-1)
#define PRINTF_LIKE(at) __attribute__((format(printf, at, (at) + 1)))

extern struct job {
    int rank, size;
    int local_rank, local_size; /* among the ranks on this host */
} job;

void job_start(int *argc, char ***argv);
void job_exit(int status) __attribute__((noreturn));

/* For wrong input, which all ranks see alike: one prints, and all exit with status 2. */
void job_refuse(const char *format, ...) __attribute__((noreturn)) PRINTF_LIKE(1);
void job_warn(const char *format, ...) PRINTF_LIKE(1);

/* For one rank's trouble: it prints and exits with status 1, and the launcher ends the others. */
void job_fail(const char *format, ...) __attribute__((noreturn)) PRINTF_LIKE(1);

/* Zeroed, for free(), on one rank. Fails the job if there is no memory. */
void *job_allocate(size_t count, size_t size);

/* True if the MPI library says that it takes CUDA's pointers. */
bool job_takes_device_memory(void);

/* Sends to one rank while receiving from another. Either may be NO_RANK, or both this rank. Only
 * those take part. `bytes` is a multiple of 4. */
void job_shift(const void *out, int to, void *in, int from, size_t bytes);

void job_broadcast(void *data, size_t bytes); /* from rank 0 */
void job_barrier(void);
void job_sum(double *values, size_t count);
uint64_t job_wrapping_sum(uint64_t value);
double job_max(double value);

#ifdef __cplusplus
}
#endif

#endif
