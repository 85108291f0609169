/* Finds the host time between calls that is only the cost of making them.
 *
 * An interpreter or a library may need tens of microseconds to get from one launch to the next.
 * That *dispatch* is a part of the launch: fewer launches make less of it, and nothing else does.
 */
#ifndef WARPTRACE_TIMELINE_DISPATCH_H
#define WARPTRACE_TIMELINE_DISPATCH_H

#include "tools/timeline/timeline.h"

/* Turns such stretches from host work into short ones. Call it after timeline_link. */
void timeline_find_dispatch(struct timeline *timeline);

#endif
