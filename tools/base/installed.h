/* Finds the files of the installation, even if it was moved. The caller frees the paths. */
#ifndef WARPTRACE_BASE_INSTALLED_H
#define WARPTRACE_BASE_INSTALLED_H

/* `name` is relative to the directory of the programs. */
char *installed_file(const char *name);

/* `name` is relative to the directory of the libraries. */
char *installed_library(const char *name);

#endif
