/* A *remedy* lists what a fix would change in the graph. Values are nanoseconds, or a factor for
 * SCALE_OWN. One thread may edit a remedy at a time. */
#ifndef WARPTRACE_GRAPH_REMEDY_H
#define WARPTRACE_GRAPH_REMEDY_H

#include "tools/graph/graph.h"

enum change {
    CAP_LEAD, /* a CAP_ shortens that time to at most the value */
    CAP_DELAY,
    CAP_OWN,
    SCALE_OWN,
    ADD_LEAD, /* this and the rest apply to single nodes; the sum stays at least 0 */
    ADD_OWN,
    ADD_DELAY,  /* the sum may be negative */
    ERASE,      /* the node waits for its `prev` alone, and takes no time */
    DROP_CALL,  /* like ERASE, and the lead becomes 0 too */
    DROP_LAUNCH /* the work starts at once, and takes at most the value */
};

struct edit {
    uint32_t target : 28; /* an activity, or a node's index in its page or bucket */
    unsigned change : 4;  /* enum change */
    float value;
};

struct receipt {         /* for edits that a worker keeps; see receipts.h */
    guint shard, number; /* an index into that worker's kept remedies */
    uint32_t by;
    double factor;
};

struct remedy {       /* zeroed is empty */
    GArray *buckets;  /* of edits, by node; NULL without any */
    GArray *rules;    /* struct edit, or NULL */
    GArray *receipts; /* struct receipt, or NULL */
};

static inline bool remedy_has_edits(const struct remedy *remedy)
{
    return remedy->buckets || remedy->receipts;
}

void remedy_edit(struct remedy *remedy, uint32_t node, enum change change, double value);

/* Removes the call, and the few instructions before it. */
void remedy_drop_call(struct remedy *remedy, const struct call *call);

/* Applies a change to all nodes of an activity. */
void remedy_rule(struct remedy *remedy, uint32_t activity, enum change change, double value);

/* Moves all of `more` into `remedy`. */
void remedy_take(struct remedy *remedy, struct remedy *more);

/* Copies the edits of `more`, for nodes that have moved by the offset `by`, and with their values
 * times `factor`. Only sums may have a factor other than 1. */
void remedy_add_copy(struct remedy *remedy, const struct remedy *more, uint32_t by, double factor);

/* Like remedy_take, for the remedy of a part whose nodes have moved by the offset `by`. */
void remedy_take_part(struct remedy *remedy, struct remedy *more, uint32_t by);

/* `pages` is from layout_finish. */
void remedy_renumber(struct remedy *remedy, const guint *pages);

void remedy_clear(struct remedy *remedy);

struct edit_reader { /* begins with the remedy alone, and must be read to the end */
    const struct remedy *remedy;
    guint buckets; /* that were begun */
    struct cursor edits;
    uint32_t node; /* of the latest edit */
};

/* Returns NULL after the last edit that this rank holds. */
const struct edit *remedy_next_edit(struct edit_reader *reader);

/* Must be called between an edit and remedy_edits_of. */
void remedy_sort(struct remedy *remedy);

/* Fills `edits` with the edits of a page, in the order in which they were made. Their targets count
 * from the page's first node. Any thread may call this. */
void remedy_edits_of(const struct remedy *remedy, guint page, GArray *edits);

static inline float time_plus(float time, float more)
{
    return MAX(time + more, MIN(time, 0));
}

void edit_apply(const struct edit *edit, float *lead, float *delay, float *own);

#endif
