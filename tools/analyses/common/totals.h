/* Adds up the occurrences of one problem over all processes, and makes a finding of them. */
#ifndef WARPTRACE_ANALYSES_COMMON_TOTALS_H
#define WARPTRACE_ANALYSES_COMMON_TOTALS_H

#include "tools/analyses/analysis.h"

struct totals {           /* A zeroed struct is empty. */
    GPtrArray *processes; /* in the order of the run */
    struct groups paths;  /* struct group_sum: the time by call path */
    int64_t count, total_ns;
    struct remedy remedy;
    const struct process *last_added;
};

/* A row of an analysis's table of problems. */
struct advice {
    enum finding_id finding;
    int64_t count_min;         /* with fewer occurrences there is no finding */
    const char *fix, *acc_fix; /* the second is for OpenACC, or is NULL */
};

/* Counts one occurrence. `site` may be NULL. */
void totals_add(struct totals *totals, const struct process *process, const struct site *site,
                int64_t ns);

/* Moves all of `more` into `totals`. */
void totals_merge(struct totals *totals, struct totals *more);

/* Adds a copy of `more`, with its times and its remedy multiplied by `factor`. */
void totals_add_scaled(struct totals *totals, const struct totals *more, double factor);

/* Adds the writer's totals, which are of one process, to the reader's. */
void totals_wire(struct wire *wire, struct totals *totals);

/* The first call path that has nearly as much time as any other. NULL if there is none. */
const struct site *totals_site(const struct totals *totals);

/* These texts are interned: a sentence that names the other lines, with a space before it, or "";
 * the processes, as in "ranks 0-2"; and the mean time, as in "4.20 ms on average". */
const char *totals_other_lines(const struct totals *totals);
const char *totals_ranks(const struct totals *totals);
const char *mean_words(int64_t total_ns, int64_t count);

/* Joins texts as in `lead` + "a, b and 3 more.", with at most `shown` of them. Returns an interned
 * text, which is "" if there are none. */
const char *list_sentence(const char *lead, const GPtrArray *texts, guint shown);

/* Adds a finding with the ranks, the site and the remedy, which it takes over. The total time is
 * the first guess at the saving, and the time that the finding covers. If several of the call paths
 * lead to the finding's line, the engine lists them. The caller sets the message and the evidence;
 * the pointer is valid until the next finding is added. The sums must not be empty. */
struct finding *totals_finding(struct totals *totals, struct analysis_results *results,
                               enum finding_id id, const char *fix);

/* The same, with the finding's id and fix from a table. */
static inline struct finding *totals_advise(struct totals *totals, struct analysis_results *results,
                                            const struct advice *advice, bool in_acc)
{
    return totals_finding(totals, results, advice->finding,
                          in_acc && advice->acc_fix ? advice->acc_fix : advice->fix);
}

void totals_clear(struct totals *totals);

#endif
