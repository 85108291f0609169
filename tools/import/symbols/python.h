/* Joins the Python frames of a stack with its native ones, and says whose code each is. */
#ifndef WARPTRACE_IMPORT_SYMBOLS_PYTHON_H
#define WARPTRACE_IMPORT_SYMBOLS_PYTHON_H

#include "tools/import/symbols/frames.h"

/* The texts must be interned. The file is empty for a frame that stands for others. */
struct frame python_frame(const char *function, const char *file, int line);

/* Puts `python` into `native`, in place of the native frames that run them. Both arrays have struct
 * frame, innermost first. Call it before frames_blame. */
void python_join(GArray *native, const GArray *python);

#endif
