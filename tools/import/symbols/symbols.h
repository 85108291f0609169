/* Resolves addresses in one host module to functions, files and lines, with libdw. */
#ifndef WARPTRACE_IMPORT_SYMBOLS_SYMBOLS_H
#define WARPTRACE_IMPORT_SYMBOLS_SYMBOLS_H

#include "libtrace/format/records.h"
#include "tools/import/symbols/frames.h"

struct symbols;

/* Returns NULL if the file is missing or is of another build, whose names would be wrong. */
struct symbols *symbols_open(const char *path, const struct module_record *record);
void symbols_close(struct symbols *symbols);

/* Appends the frames at an address in the file, inlined ones first. It appends at least one. */
void symbols_resolve(struct symbols *symbols, uint64_t address, GArray *frames);

/* The full path, interned, of a source file that the module's compiler knew by this relative one.
 * If there is no such file, it returns `relative`. */
const char *symbols_complete_path(struct symbols *symbols, const char *relative);

/* An interned sentence about the first debug data that could not be read, or NULL. */
const char *symbols_problem(const struct symbols *symbols);

#endif
