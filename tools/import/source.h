/* Reads single lines of source files. */
#ifndef WARPTRACE_IMPORT_SOURCE_H
#define WARPTRACE_IMPORT_SOURCE_H

#include <stdint.h>

/* The line without its indentation, interned. NULL if the file is not at hand, or was changed
 * after `recorded` (nanoseconds since 1970), when the line may have moved. */
const char *source_line(const char *file, int line, int64_t recorded);

#endif
