/* Counts the messages that were sent and not received, and matches them with pending receives.
 *
 * A *channel* is a sender, a receiver, a communicator and a tag. Between two ranks of which one
 * lacks calls, only the pending sends are counted. */
#ifndef WARPTRACE_ANALYSES_DEBUG_PENDING_MESSAGES_H
#define WARPTRACE_ANALYSES_DEBUG_PENDING_MESSAGES_H

#include "tools/analyses/debug/job.h"

struct channel {
    int receiver, sender;
    int64_t comm, tag;
    int64_t open; /* sent, less received */
};

struct mail {
    const struct job *job;
    GHashTable *balances; /* of struct channel, until they are matched */
    GArray *unreceived; /* from then on: the channels with an excess, in the order of the fields */
};

struct mail mail_new(const struct job *job);
void mail_clear(struct mail *mail);

void mail_read(struct mail *mail, const struct standing *standing, struct reading *reading);

/* After all have been read: sets `is_matched` of the sends, receives and probes. */
void mail_match(struct mail *mail);

/* Of the unreceived ones. NULL if there is none. */
struct channel *mail_find(const struct mail *mail, struct channel wanted);

#endif
