/* The DWARF data of one host module, which may lie in separate files: lines and inlined calls. */
#ifndef WARPTRACE_IMPORT_SYMBOLS_DEBUG_DATA_H
#define WARPTRACE_IMPORT_SYMBOLS_DEBUG_DATA_H

#include <elfutils/libdwfl.h>

#include "tools/import/symbols/frames.h"

struct debug_data;

/* Never NULL. The module must outlive the result. */
struct debug_data *debug_data_open(Dwfl_Module *module);
void debug_data_close(struct debug_data *data);

/* Appends a frame for each inlined call at the frame's address, innermost first. Then it gives
 * `frame` the place in the function that holds them, and returns that function's name or NULL. */
const char *debug_data_resolve(struct debug_data *data, struct frame *frame, GArray *inlined);

/* These do the work of symbols_complete_path and symbols_problem; see symbols.h. */
const char *debug_data_complete_path(struct debug_data *data, const char *relative);
const char *debug_data_problem(const struct debug_data *data);

#endif
