/* Reads a run for `diff` or `check`. */
#ifndef WARPTRACE_CMD_SIDES_H
#define WARPTRACE_CMD_SIDES_H

#include "tools/cmd/command.h"
#include "tools/compare/side.h"

/* `run` is as for --run, or NULL. The side must be cleared even after a failure, and before its
 * trace is closed. A zeroed one may be cleared too. */
bool side_read(struct side *side, const struct trace *trace, const char *run,
               const struct invocation *invocation, GError **error);
void side_clear(struct side *side);

/* Says in a document what was read, after `name`, and returns the same for JSON. */
json_t *side_introduce(const struct side *side, const char *name, struct document *document);

#endif
