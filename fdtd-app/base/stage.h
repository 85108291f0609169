/* A *stage* is a set of switches on the solver. Each switch that is off adds a performance problem
 * that real GPU ports have. All stages compute the same fields. */
#ifndef FDTD_BASE_STAGE_H
#define FDTD_BASE_STAGE_H

#include <stdbool.h>

#define STRIP_ROWS 6 /* rows in each copy of a halo that is not packed */

struct stage {
    const char *name, *change;
    bool resident;  /* off: Ez is copied each step, so the host can add sources and check it */
    bool coalesced; /* off: neighbouring threads walk k, the slowest index */
    bool packed;    /* off: a halo is copied in strips, through pageable memory */
    bool queued;    /* off: the host waits for each copy, and for each slice of an update */
    bool overlap;   /* off: halos travel only after the whole slab is updated */
    bool tuned;     /* off: the CPML's memory for the x faces has x as its slowest index, a thread
                       takes one cell, and halos always go through the host */
    bool fused;     /* on: H and E are updated in one pass, where the back end can */
    bool tiled;     /* on: a block reads its neighbours through shared memory */
};

extern const struct stage stages[]; /* the last has no name */

#endif
