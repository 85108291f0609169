/* For paths that come from a trace, and may therefore name anything. */
#ifndef WARPTRACE_BASE_FILES_H
#define WARPTRACE_BASE_FILES_H

/* Opens a regular file for reading, or returns -1 and sets errno. A FIFO, a device or a directory
 * is not opened, since that can block or have side effects. For these, errno is ENODEV. */
int open_regular(const char *path);

/* The absolute path without links and `..`, interned. NULL if nothing is there. */
const char *real_path(const char *path);

/* What follows the directory in the path: "" or a text that starts with a slash. NULL if the path
 * is not in the directory, or if either is NULL. This goes by the text alone. */
const char *path_below(const char *path, const char *directory);

#endif
