/* What `diff` says: what went, came and changed from run A to run B. */
#ifndef WARPTRACE_COMPARE_CHANGES_H
#define WARPTRACE_COMPARE_CHANGES_H

#include "tools/compare/match.h"

enum status {
    STATUS_GONE,
    STATUS_NEW,
    STATUS_BETTER,
    STATUS_WORSE,
    STATUS_CHANGED, /* in name, count or bytes, but not in time */
    STATUS_UNKNOWN, /* one of the runs cannot show it */
    STATUS_SAME
};

struct comparison {
    const struct side *a, *b;
    bool wants_all; /* rows, also those that stayed the same */
    struct document *document;
};

void changes_tell(const struct comparison *comparison);

json_t *status_cell(enum status status);

/* Less is better. */
enum status status_of(double a, double b, double noise);

/* Puts the last table's rows that changed on the terminal, under this title. */
void changes_show(const struct comparison *comparison, const char *title);

/* outcome.c: the table of findings, and A's predicted saving beside the real one */
void outcome_tell(const struct comparison *comparison, const GArray *findings);

/* True if both runs have a timeline, and that goes to their end. */
bool changes_are_timed(const struct comparison *comparison);

#endif
