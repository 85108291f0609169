/* Decides whether the live allocations of a site are a leak.
 *
 * An *iteration* of a site is the time from one of its allocations to the next one that follows a
 * kernel launch. A leak leaves memory behind in the iterations of a loop that does the program's
 * work. A loop that only sets up arrays for later work is none, and neither is a growing cache. */
#ifndef WARPTRACE_ANALYSES_DEBUG_LEAK_EVIDENCE_H
#define WARPTRACE_ANALYSES_DEBUG_LEAK_EVIDENCE_H

#include "tools/analyses/debug/device_memory.h"

#define LEAK_ITERATIONS_MIN 4 /* that leave memory behind */

/* The kernels of the batch's process, for leak_iterations. The caller frees the array. */
GArray *leak_read_kernels(const struct batch *batch);

/* The iterations over which the site's memory has grown, or 0 if it was only set up. */
int64_t leak_iterations(const struct batch *batch, const struct site_memory *site,
                        const GArray *kernels);

struct caching_allocator {         /* it keeps freed blocks, so the trace sees none of the frees */
    const char *function, *module; /* patterns for one of its frames */
    const char *name;
    const char *advice; /* how to see what the program really holds */
};

/* The allocator that has made the site's allocations, or NULL. */
const struct caching_allocator *leak_caching_allocator(const struct batch *batch,
                                                       const struct site_memory *site);

#endif
