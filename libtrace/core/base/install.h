/* Finds the other installed files relative to the preload's own file, so that the tree can be
 * moved. */
#ifndef WARPTRACE_CORE_BASE_INSTALL_H
#define WARPTRACE_CORE_BASE_INSTALL_H

#include <limits.h>
#include <stdbool.h>

/* Resolves a path relative to the preload's directory. False if no such file can be read. */
bool install_find(const char *relative, char path[PATH_MAX]);

/* True if the path is that of a probe, as install_find gives it. */
bool install_holds(const char *path);

#endif
