/* Finds the files of the installed tree, wherever that has been moved. Paths are to be freed. */
#ifndef WARPTRACE_BASE_INSTALLED_H
#define WARPTRACE_BASE_INSTALLED_H

/* By its path from the program directory. */
char *installed_file(const char *name);

/* By its path from the library directory. */
char *installed_library(const char *name);

#endif
