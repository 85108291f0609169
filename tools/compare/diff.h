/* The results of `diff`: what is gone, new or changed from run A to run B. */
#ifndef WARPTRACE_COMPARE_DIFF_H
#define WARPTRACE_COMPARE_DIFF_H

#include "tools/compare/profile.h"

enum status {
    STATUS_GONE,
    STATUS_NEW,
    STATUS_BETTER,
    STATUS_WORSE,
    STATUS_CHANGED, /* the name, count or bytes differ, but the time does not */
    STATUS_UNKNOWN, /* one of the runs lacks the data */
    STATUS_SAME
};

struct diff {
    const struct profile *a, *b;
    bool shows_all; /* the terminal also shows the rows that stayed the same */
    struct document *document;

    /* Set by diff_run: */
    bool is_timed;   /* both runs have a timeline that reaches their end */
    double noise_ns; /* of steady state */
    json_t *shown;   /* the rows of the current table that the terminal shows */
};

/* Fills the document. */
void diff_run(struct diff *diff);

json_t *status_cell(enum status status);

/* Compares two quantities, of which the smaller is the better. */
enum status status_of(double a, double b, double noise);

/* Returns the last row of a table. The terminal will show that row if its status is a change. */
json_t *diff_mark_row(const struct diff *diff, json_t *rows, enum status status);

/* Ends the current table, and gives the terminal its changed rows under this title. */
void diff_end_table(struct diff *diff, const char *title);

/* diff_findings.c adds the table of findings, and A's predicted saving beside the real one. */
void diff_findings(struct diff *diff, const GArray *matches);

/* match.c pairs the kernels, copies and findings of two runs. */

struct match {
    const void *a, *b; /* struct work_stats or struct finding; one of the two may be NULL */
};

/* Each returns an array of struct match: all of A in their order, then those that only B has. */
GArray *match_kernels(const struct profile *a, const struct profile *b);
GArray *match_copies(const struct profile *a, const struct profile *b);
GArray *match_findings(const struct profile *a, const struct profile *b, const GArray *kernels);

/* True if two names differ only in template arguments, or in the numbers that compilers add. */
bool match_is_same_stem(const char *a, const char *b);

#endif
