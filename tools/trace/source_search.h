/* Finds the text of lines that a trace names but does not hold.
 *
 * A trace may come from anyone, so only two places are searched: the directories that the user gave
 * to --source-map, and the project of the current directory. Hidden files and folders in them are
 * left out, and so are links that lead out of them. */
#ifndef WARPTRACE_TRACE_SOURCE_SEARCH_H
#define WARPTRACE_TRACE_SOURCE_SEARCH_H

#include "tools/trace/site.h"

/* Call these two before any site is read. The texts must stay valid. */
void source_search_map(const char *from, const char *to);
void source_search_skip_project(void);

/* Returns the place with its file mapped, and with its text if that is found. `recorded` is in
 * nanoseconds since 1970. Any thread may call this. */
struct place source_search(struct place place, int64_t recorded);

/* Returns the real path of a source file that is on this machine but outside the places that are
 * searched. Returns NULL for any other file. */
const char *source_search_passed_over(const char *file);

#endif
