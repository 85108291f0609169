/* Tells through which Python framework the user's code has made a call. */
#ifndef WARPTRACE_TRACE_FRAMEWORKS_H
#define WARPTRACE_TRACE_FRAMEWORKS_H

#include "tools/db/stacks.h"

enum framework {
    FRAMEWORK_NONE,
    FRAMEWORK_PYTORCH,
    FRAMEWORK_CUPY,
    FRAMEWORK_JAX,
    FRAMEWORK_NUMBA,
    FRAMEWORK_TRITON,
    FRAMEWORK_COUNT
};

/* True if it spreads the work of one line over a pool of threads and host functions. */
static inline bool framework_has_thread_pool(enum framework framework)
{
    return framework == FRAMEWORK_JAX;
}

/* True if its users write kernels in Python. */
static inline bool framework_is_kernel_language(enum framework framework)
{
    return framework == FRAMEWORK_NUMBA || framework == FRAMEWORK_TRITON;
}

/* The framework to which a file or a library belongs. The path may be NULL. */
enum framework framework_at(const char *path);

/* The outermost one below the blamed frame, whose index is negative if there is none. Native source
 * code of the user's has none, since the frameworks' names for things are those of Python. `frames`
 * are struct stack_frame, innermost first. */
enum framework framework_of(const GPtrArray *frames, int64_t blamed_depth);

#endif
