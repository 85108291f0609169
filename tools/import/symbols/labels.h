/* Finds the name under which a framework's users know the work that a stack starts. */
#ifndef WARPTRACE_IMPORT_SYMBOLS_LABELS_H
#define WARPTRACE_IMPORT_SYMBOLS_LABELS_H

#include "tools/import/symbols/frames.h"

/* The outermost operator of PyTorch among the frames inside the blamed one, as in "aten::linear" or
 * "AddmmBackward0". `blamed` is as from frames_blame. The result is interned, or NULL. */
const char *frames_label(const GArray *frames, int blamed);

#endif
