/* What a launcher such as mpirun, srun or torchrun has told this process. Uses libc alone and
 * allocates nothing.
 *
 * Launchers nest, as when srun starts torchrun, and the variables of all of them reach the process.
 * The innermost one counts. */
#ifndef WARPTRACE_FORMAT_LAUNCHER_H
#define WARPTRACE_FORMAT_LAUNCHER_H

#include <stdbool.h>
#include <stdint.h>

/* A key that all ranks of one launch share, or 0 outside of one. */
uint64_t launcher_job_key(void);

/* Some launchers give their ranks nothing that tells one launch from the next. Their keys end with
 * this mark. */
#define REPEATING_KEY_MARK 0xffff

static inline bool launcher_key_may_repeat(uint64_t key)
{
    return (key & REPEATING_KEY_MARK) == REPEATING_KEY_MARK;
}

/* The rank that the launcher gave this process, or -1. */
int launcher_rank(void);

/* The variable that holds it, or NULL. */
const char *launcher_rank_variable(void);

/* The number of ranks, or 0 if the launcher does not say. */
int launcher_size(void);

#endif
