/* What a fix would change in the graph. */
#ifndef WARPTRACE_GRAPH_REMEDY_H
#define WARPTRACE_GRAPH_REMEDY_H

#include "tools/graph/graph.h"

enum change {
    CAP_LEAD, /* to at most this much */
    CAP_DELAY,
    CAP_OWN,
    SCALE_OWN,
    ADD_LEAD, /* this and the rest are for single nodes only; no time falls below 0 by it */
    ADD_OWN,
    ADD_DELAY,  /* which may */
    ERASE,      /* the node waits for its `prev` alone, and takes no time */
    DROP_CALL,  /* nor does it wait after that */
    DROP_LAUNCH /* the work starts at once, and takes at most this long */
};

struct edit {
    uint32_t target : 28; /* an activity, or a node's place in its page or beyond */
    unsigned change : 4;  /* enum change */
    float value;
};

struct remedy {      /* zeroed is empty */
    GArray *buckets; /* of edits, by node; NULL without any */
    GArray *rules;   /* struct edit, or NULL */
};

void remedy_edit(struct remedy *remedy, uint32_t node, enum change change, double value);

/* The call is not made, nor the few instructions before it. */
void remedy_drop_call(struct remedy *remedy, const struct call *call);

/* For all nodes of an activity. */
void remedy_rule(struct remedy *remedy, uint32_t activity, enum change change, double value);

/* Moves all of `more` into `remedy`. */
void remedy_take(struct remedy *remedy, struct remedy *more);

/* Likewise for that of a part of the graph, whose nodes have moved by so much. */
void remedy_take_part(struct remedy *remedy, struct remedy *more, uint32_t by);

void remedy_clear(struct remedy *remedy);

/* Must be called between an edit and remedy_edits_of. */
void remedy_sort(struct remedy *remedy);

/* Replaces `edits` by those of a page, in the order in which they were made. Their targets count
 * from its first node. Any thread may ask. */
void remedy_edits_of(const struct remedy *remedy, guint page, GArray *edits);

static inline float time_plus(float time, float more)
{
    return MAX(time + more, MIN(time, 0));
}

void edit_apply(const struct edit *edit, float *lead, float *delay, float *own);

#endif
