/* Which recorded times of GPU work can be believed. */
#ifndef WARPTRACE_ANALYSIS_TIMELINE_VALIDITY_H
#define WARPTRACE_ANALYSIS_TIMELINE_VALIDITY_H

#include <stdbool.h>
#include <stdint.h>

#define CLOCK_SLACK_NS 100000 /* by which work may seem to start before its call */

/* The upper bounds keep sums of times from overflowing. */
static inline bool times_are_valid(int64_t start, int64_t duration)
{
    return start > 0 && duration > 0 && start < INT64_MAX / 4 && duration < INT64_MAX / 4;
}

#endif
