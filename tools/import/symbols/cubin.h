/* Resolves instructions in a GPU code image to source lines, with libdw and no CUDA. */
#ifndef WARPTRACE_IMPORT_SYMBOLS_CUBIN_H
#define WARPTRACE_IMPORT_SYMBOLS_CUBIN_H

#include "tools/import/symbols/frames.h"

struct cubin;

/* Changes the image, which must outlive the result. NULL if it is no ELF file. */
struct cubin *cubin_open(void *image, size_t size);
void cubin_close(struct cubin *cubin);

/* Appends the frames at an offset in a function, inlined ones first. Appends none if the image
 * has no line for it, as without nvcc -lineinfo. */
void cubin_resolve(struct cubin *cubin, const char *function, uint64_t offset, GArray *frames);

#endif
