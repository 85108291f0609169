/* A stage is a set of switches on the one solver. Each switch that is off plants a problem that
 * real ports have. All stages compute the same fields. */
#ifndef FDTD_STAGE_H
#define FDTD_STAGE_H

#include <stdbool.h>

struct stage {
    const char *name;
    bool resident;  /* off: the host adds the source and checks Ez, which travels every step */
    bool coalesced; /* off: neighbouring threads walk k, the slowest index */
    bool pinned;    /* off: the host's buffers are pageable */
    bool queued;    /* off: the host waits after every kernel and copy */
    bool overlap;   /* off: halos travel only after the whole slab is updated */
};

#endif
