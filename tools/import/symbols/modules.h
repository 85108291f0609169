/* The executable and the libraries of a recorded process: which lay where and when, and the frames
 * at an address. A file that was loaded many times is opened once. */
#ifndef WARPTRACE_IMPORT_SYMBOLS_MODULES_H
#define WARPTRACE_IMPORT_SYMBOLS_MODULES_H

#include "libtrace/format/records.h"
#include "tools/import/symbols/frames.h"

struct modules;

struct modules *modules_new(void);
void modules_free(struct modules *modules);

void modules_add(struct modules *modules, const struct module_record *record, const char *path);

/* Makes the modules up to that ordinal the loaded ones. A later module hides an earlier one at the
 * same addresses, as after dlclose. Call it after the last modules_add, with ascending ordinals. */
void modules_load_until(struct modules *modules, uint64_t ordinal);

/* The frames at an address in the process, inlined ones first. They belong to `modules`. NULL if no
 * loaded module lies there, or if the module is one of the recorder's. */
GArray *modules_resolve(struct modules *modules, uint64_t address);

/* As symbols_complete_path, for the executable. The path must be interned. */
const char *modules_complete_path(struct modules *modules, const char *relative);

/* Interned sentences that say which files have failed to give their functions or lines. The caller
 * frees the array. */
GPtrArray *modules_problems(const struct modules *modules);

#endif
