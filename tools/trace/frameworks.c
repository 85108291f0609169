#include "tools/trace/frameworks.h"

#include <string.h>

#include "tools/import/kineto/source.h"

enum framework framework_at(const char *path)
{
    static const struct {
        const char *folder;
        enum framework framework;
    } packages[] = {
        {"-packages/torch/", FRAMEWORK_PYTORCH},   {"-packages/cupy/", FRAMEWORK_CUPY},
        {"-packages/cupyx/", FRAMEWORK_CUPY},      {"-packages/cupy_backends/", FRAMEWORK_CUPY},
        {"-packages/jax/", FRAMEWORK_JAX},         {"-packages/jaxlib/", FRAMEWORK_JAX},
        {"-packages/jax_plugins/", FRAMEWORK_JAX}, {PYTORCH_MODULE, FRAMEWORK_PYTORCH},
        {"/numba/cuda/", FRAMEWORK_NUMBA},         {"-packages/triton/", FRAMEWORK_TRITON}};
    for (size_t i = 0; path && i < G_N_ELEMENTS(packages); i++)
        if (strstr(path, packages[i].folder))
            return packages[i].framework;
    return FRAMEWORK_NONE;
}

enum framework framework_of(const GPtrArray *frames, int64_t blamed_depth)
{
    const bool has_blamed = blamed_depth >= 0 && blamed_depth < frames->len;
    const struct stack_frame *blamed = has_blamed ? frames->pdata[blamed_depth] : NULL;
    if (blamed && blamed->kind == FRAME_NATIVE && blamed->file)
        return FRAMEWORK_NONE;
    enum framework found = FRAMEWORK_NONE;
    for (int64_t depth = has_blamed ? blamed_depth : frames->len; !found && depth-- > 0;) {
        const struct stack_frame *frame = frames->pdata[depth];
        found = framework_at(frame->kind == FRAME_NATIVE ? frame->module : frame->file);
    }
    return found;
}
