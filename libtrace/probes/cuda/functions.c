#include "libtrace/probes/cuda/functions.h"

#include <string.h>

_Atomic uint8_t cuda_trait_cache[2][CALLBACK_ID_LIMIT];

/* A function has the traits of all rows that match its name. */
static const struct row {
    enum {
        AT_START,
        ANYWHERE
    } position;
    const char *text;
    enum cuda_trait trait;
} rows[] = {
    /* The runtime calls some of these around each launch, and their callbacks alone would add 0.1
     * microseconds to it. The others fail as a way to answer "no", or return no error code. */
    {AT_START, "__cuda", TRAIT_IGNORED},
    {AT_START, "cuCtxGet", TRAIT_IGNORED},
    {AT_START, "cuFuncGet", TRAIT_IGNORED},
    {AT_START, "cuGetErr", TRAIT_IGNORED},
    {AT_START, "cuGetProcAddress", TRAIT_IGNORED},
    {AT_START, "cuKernelGet", TRAIT_IGNORED},
    {AT_START, "cuPointerGet", TRAIT_IGNORED},
    {AT_START, "cuStreamGet", TRAIT_IGNORED},
    {AT_START, "cuStreamIsCapturing", TRAIT_IGNORED},
    {AT_START, "cudaCreateChannelDesc", TRAIT_IGNORED},
    {AT_START, "cudaGetErr", TRAIT_IGNORED},

    /* These only read or set state on the host. Programs and runtimes call them by the million. */
    {AT_START, "cuCtxPopCurrent", TRAIT_QUERY},
    {AT_START, "cuCtxPushCurrent", TRAIT_QUERY},
    {AT_START, "cuCtxSetCurrent", TRAIT_QUERY},
    {AT_START, "cuDeviceGet", TRAIT_QUERY},
    {AT_START, "cuDevicePrimaryCtxGetState", TRAIT_QUERY},
    {AT_START, "cuMemGetAddressRange", TRAIT_QUERY},
    {AT_START, "cudaDeviceGet", TRAIT_QUERY},
    {AT_START, "cudaGetDevice", TRAIT_QUERY},
    {AT_START, "cudaGetLastError", TRAIT_QUERY},
    {AT_START, "cudaPeekAtLast", TRAIT_QUERY},
    {AT_START, "cudaPointerGet", TRAIT_QUERY},
    {AT_START, "cudaStreamGet", TRAIT_QUERY},
    {AT_START, "cudaStreamIsCapturing", TRAIT_QUERY},

    /* cuDevicePrimaryCtxRe matches both Release and Reset. */
    {AT_START, "cuMemFreeHost", TRAIT_FREES_HOST_MEMORY},
    {AT_START, "cuMemHostUnregister", TRAIT_FREES_HOST_MEMORY},
    {AT_START, "cuCtxDestroy", TRAIT_FREES_HOST_MEMORY},
    {AT_START, "cuDevicePrimaryCtxRe", TRAIT_FREES_HOST_MEMORY},
    {AT_START, "cuMemUnmap", TRAIT_FREES_HOST_MEMORY},

    {ANYWHERE, "Async", TRAIT_ASYNC},
    {ANYWHERE, "_pt", TRAIT_PER_THREAD_STREAM}, /* _ptds and _ptsz */
};

unsigned cuda_traits_of(const char *name)
{
    unsigned traits = 0;
    for (const struct row *row = rows; row < rows + sizeof rows / sizeof *rows; row++) {
        const bool matches = row->position == AT_START
                                 ? strncmp(name, row->text, strlen(row->text)) == 0
                                 : strstr(name, row->text) != NULL;
        traits |= matches ? row->trait : 0;
    }
    return traits;
}
