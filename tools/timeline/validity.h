/* Which recorded times of GPU work can be believed. */
#ifndef WARPTRACE_TIMELINE_VALIDITY_H
#define WARPTRACE_TIMELINE_VALIDITY_H

#include <stdbool.h>
#include <stdint.h>

#include "tools/trace/trace.h"

#define CLOCK_SLACK_NS 100000 /* by which work may seem to start before its call */

static inline bool times_are_valid(int64_t start, int64_t duration)
{
    return start > 0 && duration > 0 && start < TIME_MAX && duration < DURATION_MAX;
}

/* Of a call's work. `call_start` is 0 if the call is not known. */
static inline int64_t earliest_start(const struct process *process, int64_t call_start)
{
    return call_start ? call_start - CLOCK_SLACK_NS : process->start;
}

#endif
