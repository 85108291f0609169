/* Times the functions that a stream or a graph runs on the host. CUPTI has no record of them.
 *
 * At the entry of a call that hands such a function to the driver, its address is replaced by that
 * of a *wrapper*, which calls it between two readings of the clock. No other argument changes, and
 * a wrapper stands for its function for ever. So nothing is allocated or freed, and a function may
 * run never, as after an error, or many times, as in a graph.
 *
 * CUPTI does not document that a callback can change an argument. If the driver ignores the change,
 * it runs the program's function, and the launch has no times. */
#include <stdatomic.h>

#include "libtrace/core/recorder.h"
#include "libtrace/probes/cuda/functions.h"
#include "libtrace/probes/cuda/probe.h"

#define WRAPPERS_MAX 256
#define WRAPPERS_WITH_STREAM_MAX 128 /* later wrappers serve all streams of their function */
#define NO_WRAPPER WRAPPERS_MAX

/* A stream runs its functions in order. So a wrapper for each stream lets the importer tell which
 * launch has run. */
struct target {
    uintptr_t function;
    uint32_t stream; /* or NO_STREAM */
    bool is_in_graph;
};

/* A wrapper is filled under the lock before `count` includes it, and never changes after that. */
static struct {
    pthread_mutex_t lock;
    _Atomic unsigned count;
    struct target targets[WRAPPERS_MAX];
    uint64_t stacks[WRAPPERS_MAX];
} wrappers = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void record_run(unsigned wrapper, int64_t start, const void *data)
{
    const bool is_in_graph = wrappers.targets[wrapper].is_in_graph;
    struct host_function_record record = {
        start, now_ns(), (uintptr_t)data, wrappers.stacks[wrapper], wrapper, is_in_graph};
    if (!is_in_graph || window_was_open_at(start))
        EMIT(RECORD_HOST_FUNCTION, &record);
}

static __attribute__((noinline)) void run_function(void *data, unsigned wrapper)
{
    const int64_t start = now_ns();
    ((CUhostFn)wrappers.targets[wrapper].function)(data);
    record_run(wrapper, start, data);
}

static __attribute__((noinline)) void run_callback(CUstream stream, CUresult status, void *data,
                                                   unsigned wrapper)
{
    const int64_t start = now_ns();
    ((CUstreamCallback)wrappers.targets[wrapper].function)(stream, status, data);
    record_run(wrapper, start, data);
}

