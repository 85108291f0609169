/* Resolves addresses in one host module to functions, files and lines, with libdw. */
#ifndef WARPTRACE_IMPORT_SYMBOLS_H
#define WARPTRACE_IMPORT_SYMBOLS_H

#include "tools/import/frames.h"

struct symbols;

/* NULL if the file is missing or has another build id: its names would be wrong. A module that
 * was built without an id is taken on trust. */
struct symbols *symbols_open(const char *path, const uint8_t *build_id, size_t build_id_size);
void symbols_close(struct symbols *symbols);

/* Appends the frames at an address in the file, inlined ones first. Always appends one. */
void symbols_resolve(struct symbols *symbols, uint64_t address, GArray *frames);

/* The full path, interned, of a source file that the module's compiler knew by this relative one.
 * Else the path as it is. */
const char *symbols_complete_path(struct symbols *symbols, const char *relative);

#endif
