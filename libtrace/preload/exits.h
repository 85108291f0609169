/* The ways in which a program ends: exit, quick_exit, _exit and exec. */
#ifndef WARPTRACE_PRELOAD_EXITS_H
#define WARPTRACE_PRELOAD_EXITS_H

#include <stdbool.h>

/* Registers our exit handlers, to run last. `is_late` if other code may have registered its own. */
void endings_watch(bool is_late);

#endif