/* clang-format off */
#define SIXTEEN(X, high) \
    X(high##0) X(high##1) X(high##2) X(high##3) X(high##4) X(high##5) X(high##6) X(high##7) \
    X(high##8) X(high##9) X(high##a) X(high##b) X(high##c) X(high##d) X(high##e) X(high##f)
#define EACH_WRAPPER(X) \
    SIXTEEN(X, 0x0) SIXTEEN(X, 0x1) SIXTEEN(X, 0x2) SIXTEEN(X, 0x3) SIXTEEN(X, 0x4) SIXTEEN(X, 0x5) \
    SIXTEEN(X, 0x6) SIXTEEN(X, 0x7) SIXTEEN(X, 0x8) SIXTEEN(X, 0x9) SIXTEEN(X, 0xa) SIXTEEN(X, 0xb) \
    SIXTEEN(X, 0xc) SIXTEEN(X, 0xd) SIXTEEN(X, 0xe) SIXTEEN(X, 0xf)

#define DEFINE_ENTRIES(number) \
    static void function_##number(void *data) { run_function(data, number); } \
    static void callback_##number(CUstream stream, CUresult status, void *data) \
        { run_callback(stream, status, data, number); }
EACH_WRAPPER(DEFINE_ENTRIES)

#define ENTRIES(number) {function_##number, callback_##number},
static const struct {
    CUhostFn function;
    CUstreamCallback callback;
} entries[WRAPPERS_MAX] = {EACH_WRAPPER(ENTRIES)};
/* clang-format on */

static unsigned wrapper_at(uintptr_t entry)
{
    for (unsigned i = 0, count = wrappers.count; i < count; i++)
        if ((uintptr_t)entries[i].function == entry || (uintptr_t)entries[i].callback == entry)
            return i;
    return NO_WRAPPER;
}

static uintptr_t unwrapped(uintptr_t function)
{
    const unsigned wrapper = wrapper_at(function);
    return wrapper == NO_WRAPPER ? function : wrappers.targets[wrapper].function;
}

static unsigned find_wrapper(struct target wanted)
{
    for (unsigned i = 0, count = wrappers.count; i < count; i++) {
        const struct target *target = &wrappers.targets[i];
        if (target->function == wanted.function && target->is_in_graph == wanted.is_in_graph &&
            (target->stream == wanted.stream || target->stream == NO_STREAM))
            return i;
    }
    return NO_WRAPPER;
}

static unsigned add_wrapper(struct target target)
{
    static atomic_bool has_noted;
    const uint64_t stack = warptrace_place(target.function);
    pthread_mutex_lock(&wrappers.lock);
    unsigned wrapper = find_wrapper(target);
    if (wrapper == NO_WRAPPER && wrappers.count < WRAPPERS_MAX) {
        wrapper = wrappers.count;
        if (wrapper >= WRAPPERS_WITH_STREAM_MAX)
            target.stream = NO_STREAM;
        wrappers.targets[wrapper] = target;
        wrappers.stacks[wrapper] = stack;
        wrappers.count++;
    }
    pthread_mutex_unlock(&wrappers.lock);
    if (wrapper == NO_WRAPPER && !atomic_exchange(&has_noted, true))
        warptrace_note(NOTE_EVENTS_MISSING, PROBE,
                       "the program has over %d different host functions, and the later ones are "
                       "not timed",
                       WRAPPERS_MAX - WRAPPERS_WITH_STREAM_MAX);
    return wrapper;
}

/* A null function gets no wrapper, so that the driver can refuse it. */
static unsigned wrapper_for(struct target target)
{
    target.function = unwrapped(target.function);
    const unsigned wrapper = find_wrapper(target);
    return wrapper == NO_WRAPPER && target.function ? add_wrapper(target) : wrapper;
}

/* The legacy default stream cannot be captured. */
static bool is_captured(CUpti_CallbackId id, const CUpti_CallbackData *call, CUstream stream)
{
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    if (!stream && cuda_function_has(TRAIT_PER_THREAD_STREAM, true, id, call->functionName))
        stream = CU_STREAM_PER_THREAD;
    calls_hide(true);
    if (stream && stream != CU_STREAM_LEGACY && driver.capture_status)
        driver.capture_status(stream, &status);
    calls_hide(false);
    return status != CU_STREAM_CAPTURE_STATUS_NONE;
}

/* Returns the wrapper for a function that a call puts into a stream. The launch is recorded now,
 * since the arguments of cuStreamAddCallback no longer show the wrapper at its exit. A graph that
 * is captured while the window is closed may be launched while it is open. */
static unsigned wrap_launch(CUpti_CallbackId id, const CUpti_CallbackData *call, uintptr_t function,
                            const void *data, CUstream stream, bool is_recorded)
{
    if (is_captured(id, call, stream))
        return wrapper_for((struct target){function, NO_STREAM, true});
    if (!is_recorded)
        return NO_WRAPPER;
    struct host_launch_record record = {.data = (uintptr_t)data,
                                        .device = device_id(call->context),
                                        .stream = stream_id(id, call, stream)};
    record.wrapper = wrapper_for((struct target){function, record.stream, false});
    if (record.wrapper != NO_WRAPPER)
        EMIT(RECORD_HOST_LAUNCH, &record);
    return record.wrapper;
}

/* The program's struct may be read-only, so the driver gets a copy. */
static void wrap_node(const CUDA_HOST_NODE_PARAMS *const *argument)
{
    static _Thread_local CUDA_HOST_NODE_PARAMS copy;
    const unsigned wrapper =
        *argument ? wrapper_for((struct target){(uintptr_t)(*argument)->fn, NO_STREAM, true})
                  : NO_WRAPPER;
    if (wrapper == NO_WRAPPER)
        return;
    copy = (CUDA_HOST_NODE_PARAMS){entries[wrapper].function, (*argument)->userData};
    *(const CUDA_HOST_NODE_PARAMS **)argument = &copy;
}

void host_functions_enter(CUpti_CallbackId id, const CUpti_CallbackData *call, bool is_recorded)
{
    unsigned wrapper;
    switch (id) {
    case ID(cuLaunchHostFunc):
    case ID(cuLaunchHostFunc_ptsz): {
        cuLaunchHostFunc_params *launch = (cuLaunchHostFunc_params *)call->functionParams;
        wrapper = wrap_launch(id, call, (uintptr_t)launch->fn, launch->userData, launch->hStream,
                              is_recorded);
        if (wrapper != NO_WRAPPER)
            launch->fn = entries[wrapper].function;
        break;
    }
    case ID(cuStreamAddCallback):
    case ID(cuStreamAddCallback_ptsz): {
        cuStreamAddCallback_params *launch = (cuStreamAddCallback_params *)call->functionParams;
        wrapper = wrap_launch(id, call, (uintptr_t)launch->callback, launch->userData,
                              launch->hStream, is_recorded);
        if (wrapper != NO_WRAPPER)
            launch->callback = entries[wrapper].callback;
        break;
    }
    case ID(cuGraphAddHostNode):
        wrap_node(&ARGUMENTS(cuGraphAddHostNode)->nodeParams);
        break;
    case ID(cuGraphHostNodeSetParams):
        wrap_node(&ARGUMENTS(cuGraphHostNodeSetParams)->nodeParams);
        break;
    case ID(cuGraphExecHostNodeSetParams):
        wrap_node(&ARGUMENTS(cuGraphExecHostNodeSetParams)->nodeParams);
        break;
    default:
        break;
    }
}

/* The program must find its own function in a node. */
void host_functions_exit(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    if (id == ID(cuGraphHostNodeGetParams)) {
        CUDA_HOST_NODE_PARAMS *node = ARGUMENTS(cuGraphHostNodeGetParams)->nodeParams;
        node->fn = (CUhostFn)unwrapped((uintptr_t)node->fn);
    }
}
