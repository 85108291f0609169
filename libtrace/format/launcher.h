/* Reads the rank and the job of this process from a launcher such as mpirun, srun or torchrun. Uses
 * libc alone and allocates nothing.
 *
 * Launchers nest, as when srun starts torchrun, and the process gets the variables of all of them.
 * The innermost launcher counts. */
#ifndef WARPTRACE_FORMAT_LAUNCHER_H
#define WARPTRACE_FORMAT_LAUNCHER_H

#include <stdbool.h>
#include <stdint.h>

/* Returns a key that all ranks of one launch share, or 0 if no launcher started the process. */
uint64_t launcher_job_key(void);

/* Some launchers give their ranks nothing that distinguishes one launch from the next. The keys of
 * those launchers end with this mark. */
#define REPEATING_KEY_MARK 0xffff

static inline bool launcher_key_may_repeat(uint64_t key)
{
    return (key & REPEATING_KEY_MARK) == REPEATING_KEY_MARK;
}

/* The rank that the launcher gave this process, or -1. */
int launcher_rank(void);

/* The name of the variable that holds the rank, or NULL. */
const char *launcher_rank_variable(void);

/* The number of ranks, or 0 if the launcher does not say. */
int launcher_size(void);

#endif
