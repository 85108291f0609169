/* Lets the workers of a team make the digests of their shares. Each sends all of its digests at
 * once, and then serves its shard of the graph until rank 0 frees the links. */
#ifndef WARPTRACE_ENGINE_REMOTE_H
#define WARPTRACE_ENGINE_REMOTE_H

#include "tools/engine/digest.h"

/* Starts a team of this size, and gives it to the links. The plan must have its allotments. */
struct remote *remote_start(struct plan *plan, struct links *links, guint size);

/* Waits for the digest of the process with this index. Returns false if the caller must make it.
 * Any thread may call this, and it must be called for each process. */
bool remote_take(struct remote *remote, guint index, struct wire *digest);

void remote_free(struct remote *remote);

#endif
