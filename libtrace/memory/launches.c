/* Reads which kernel a launch call is about to start, before the driver has looked at it. */
#include <dlfcn.h>

#include "libtrace/format/libraries.h"
#include "libtrace/memory/probe.h"

#define ID(name) SANITIZER_CBID_DRIVER_API_##name

const Sanitizer_CallbackId launch_calls[LAUNCH_CALL_COUNT] = {
    ID(cuLaunchKernel),   ID(cuLaunchKernel_ptsz),   ID(cuLaunchCooperativeKernel),
    ID(cuLaunchKernelEx), ID(cuLaunchKernelEx_ptsz), ID(cuLaunchCooperativeKernel_ptsz),
};

/* How the calls' arguments begin. The header that declares them compiles only beside CUPTI's. */
struct plain_arguments {
    CUfunction f;
    unsigned gridDimX, gridDimY, gridDimZ, blockDimX, blockDimY, blockDimZ;
};

struct extended_arguments {
    const CUlaunchConfig *config;
    CUfunction f;
};

static struct {
    __typeof__(cuFuncGetModule) *module_of;
    __typeof__(cuKernelGetFunction) *function_of;
} driver;

#define DIMENSIONS(from)                                            \
    .grid = {(from)->gridDimX, (from)->gridDimY, (from)->gridDimZ}, \
    .block = {(from)->blockDimX, (from)->blockDimY, (from)->blockDimZ}

bool launch_read(Sanitizer_CallbackId id, const Sanitizer_CallbackData *call, struct launch *launch)
{
    const struct extended_arguments *extended = call->functionParams;
    const struct plain_arguments *plain = call->functionParams;
    if (id != ID(cuLaunchKernelEx) && id != ID(cuLaunchKernelEx_ptsz))
        *launch = (struct launch){call->context, plain->f, {DIMENSIONS(plain)}};
    else if (extended->config)
        *launch = (struct launch){call->context, extended->f, {DIMENSIONS(extended->config)}};
    else
        return false;
    launch->shape.name = warptrace_name(call->symbolName);
    return launch->context && launch->function && launch->shape.name;
}

CUmodule launch_module(const struct launch *launch)
{
    static const struct symbol symbols[] = {{"cuFuncGetModule", &driver.module_of},
                                            {"cuKernelGetFunction", &driver.function_of}};
    if (!driver.function_of) {
        void *library = dlopen(CUDA_DRIVER_SONAME, RTLD_LAZY | RTLD_NOLOAD);
        if (!library || symbols_load(library, symbols, sizeof symbols / sizeof *symbols))
            return NULL;
    }
    /* The runtime passes a CUkernel in place of the function. Asking for its function loads the
     * module, which the launch would do next anyway. */
    CUmodule module;
    CUfunction function;
    if (driver.module_of(&module, launch->function) == CUDA_SUCCESS ||
        (driver.function_of(&function, (CUkernel)launch->function) == CUDA_SUCCESS &&
         driver.module_of(&module, function) == CUDA_SUCCESS))
        return module;
    return NULL;
}
