/* Adds up one problem over all processes, and turns it into a finding.
 *
 * Ranks run side by side, so their savings do not add up: the run gains what the worst one gains.
 * Kernel time on a shared GPU is the exception, as the ranks take turns there. */
#ifndef WARPTRACE_ANALYSIS_TALLY_H
#define WARPTRACE_ANALYSIS_TALLY_H

#include "tools/analysis/analysis.h"

struct tally { /* zeroed is empty */
    GPtrArray *processes;
    GHashTable *lanes; /* nanoseconds, by what runs side by side */
    GHashTable *paths; /* nanoseconds, by site */
    int64_t total_ns;
};

/* `lane` stands for what the time is spent on: the process, or a GPU. `site` may be NULL. */
void tally_add(struct tally *tally, const struct process *process, const void *lane,
               const struct site *site, int64_t ns);

/* The lane of one device of one process: those idle and copy side by side, like ranks. */
const void *tally_device_lane(const struct process *process, int device);

int64_t tally_most(const struct tally *tally);

/* The call path with the most time, or NULL. */
const struct site *tally_site(const struct tally *tally);

/* A finding with its id, ranks, site and `tally_most` as the saving. */
struct finding tally_finding(const struct tally *tally, const struct study *study, const char *id);

void tally_clear(struct tally *tally);

#endif
