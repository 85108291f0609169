/* Blames work that a framework does on a thread of its own on the line that has asked for it.
 *
 * PyTorch runs a backward pass on autograd's thread, and XLA times kernels on a pool of threads.
 * Those *workers* have no frame of the user's, and the *caller* sleeps meanwhile. A caller is taken
 * to wait from an event of its own inside the function that hands the work over, until its next
 * event. A worker's event gets that caller's frames if exactly one thread waits.
 *
 * JAX *queues* its copies for workers, and its caller makes no call meanwhile. Only a few samples
 * see the caller in a function that queues. If all such samples after the calls of one stack have
 * the same line, that line gets the work after each of those calls. Without such samples, an upload
 * is an argument of the next call. */
#ifndef WARPTRACE_IMPORT_HANDOFFS_H
#define WARPTRACE_IMPORT_HANDOFFS_H

#include "tools/import/writer.h"

/* Gives new stacks to the calls and host samples of workers. Call it when all calls, samples and
 * stacks are written, in a database of one process. `has_all_calls` says that none is missing. */
void handoffs_join(struct writer *writer, bool has_all_calls);

#endif
