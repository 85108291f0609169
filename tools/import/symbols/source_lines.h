/* Reads single lines of source files. A trace chooses the paths, and a trace may come from anyone.
 * So nothing but a regular file with the suffix of a programming language is ever read. Any thread
 * may call these functions. */
#ifndef WARPTRACE_IMPORT_SYMBOLS_SOURCE_LINES_H
#define WARPTRACE_IMPORT_SYMBOLS_SOURCE_LINES_H

#include <stdint.h>

#define SOURCE_DATE_NONE INT64_MIN /* for `recorded`: no file is read */

struct spool_header;

/* The path without links and `..`, interned. NULL unless a source file is there. */
const char *source_real_path(const char *file);

/* The line without its indentation, interned. NULL if there is no source file, or if it was changed
 * after `recorded` (nanoseconds since 1970), when the line may have moved. */
const char *source_line(const char *file, int line, int64_t recorded);

/* The `recorded` for the import of a spool whose last record has the time `end`. It is
 * SOURCE_DATE_NONE unless this user made the recording: someone else's spool must not copy local
 * files into a database. */
int64_t source_date_of_spool(const char *spool, const struct spool_header *header, int64_t end);

#endif
