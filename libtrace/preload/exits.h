/* Finishes the recording when the program ends by exit, quick_exit, _exit or exec. */
#ifndef WARPTRACE_PRELOAD_EXITS_H
#define WARPTRACE_PRELOAD_EXITS_H

#include <stdbool.h>

/* Registers our exit handlers so that they run last. `is_late` means that other code may have
 * registered its handlers already. */
void exits_watch(bool is_late);

#endif
