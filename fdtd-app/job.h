/* The ranks of a job, and everything that they say to each other. Without MPI there is one rank. */
#ifndef FDTD_JOB_H
#define FDTD_JOB_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define NO_RANK (-1)

struct job {
    int rank, size;
    int local_rank; /* among the ranks on this host */
};

struct job job_start(int *argc, char ***argv);
void job_end(void);

/* Prints the message and ends all ranks with status 1. */
void job_fail(const char *format, ...) __attribute__((noreturn, format(printf, 1, 2)));

/* Zeroed floats for free(). Fails the job if there is no memory. */
float *job_allocate(size_t floats);

/* Sends two planes to rank `to` while two arrive from rank `from`. Either may be NO_RANK. Returns
 * once they have arrived; `out` is in use until job_finish_sending. `channel` is 0 or 1. */
void job_shift(int channel, float *const out[2], int to, float *const in[2], int from,
               size_t floats);
void job_finish_sending(int channel);

void job_barrier(void);
uint64_t job_wrapping_sum(uint64_t value);
double job_sum(double value);
double job_max(double value);

#ifdef __cplusplus
}
#endif

#endif
