/* The few sentences that say how a job ended and what holds it up. */
#ifndef WARPTRACE_ANALYSES_DEBUG_STORY_H
#define WARPTRACE_ANALYSES_DEBUG_STORY_H

#include "tools/analyses/debug/parts.h"

struct story {
    const struct blocking *blocking;
    const struct job *job;
    const struct standing *first; /* to die, and not with all others; or NULL */
    GPtrArray *blamed;
    const char *cause; /* or NULL */
    GString *text;
};

/* Adds a sentence. The first cause that is not NULL stands. */
void story_say(struct story *story, const char *cause, const char *sentence);

/* deaths.c. Returns the job's state. */
const char *deaths_tell(struct story *story);
json_t *deaths_first_json(const struct job *job, const struct standing *first);

/* obstacles.c */
void obstacles_tell(struct story *story, bool has_deadlock);

#endif
