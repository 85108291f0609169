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

/* Returns NULL if libunwind is missing. Always returns NULL on POWER, where libunwind crashes on a
 * frame that has no unwind table. */
void *libunwind_open(void);

/* The next two functions search for a library of the CUDA toolkit in this order: the copy that the
 * process has loaded already, WARPTRACE_CUDA_HOME, the library path, `built_with` (the directory
 * that configure found), CUDA_HOME, CUDA_PATH and /usr/local/cuda. They return NULL if they find
 * none. */

typedef bool library_test(const char *path);

/* For the Sanitizer API, `built_with` comes before the library path, and a file that `accepts`
 * refuses is skipped. The last choice is the copy that `make install` puts beside the probe, if
 * ./bootstrap has fetched one. */
void *sanitizer_library_open(const char *built_with, library_test *accepts);

/* Opens the CUPTI for the program's CUDA version, and stores the major version. If the process has
 * loaded a CUPTI or a shared CUDA runtime, that library gives the version, and its folder is
 * searched before the library path. Otherwise, or if that search fails, it opens the newest CUPTI
 * that the driver supports. */
void *cupti_library_open(const char *built_with, int *major);

struct symbol {
    const char *name;
    void *pointer; /* the address of the function pointer to fill */
};

/* Returns NULL, or the name of the first symbol that the library lacks. */
const char *symbols_load(void *library, const struct symbol *symbols, size_t count);

#endif
