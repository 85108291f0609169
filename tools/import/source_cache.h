/* The source lines of one import. source_line is slow when its callers alternate between files, as
 * the frames of a stack do, so each line is read once, and most of them file by file. */
#ifndef WARPTRACE_IMPORT_SOURCE_CACHE_H
#define WARPTRACE_IMPORT_SOURCE_CACHE_H

#include <stdint.h>

struct source_cache;

/* `recorded` is as for source_line. */
struct source_cache *source_cache_new(int64_t recorded);
void source_cache_free(struct source_cache *cache);

/* Announces a line that will be asked for. Paths must be interned, or NULL. */
void source_cache_expect(struct source_cache *cache, const char *file, int line);

/* As source_line. It also reads all lines of that file that were announced. */
const char *source_cache_line(struct source_cache *cache, const char *file, int line);

#endif
