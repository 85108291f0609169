/* Draws one real request: over the sectors that it fetches, or over the banks that it meets in. */
#ifndef WARPTRACE_ANALYSES_MEMORY_SKETCH_H
#define WARPTRACE_ANALYSES_MEMORY_SKETCH_H

#include <jansson.h>

#include "tools/analyses/memory/instruction.h"

/* Lines of ASCII, at most 90 wide, to be freed. Unless `is_whole`, only the first few sectors. */
char *sketch_text(const struct instruction *instruction, bool is_whole);

/* The same request as data. */
json_t *sketch_json(const struct instruction *instruction);

#endif
