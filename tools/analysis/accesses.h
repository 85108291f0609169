/* Sums the memory pass by kernel and source line, and estimates from the timeline run what the
 * waste costs. coalescing.c puts the result into words. */
#ifndef WARPTRACE_ANALYSIS_ACCESSES_H
#define WARPTRACE_ANALYSIS_ACCESSES_H

#include "tools/analysis/groups.h"
#include "tools/analysis/pattern.h"
#include "tools/analysis/tally.h"

/* Keyed by kernel, line, space and op. For shared memory a "sector" is a wavefront. */
struct line {
    struct group_key key;
    const struct site *site;          /* with the callers of its most wasteful instruction */
    int64_t requests, sectors, ideal; /* as sampled */
    double all_sectors, all_excess;   /* scaled up to all blocks of the measured launches */
    int64_t worst_excess;
    struct pattern pattern;
};

/* Keyed by name. The arrays are by space. */
struct kernel {
    struct group_key key;
    const char *short_name;
    GPtrArray *lines;
    int64_t samples, blocks, sampled_blocks;
    struct tally measured; /* who, for want of a timeline */
    struct tally saving[2];
    double sectors[2], excess[2]; /* the excess is that of the wasteful lines */
    int64_t launches, ns;
    bool is_openacc;
};

struct accesses {
    struct groups kernels, lines;
    bool is_summed;
};

/* The steps of an analysis whose state is a struct accesses. */
void *accesses_start(void);
void accesses_visit_memory(void *state, struct db *db, const struct process *process);
void accesses_visit_timeline(void *state, const struct timeline *timeline);

/* Fills the kernels' sums, once the memory pass has been read. Repeatable. */
void accesses_sum(struct accesses *accesses);

void accesses_free(struct accesses *accesses);

bool line_is_wasteful(const struct line *line);

#endif
