/* Decides which rank of mpirun reads each process, and then holds its part of the graph. Without
 * mpirun, rank 0's share is all of them. */
#ifndef WARPTRACE_ENGINE_SHARES_H
#define WARPTRACE_ENGINE_SHARES_H

#include "tools/base/task.h"
#include "tools/engine/digest.h"

struct allotment { /* of one process */
    int64_t bytes; /* that its timeline takes in memory, roughly */
    int64_t rank;
};

/* Sets the plan's `allotments` and `is_large`. Returns the size of the team, at most `ranks`.
 * `whole` is the plan's run with the ranks that the filter hides. */
guint shares_allot(struct plan *plan, const struct run *whole, guint ranks);

/* Runs a pipeline that reads processes, within a budget of memory. It must have `bytes`. */
void shares_read(const struct plan *plan, struct pipeline pipeline);

#endif
