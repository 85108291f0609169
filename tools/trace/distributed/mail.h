/* Records of one size, which the ranks of a team post to each other and then deliver together. */
#ifndef WARPTRACE_TRACE_DISTRIBUTED_MAIL_H
#define WARPTRACE_TRACE_DISTRIBUTED_MAIL_H

#include "tools/trace/distributed/team.h"

struct mail {
    struct team team;
    guint tag;
    GArray *own;         /* what this rank has posted to itself */
    struct wire *others; /* by rank */
};

struct mail mail_new(struct team team, guint tag, size_t record_size);
void mail_clear(struct mail *mail);

void mail_post(struct mail *mail, guint to, const void *record);
void mail_post_to_all(struct mail *mail, const void *record);

/* All ranks must call this. Returns a new array of the records for this rank: its own first, and
 * then those of the others by rank. `flags` may be NULL. Otherwise it gets the bits that any rank
 * has set in it, so that all can decide alike whether to go on. */
GArray *mail_deliver(struct mail *mail, unsigned *flags);

/* All ranks must call this. Returns a new array with the record of each, in the order above. */
GArray *mail_collect(struct team team, const void *record, size_t size);

/* All ranks must call this. True if `is_true` holds on any of them. */
bool mail_any(struct team team, bool is_true);

#endif
