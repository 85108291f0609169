/* One run as `diff` and `check` see it, and what can be concluded from it. Texts are interned. */
#ifndef WARPTRACE_COMPARE_SIDE_H
#define WARPTRACE_COMPARE_SIDE_H

#include "tools/compare/facts.h"

struct side {
    struct selection selection;
    struct document report; /* with all findings, however small */
    struct facts facts;
};

/* Steady state without our overhead. 0 if there is none. */
static inline int64_t side_steady_ns(const struct side *side)
{
    return side->report.steady_ns;
}

/* What the finding would save, also if that is only a suspicion. SAVING_UNKNOWN if nothing says. */
int64_t side_saving_ns(const struct finding *finding);

/* True if `report` shows it without --all. */
bool side_shows(const struct side *side, const struct finding *finding);

/* False for a kernel that only the memory pass saw, where a filter has chosen by time. */
bool side_has_kernel(const struct side *side, const struct item *kernel);

/* Why the selected runs are not the whole of a program that ended well, or NULL. */
const char *side_flaw(const struct side *side);

/* False if a process of its timeline died or still runs, so that its times stop short. */
bool side_has_ended(const struct side *side);

/* Why the run does not hold what is needed, or NULL. `needs` has bits of enum requirement. */
const char *side_unmet(const struct side *side, unsigned needs);

/* The same for a finding's id. */
const char *side_blind_to(const struct side *side, enum finding_id id);

/* Adds a warning for each way in which two runs may not have done the same work. */
void sides_warn(const struct side *a, const struct side *b, GArray *warnings);

/* How far two steady states may differ and count as the same, in nanoseconds. */
double side_steady_noise(const struct side *a, const struct side *b);

#endif
