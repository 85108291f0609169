/* Puts an instruction's pattern into the words of its source. Texts are to be freed. */
#ifndef WARPTRACE_ANALYSES_MEMORY_ADVICE_H
#define WARPTRACE_ANALYSES_MEMORY_ADVICE_H

#include "tools/analyses/memory/instruction.h"

/* These are static. */
const char *pattern_name(enum pattern_kind kind);
const char *op_name(enum access_op op);

/* A clause that says what the addresses do. */
char *advice_cause(const struct instruction *instruction, bool is_openacc);
char *advice_fix(const struct instruction *instruction, bool is_openacc);

/* The variable that a line of source allocates, or NULL. */
char *advice_array_name(const char *source);

#endif
