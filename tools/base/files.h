/* Handles paths safely. A path that comes from a trace may name anything. */
#ifndef WARPTRACE_BASE_FILES_H
#define WARPTRACE_BASE_FILES_H

/* Opens a regular file for reading, or returns -1 and sets errno. A FIFO, a device or a directory
 * is not opened, since that can block or have side effects. For these, errno is ENODEV. */
int open_regular(const char *path);

/* Returns the absolute path without links and `..`, interned, or NULL if no file is there. */
const char *real_path(const char *path);

/* Returns what follows the directory in the path: "" or a text that starts with a slash. Returns
 * NULL if the path is not in the directory, or if either is NULL. Only the texts are compared. */
const char *path_below(const char *path, const char *directory);

#endif
