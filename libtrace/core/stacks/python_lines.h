/* Decodes the table of lines of a Python code object. CPython's own function for that also reads
 * the data of debuggers and coverage tools, which a signal may find half written. */
#ifndef WARPTRACE_CORE_STACKS_PYTHON_LINES_H
#define WARPTRACE_CORE_STACKS_PYTHON_LINES_H

#include <stddef.h>
#include <stdint.h>

/* Returns by how many lines the instruction at this offset in bytes follows the code's first line.
 * It is 0 if the instruction has no line. Any bytes are safe to pass. */
int python_line_distance(int minor_version, const uint8_t *table, size_t size, int offset);

#endif
