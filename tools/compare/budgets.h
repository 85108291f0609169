/* What `check` says: each budget beside what was measured. One that cannot be judged is not met. */
#ifndef WARPTRACE_COMPARE_BUDGETS_H
#define WARPTRACE_COMPARE_BUDGETS_H

#include "tools/compare/side.h"

enum budget_kind {
    BUDGET_FORBID,
    BUDGET_IDLE_SHARE,
    BUDGET_IDLE_NS,
    BUDGET_SLOWDOWN, /* a share, so 0.1 allows 1.1 times the baseline */
    BUDGET_SECTORS,
    BUDGET_WAVEFRONTS,
    BUDGET_BYTES,
    BUDGET_LAUNCHES,
    BUDGET_KERNELS_MIN,
    BUDGET_RANKS_MIN
};

struct budget {
    enum budget_kind kind;
    const char *flag;
    double limit;
    enum finding_id id; /* that is forbidden */
    bool is_incidental; /* it is about MPI, and came with a pattern that is not */
};

struct examination {
    const GArray *budgets;
    const struct side *side;     /* NULL if the filter matches nothing */
    const struct side *baseline; /* or NULL */
    const char *objection;       /* why nothing can pass, or NULL */
    bool counts_all;             /* findings, however small */
    struct document *document;
};

/* True if all pass. The forbidden findings move from the side's report to the document. */
bool budgets_judge(const struct examination *examination);

#endif
