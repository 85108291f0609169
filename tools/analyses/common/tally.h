/* Adds up one problem over all processes, and turns it into a finding. */
#ifndef WARPTRACE_ANALYSES_COMMON_TALLY_H
#define WARPTRACE_ANALYSES_COMMON_TALLY_H

#include "tools/analyses/analysis.h"

struct tally { /* zeroed is empty */
    GPtrArray *processes;
    struct groups paths;
    int64_t count, total_ns;
    struct remedy remedy;
    const struct process *latest; /* to be added */
};

/* `site` may be NULL. */
void tally_add(struct tally *tally, const struct process *process, const struct site *site,
               int64_t ns);

/* Moves all of `more` into `tally`. */
void tally_take(struct tally *tally, struct tally *more);

/* The call path with the most time, or an earlier one with nearly as much. NULL if there is none.
 * For this and the next three the tally must not be empty. */
const struct site *tally_site(const struct tally *tally);

/* A sentence that names its other lines, with a space before it, or an empty text. To be freed. */
char *tally_other_lines(const struct tally *tally);

/* The processes in words, to be freed. */
char *tally_who(const struct tally *tally);

/* A finding with its id, ranks and site, and the total as the guess at its saving. */
struct finding tally_finding(const struct tally *tally, const struct analysis_results *results,
                             enum finding_id id);

void tally_clear(struct tally *tally);

#endif
