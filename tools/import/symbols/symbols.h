/* Resolves addresses in one host module to functions, files and lines, with libdw. */
#ifndef WARPTRACE_IMPORT_SYMBOLS_SYMBOLS_H
#define WARPTRACE_IMPORT_SYMBOLS_SYMBOLS_H

#include "libtrace/format/records.h"
#include "tools/import/symbols/frames.h"

struct symbols;

/* NULL if the file is missing or is another build than the record's: its names would be wrong. */
struct symbols *symbols_open(const char *path, const struct module_record *record);
void symbols_close(struct symbols *symbols);

/* Appends the frames at an address in the file, inlined ones first. Always appends one. */
void symbols_resolve(struct symbols *symbols, uint64_t address, GArray *frames);

/* The full path, interned, of a source file that the module's compiler knew by this relative one.
 * Else the path as it is. */
const char *symbols_complete_path(struct symbols *symbols, const char *relative);

/* An interned sentence about the first debug data that was needed and could not be read, or NULL.
 */
const char *symbols_problem(const struct symbols *symbols);

#endif
