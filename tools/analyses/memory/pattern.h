/* Says from the addresses why the instructions of one launch waste what they do. */
#ifndef WARPTRACE_ANALYSES_MEMORY_PATTERN_H
#define WARPTRACE_ANALYSES_MEMORY_PATTERN_H

#include "tools/analyses/memory/instruction.h"

/* Sets the pattern of each struct instruction, and reorders them. Returns the bytes that the launch
 * must read and write in global memory, where what several instructions share counts once. */
double patterns_find(GArray *instructions);

bool is_fortran(const char *file);

#endif
