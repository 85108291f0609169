/* The parts of the memory probe, on the Compute Sanitizer API.
 *
 * A patched kernel is about 20 times slower, so only a few launches are measured (sampling.c). For
 * each, the GPU is left to finish its work, the module is patched, the launch runs, its counters
 * are read and the module is restored (measure.c).
 *
 * Patching happens at the entry and exit of the launch call. In the launch callback between them
 * the driver holds a lock that patching needs, and the program would hang.
 *
 * probe.c holds one lock around all of these functions but those of cubins.c, which has its own. */
#ifndef WARPTRACE_MEMORY_PROBE_H
#define WARPTRACE_MEMORY_PROBE_H

#include <sanitizer.h>
#include <stdbool.h>

#include "libtrace/core/recorder.h"
#include "libtrace/memory/counters.h"

#define PROBE "memory"

#define SANITIZER_FUNCTIONS(X) \
    X(AddPatches)              \
    X(Alloc)                   \
    X(AllocHost)               \
    X(EnableCallback)          \
    X(GetFunctionPcAndSize)    \
    X(GetResultString)         \
    X(MemcpyDeviceToHost)      \
    X(MemcpyHostToDeviceAsync) \
    X(Memset)                  \
    X(PatchInstructions)       \
    X(PatchModule)             \
    X(SetLaunchCallbackData)   \
    X(Subscribe)               \
    X(UnpatchModule)

#define SANITIZER_MEMBER(name) __typeof__(sanitizer##name) *name;
extern struct sanitizer_functions {
    SANITIZER_FUNCTIONS(SANITIZER_MEMBER)
} sanitizer;

/* Unless `result` is success: warns, stops further measuring, and returns false. */
bool sanitizer_check(SanitizerResult result, const char *doing);

/* cubins.c: the images of loaded modules, which the importer reads source lines from */

void cubin_loaded(const Sanitizer_ResourceModuleData *module);
void cubin_unloaded(CUmodule module);

/* Writes the module's image to the spool on first use. Returns its hash, or 0 if it is unknown. */
uint64_t cubin_emit(CUmodule module);

/* launches.c */

#define LAUNCH_CALL_COUNT 6
extern const Sanitizer_CallbackId launch_calls[LAUNCH_CALL_COUNT];

struct launch {
    CUcontext context;
    CUfunction function;
    struct launch_shape shape;
};

/* False if the call's arguments are such that it must fail. */
bool launch_read(Sanitizer_CallbackId id, const Sanitizer_CallbackData *call,
                 struct launch *launch);

/* NULL if the driver does not know the function. */
CUmodule launch_module(const struct launch *launch);

/* drain.c: waiting for a context's kernels, never for ever */

#define DRAIN_STREAMS 256

struct drain {
    volatile unsigned char *flags; /* pinned, one per stream */
    Sanitizer_StreamHandle streams[DRAIN_STREAMS];
    unsigned count;
    unsigned char round;
    bool overflowed;
};

void drain_add(struct drain *drain, Sanitizer_StreamHandle stream);
void drain_remove(struct drain *drain, Sanitizer_StreamHandle stream);

/* True once every stream that was added has finished all its work. */
bool drain_wait(struct drain *drain, CUcontext context, int64_t timeout_ns);

/* measure.c */

void measure_enter(const struct launch *launch, bool allowed);
void measure_begin(const Sanitizer_LaunchData *launch);
void measure_exit(CUcontext context);
void measure_synchronized(const Sanitizer_SynchronizeData *sync, bool whole_context);
void measure_stream_gone(CUcontext context, Sanitizer_StreamHandle stream);
void measure_module_gone(CUcontext context, CUmodule module);
void measure_context_gone(CUcontext context);

/* Notes in the trace what could not be measured. */
void measure_finish(void);

#endif
