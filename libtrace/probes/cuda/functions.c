#include "libtrace/probes/cuda/functions.h"

#include <string.h>

_Atomic uint8_t cuda_trait_cache[2][CALLBACK_ID_LIMIT];

/* A function has the traits of all rows that match its name. */
static const struct row {
    const char *text;
    enum {
        AT_START,
        ANYWHERE
    } position;
    enum cuda_trait trait;
} rows[] = {
    /* The runtime calls some of these around each launch, and their callbacks alone would add 0.1
     * microseconds to it. The others fail as a way to answer "no", or return no error code. */
    {"__cuda", AT_START, TRAIT_IGNORED},
    {"cuCtxGet", AT_START, TRAIT_IGNORED},
    {"cuFuncGet", AT_START, TRAIT_IGNORED},
    {"cuGetErr", AT_START, TRAIT_IGNORED},
    {"cuGetProcAddress", AT_START, TRAIT_IGNORED},
    {"cuKernelGet", AT_START, TRAIT_IGNORED},
    {"cuPointerGet", AT_START, TRAIT_IGNORED},
    {"cuStreamGet", AT_START, TRAIT_IGNORED},
    {"cuStreamIsCapturing", AT_START, TRAIT_IGNORED},
    {"cudaCreateChannelDesc", AT_START, TRAIT_IGNORED},
    {"cudaGetErr", AT_START, TRAIT_IGNORED},

    /* PyTorch calls these about nine times for each launch, and each call's callbacks would take
     * 0.4 microseconds. The underscore begins the version in a callback's name, and so spares
     * cudaGetDeviceCount. */
    {"cuDevicePrimaryCtxGetState", AT_START, TRAIT_IGNORED},
    {"cudaGetDevice_", AT_START, TRAIT_IGNORED},
    {"cudaPointerGet", AT_START, TRAIT_IGNORED},
    {"cudaStreamGetCaptureInfo", AT_START, TRAIT_IGNORED},
    {"cudaStreamIsCapturing", AT_START, TRAIT_IGNORED},

    /* These only read or set state on the host. Programs and runtimes call them by the million. */
    {"cuCtxPopCurrent", AT_START, TRAIT_QUERY},
    {"cuCtxPushCurrent", AT_START, TRAIT_QUERY},
    {"cuCtxSetCurrent", AT_START, TRAIT_QUERY},
    {"cuDeviceGet", AT_START, TRAIT_QUERY},
    {"cuMemGetAddressRange", AT_START, TRAIT_QUERY},
    {"cudaDeviceGet", AT_START, TRAIT_QUERY},
    {"cudaGetDevice", AT_START, TRAIT_QUERY},
    {"cudaGetLastError", AT_START, TRAIT_QUERY},
    {"cudaPeekAtLast", AT_START, TRAIT_QUERY},
    {"cudaStreamGet", AT_START, TRAIT_QUERY},

    /* cuDevicePrimaryCtxRe matches both Release and Reset. */
    {"cuMemFreeHost", AT_START, TRAIT_FREES_HOST_MEMORY},
    {"cuMemHostUnregister", AT_START, TRAIT_FREES_HOST_MEMORY},
    {"cuCtxDestroy", AT_START, TRAIT_FREES_HOST_MEMORY},
    {"cuDevicePrimaryCtxRe", AT_START, TRAIT_FREES_HOST_MEMORY},
    {"cuMemUnmap", AT_START, TRAIT_FREES_HOST_MEMORY},

    {"cuStreamBeginCapture", AT_START, TRAIT_CAPTURES},
    {"cuStreamEndCapture", AT_START, TRAIT_CAPTURES},
    {"Query", ANYWHERE, TRAIT_POLLS},
    {"Async", ANYWHERE, TRAIT_ASYNC},
    {"_pt", ANYWHERE, TRAIT_PER_THREAD_STREAM}, /* _ptds and _ptsz */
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
