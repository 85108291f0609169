/* Follows NCCL's operations from their capture to each launch of their CUDA graph. */
#ifndef WARPTRACE_IMPORT_SPOOL_NCCL_GRAPHS_H
#define WARPTRACE_IMPORT_SPOOL_NCCL_GRAPHS_H

#include "tools/import/writer.h"

/* Adds a row of `nccl_op` for each captured operation and each launch, also if its kernel has not
 * ended. Unless `is_whole`, a row needs its kernel. Reads the temporary tables `graph_change` and
 * `nccl_kernel`. */
void nccl_graphs_add_replays(struct writer *writer, bool is_whole);

#endif
