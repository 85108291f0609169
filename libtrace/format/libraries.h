/* Finds the libraries that are loaded at run time, for the probes and for `warptrace doctor`.
 * All are opened RTLD_LOCAL, so that none of their symbols shadows one of the program's. */
#ifndef WARPTRACE_FORMAT_LIBRARIES_H
#define WARPTRACE_FORMAT_LIBRARIES_H

#include <stdbool.h>
#include <stddef.h>

#define LIBUNWIND_SONAME "libunwind.so.8"
#define LIBGCC_SONAME "libgcc_s.so.1"
#define CUDA_DRIVER_SONAME "libcuda.so.1"
#define SANITIZER_SONAME "libsanitizer-public.so"

/* NULL if it is missing, and always on POWER: there it crashes on a frame that it has no table for.
 */
void *libunwind_open(void);

/* A library of the CUDA toolkit is looked for in this order: the copy that the process has loaded
 * already, WARPTRACE_CUDA_HOME, the library path, `built_with` (the directory that configure
 * found), CUDA_HOME, CUDA_PATH and /usr/local/cuda. Both functions return NULL if there is none. */

typedef bool library_test(const char *path);

/* Here `built_with` comes before the library path, and a file that `accepts` refuses is passed
 * over. Last comes the copy that `make install` puts beside the probe, if ./bootstrap fetched one.
 */
void *sanitizer_library_open(const char *built_with, library_test *accepts);

/* Opens the CUPTI of the program's CUDA version, and stores that version. It is the version of the
 * CUPTI or the shared runtime that the process has loaded, and then the runtime's own folder comes
 * before the library path. Without either, and failing that, it is the newest that the driver can
 * serve. */
void *cupti_library_open(const char *built_with, int *major);

struct symbol {
    const char *name;
    void *pointer; /* the address of the function pointer to fill */
};

/* Returns NULL, or the name of the first symbol that the library lacks. */
const char *symbols_load(void *library, const struct symbol *symbols, size_t count);

#endif
