#include "tools/analyses/debug/cuda_errors.h"

#include <stddef.h>

#define ARGUMENTS "Check its arguments."
#define SHAPE                                                                                  \
    "Keep the block within 1,024 threads, the grid above 0, and the shared memory within the " \
    "device's limit."
#define BUILD "Build for this GPU's architecture, with a toolkit that the driver supports."
#define CAPTURE \
    "Keep synchronizing calls, allocations and the default stream out of a stream's capture."
#define BOUNDS "`warptrace record --memory` names the line; add --exhaustive if it finds none."
#define HARDWARE "Have the GPU checked; the system log has an Xid message."

static const struct cuda_error errors[] = {
    {1, ERROR_OF_CALL, "cudaErrorInvalidValue", "an argument is out of range",
     "Check its pointers and sizes."},
    {2, ERROR_OF_CALL, "cudaErrorMemoryAllocation", "there is not enough free memory",
     "Free what is no longer needed, ask for less, or use more GPUs."},
    {3, ERROR_OF_CALL, "cudaErrorInitializationError", "CUDA could not start",
     "Do not use CUDA in a process that was forked after its parent had."},
    {4, ERROR_EXPECTED, "cudaErrorCudartUnloading", NULL, NULL},
    {9, ERROR_OF_CALL, "cudaErrorInvalidConfiguration", "the device cannot run that grid or block",
     SHAPE},
    {12, ERROR_OF_CALL, "cudaErrorInvalidPitchValue", "a pitch is out of range",
     "Give a pitch in bytes that is at least the width."},
    {13, ERROR_OF_CALL, "cudaErrorInvalidSymbol", "that is no device variable",
     "Pass the __device__ or __constant__ variable itself, not its address or name."},
    {21, ERROR_OF_CALL, "cudaErrorInvalidMemcpyDirection",
     "the direction does not fit the pointers", "Use cudaMemcpyDefault, or swap the direction."},
    {35, ERROR_OF_CALL, "cudaErrorInsufficientDriver", "the driver is older than the runtime",
     BUILD},
    {46, ERROR_OF_CALL, "cudaErrorDevicesUnavailable", "the GPU is taken",
     "Give each process a GPU of its own; this one admits a single process."},
    {98, ERROR_OF_CALL, "cudaErrorInvalidDeviceFunction", "that kernel is not in the program",
     BUILD},
    {100, ERROR_OF_CALL, "cudaErrorNoDevice", "no GPU is visible",
     "Ask the scheduler for a GPU, and check CUDA_VISIBLE_DEVICES."},
    {101, ERROR_OF_CALL, "cudaErrorInvalidDevice", "there is no GPU with that number",
     "Take the rank on its host modulo cudaGetDeviceCount."},
    {200, ERROR_OF_CALL, "cudaErrorInvalidKernelImage", "the kernel's code is not valid", BUILD},
    {201, ERROR_OF_CALL, "cudaErrorDeviceUninitialized", "the thread has no context",
     "Call cudaSetDevice on this thread first."},
    {209, ERROR_OF_CALL, "cudaErrorNoKernelImageForDevice", "the program has no code for this GPU",
     BUILD},
    {214, ERROR_OF_KERNEL, "cudaErrorECCUncorrectable", "the GPU's memory has failed", HARDWARE},
    {217, ERROR_OF_CALL, "cudaErrorPeerAccessUnsupported", "these GPUs cannot reach each other",
     "Ask cudaDeviceCanAccessPeer first."},
    {218, ERROR_OF_CALL, "cudaErrorInvalidPtx", "the PTX did not compile", BUILD},
    {220, ERROR_OF_KERNEL, "cudaErrorNvlinkUncorrectable", "an NVLink has failed", HARDWARE},
    {222, ERROR_OF_CALL, "cudaErrorUnsupportedPtxVersion", "the PTX is too new for the driver",
     BUILD},
    {400, ERROR_OF_CALL, "cudaErrorInvalidResourceHandle", "a stream or event is not valid",
     "Create it on this device, record an event before timing it, and do not use either after it "
     "is destroyed."},
    {500, ERROR_OF_CALL, "cudaErrorSymbolNotFound", "no symbol has that name",
     "Check the name, which C++ mangles."},
    {600, ERROR_EXPECTED, "cudaErrorNotReady", NULL, NULL},
    {700, ERROR_OF_KERNEL, "cudaErrorIllegalAddress",
     "a kernel used an address that it does not have",
     "Check the indices, and that no pointer is the host's or was freed. " BOUNDS},
    {701, ERROR_OF_CALL, "cudaErrorLaunchOutOfResources",
     "the block needs more registers than there are", "Use a smaller block, or __launch_bounds__."},
    {702, ERROR_OF_KERNEL, "cudaErrorLaunchTimeout", "a kernel ran into the display's time limit",
     "Split the kernel, or use a GPU without a display."},
    {704, ERROR_EXPECTED, "cudaErrorPeerAccessAlreadyEnabled", NULL, NULL},
    {709, ERROR_OF_CALL, "cudaErrorContextIsDestroyed", "its context is gone",
     "Do not use streams, events or memory after cudaDeviceReset."},
    {710, ERROR_OF_KERNEL, "cudaErrorAssert", "an assertion in a kernel failed",
     "The program's stderr has the assertion and its line."},
    {712, ERROR_OF_CALL, "cudaErrorHostMemoryAlreadyRegistered", "that memory is pinned already",
     "Register each range once."},
    {713, ERROR_OF_CALL, "cudaErrorHostMemoryNotRegistered", "that memory is not pinned",
     "Pass the pointer that was registered."},
    {714, ERROR_OF_KERNEL, "cudaErrorHardwareStackError", "a kernel overran its stack",
     "Recurse less, or raise cudaLimitStackSize."},
    {715, ERROR_OF_KERNEL, "cudaErrorIllegalInstruction", "a kernel met an illegal instruction",
     "Check barriers and warp operations in divergent code, and function pointers."},
    {716, ERROR_OF_KERNEL, "cudaErrorMisalignedAddress", "a kernel used a misaligned address",
     "Check casts to wider types, such as float4: an access must be aligned to its size."},
    {717, ERROR_OF_KERNEL, "cudaErrorInvalidAddressSpace", "a kernel used the wrong kind of memory",
     "Check for atomics on local variables."},
    {718, ERROR_OF_KERNEL, "cudaErrorInvalidPc", "a kernel jumped to no code",
     "Check function pointers, and virtual functions of objects that were made on the host."},
    {719, ERROR_OF_KERNEL, "cudaErrorLaunchFailure", "a kernel faulted or trapped",
     "Check the indices, also those into shared memory. " BOUNDS},
    {720, ERROR_OF_CALL, "cudaErrorCooperativeLaunchTooLarge",
     "the grid does not fit the GPU at once",
     "Size it with cudaOccupancyMaxActiveBlocksPerMultiprocessor."},
    {800, ERROR_OF_CALL, "cudaErrorNotPermitted", "that is not allowed here",
     "Make no CUDA calls from a stream's host function."},
    {801, ERROR_OF_CALL, "cudaErrorNotSupported", "this system cannot do that",
     "Ask for the device's attribute first."},
    {900, ERROR_OF_CALL, "cudaErrorStreamCaptureUnsupported",
     "that is not allowed during a capture", CAPTURE},
    {901, ERROR_OF_CALL, "cudaErrorStreamCaptureInvalidated",
     "an earlier error has spoilt the capture", CAPTURE},
    {906, ERROR_OF_CALL, "cudaErrorStreamCaptureImplicit",
     "it would make a capture depend on the default stream", CAPTURE},
    {910, ERROR_EXPECTED, "cudaErrorGraphExecUpdateFailure", NULL, NULL},
};

struct cuda_error cuda_error_of(int code)
{
    for (size_t i = 0; i < sizeof errors / sizeof *errors; i++)
        if (errors[i].code == code)
            return errors[i];
    return (struct cuda_error){code, ERROR_OF_CALL, NULL, "cudaGetErrorString says what that means",
                               ARGUMENTS};
}
