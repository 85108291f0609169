/* Records a tiny run of the bundled solver, for `doctor`. */
#ifndef WARPTRACE_CMD_TRIAL_H
#define WARPTRACE_CMD_TRIAL_H

#include "tools/cmd/counts.h"

struct trial {
    const char *backend;
    bool is_memory_pass;
    char **launcher;     /* or NULL */
    bool records_inside; /* `warptrace record` follows the launcher; else that has the preload */

    /* What came of it: */
    int64_t counts[COUNT_KINDS];
    int runs, processes, hosts, world_size;
    int64_t clock_error; /* the largest, or -1 if one is unknown */
    char *problem; /* the first complaint of the launcher, the solver or the preload, or NULL */
};

/* With a launcher, the trace goes under the present directory, which other hosts must see. The
 * caller frees `problem`. */
void trial_run(struct trial *trial);

#endif
