/* Measures one launch at a time in each context. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "libtrace/cuda/device.h"
#include "libtrace/memory/probe.h"
#include "libtrace/memory/sampling.h"

#define PATIENCE_NS (5 * NS_PER_S)
#define TIMEOUTS_ALLOWED                                                     \
    3 /* after so many, the program's kernels are taken to wait for the host \
       */

/* patch.cu, compiled for every architecture. */
extern const unsigned char patch_image[];
__asm__(".pushsection .rodata\n"
        ".balign 16\n"
        ".hidden patch_image\n"
        "patch_image: .incbin \"libtrace/memory/patch.fatbin\"\n"
        ".popsection");

struct context {
    struct context *next;
    CUcontext handle;
    struct counters *device_counters, *counters;
    struct drain drain;

    /* The launch being measured. It outlasts its call if it did not finish in time. */
    CUmodule patched; /* or NULL */
    bool is_armed;    /* from the call's entry until the launch gets the counters */
    bool is_awaited;  /* from then until the call's exit */
    bool is_unread;   /* from then until the counters are read */
    Sanitizer_StreamHandle stream;
    uint64_t block_stride;
    struct sample_record sample;
    uint64_t cubin, function_start, function_size;
};

static struct context *contexts;
static uint64_t timeouts, skipped;

static struct context *find_context(CUcontext handle)
{
    struct context *context = contexts;
    while (context && context->handle != handle)
        context = context->next;
    return context;
}

static struct context *open_context(CUcontext handle)
{
    struct context *context = find_context(handle);
    if (!context && (context = calloc(1, sizeof *context))) {
        context->handle = handle;
        context->next = contexts;
        contexts = context;
    }
    return context;
}

static bool prepare(struct context *context)
{
    if (context->counters)
        return true;
    return sanitizer_check(sanitizer.AddPatches(patch_image, context->handle),
                           "load its patch for this GPU") &&
           sanitizer_check(sanitizer.Alloc(context->handle, (void **)&context->device_counters,
                                           sizeof(struct counters)),
                           "allocate its counters") &&
           sanitizer_check(sanitizer.AllocHost(context->handle, (void **)&context->counters,
                                               sizeof(struct counters)),
                           "allocate pinned memory");
}

static bool patch(CUmodule module)
{
    return sanitizer_check(sanitizer.PatchInstructions(SANITIZER_INSTRUCTION_GLOBAL_MEMORY_ACCESS,
                                                       module, GLOBAL_CALLBACK),
                           "patch global accesses") &&
           sanitizer_check(sanitizer.PatchInstructions(SANITIZER_INSTRUCTION_SHARED_MEMORY_ACCESS,
                                                       module, SHARED_CALLBACK),
                           "patch shared accesses") &&
           sanitizer_check(sanitizer.PatchModule(module), "patch a module");
}

static bool reset_counters(struct context *context, Sanitizer_StreamHandle stream)
{
    context->counters->block_stride = context->block_stride;
    return sanitizer_check(
               sanitizer.Memset(context->device_counters, 0, sizeof(struct counters), stream),
               "clear its counters") &&
           sanitizer_check(sanitizer.MemcpyHostToDeviceAsync(context->device_counters,
                                                             context->counters,
                                                             sizeof(unsigned long long), stream),
                           "set up its counters");
}

static bool arm(struct context *context, const struct launch *launch)
{
    if (context->patched || timeouts >= TIMEOUTS_ALLOWED)
        return false;
    /* Loading and patching wait for the whole GPU, without a limit. */
    if (!drain_wait(&context->drain, context->handle, PATIENCE_NS)) {
        timeouts++;
        return false;
    }
    CUmodule module = launch_module(launch);
    if (!module || !prepare(context) || !patch(module))
        return false;
    const uint32_t *grid = launch->shape.grid;
    uint64_t blocks = (uint64_t)grid[0] * grid[1] * grid[2];
    uint64_t stride = sampling_block_stride(grid);
    context->patched = module;
    context->block_stride = stride;
    context->sample = (struct sample_record){launch->shape, blocks, (blocks + stride - 1) / stride};
    return true;
}

static void emit_counter(const struct context *context, const struct counter *counter)
{
    enum access_space space = counter->key & 1 ? SPACE_SHARED : SPACE_GLOBAL;
    uint64_t offset = counter->key - space - context->function_start;
    struct access_record record = {
        .cubin = context->cubin,
        .function = offset < context->function_size ? context->sample.shape.name : 0,
        .offset = offset,
        .requests = counter->requests,
        .sectors = counter->sectors,
        .ideal_sectors = counter->ideal_sectors,
        .space = space,
        .op = (uint16_t)counter->op,
        .width = counter->width,
        .example_lanes = counter->example_lanes};
    memcpy(record.example, counter->example, sizeof record.example);
    EMIT(RECORD_ACCESS, &record);
}

/* The measured launch must have finished, and `stream` must be idle. */
static void read_counters(struct context *context, Sanitizer_StreamHandle stream)
{
    context->is_unread = false;
    if (!sanitizer_check(sanitizer.MemcpyDeviceToHost(context->counters, context->device_counters,
                                                      sizeof(struct counters), stream),
                         "read its counters"))
        return;
    EMIT(RECORD_SAMPLE, &context->sample);
    for (int i = 0; i < COUNTER_SLOTS; i++)
        if (context->counters->slots[i].key)
            emit_counter(context, &context->counters->slots[i]);
    warptrace_dropped(context->counters->lost_requests);
}

static bool is_idle(const struct context *context)
{
    return context->drain.count == 0 && !context->drain.overflowed;
}

static void restore_if_idle(struct context *context)
{
    if (context->patched && !context->is_unread && is_idle(context)) {
        sanitizer_check(sanitizer.UnpatchModule(context->patched), "restore a module");
        context->patched = NULL;
    }
}

void measure_enter(const struct launch *launch, bool allowed)
{
    struct context *context = open_context(launch->context);
    if (!context)
        return;
    if (allowed)
        restore_if_idle(context);
    if (sampling_wants(&launch->shape)) {
        context->is_armed = allowed && arm(context, launch);
        skipped += !context->is_armed;
    }
}

void measure_begin(const Sanitizer_LaunchData *launch)
{
    struct context *context = open_context(launch->context);
    if (!context)
        return;
    device_describe(launch->device);
    drain_add(&context->drain, launch->hStream);
    if (context->patched != launch->module)
        return;
    void *counters = NULL;
    if (context->is_armed && reset_counters(context, launch->hStream)) {
        counters = context->device_counters;
        context->is_armed = false;
        context->is_awaited = context->is_unread = true;
        context->stream = launch->hStream;
        context->cubin = cubin_emit(launch->module);
        if (sanitizer.GetFunctionPcAndSize(launch->module, launch->functionName,
                                           &context->function_start,
                                           &context->function_size) != SANITIZER_SUCCESS)
            context->function_size = 0;
    }
    sanitizer_check(sanitizer.SetLaunchCallbackData(launch->hLaunch, launch->function,
                                                    launch->hStream, counters),
                    "hand its counters to a kernel");
}

void measure_exit(CUcontext handle)
{
    struct context *context = find_context(handle);
    if (!context || !(context->is_awaited || context->is_armed))
        return;
    skipped += context->is_armed; /* the launch failed */
    if (context->is_awaited && drain_wait(&context->drain, handle, PATIENCE_NS))
        read_counters(context, context->stream);
    context->is_armed = context->is_awaited = false;
    restore_if_idle(context);
}

void measure_synchronized(const Sanitizer_SynchronizeData *sync, bool whole_context)
{
    struct context *context = find_context(sync->context);
    if (!context || context->is_awaited)
        return;
    if (whole_context) {
        context->drain.count = 0;
        context->drain.overflowed = false;
    } else {
        drain_remove(&context->drain, sync->hStream);
    }
    if (context->is_unread && is_idle(context))
        read_counters(context, sync->hStream);
}

void measure_stream_gone(CUcontext handle, Sanitizer_StreamHandle stream)
{
    struct context *context = find_context(handle);
    if (context)
        drain_remove(&context->drain, stream);
}

void measure_module_gone(CUcontext handle, CUmodule module)
{
    struct context *context = find_context(handle);
    if (context && context->patched == module) {
        skipped += context->is_unread;
        context->patched = NULL;
        context->is_unread = false;
    }
}

/* The driver frees our buffers with the context. */
void measure_context_gone(CUcontext handle)
{
    for (struct context **link = &contexts; *link; link = &(*link)->next) {
        struct context *context = *link;
        if (context->handle == handle) {
            skipped += context->is_unread;
            *link = context->next;
            free(context);
            return;
        }
    }
}

void measure_finish(void)
{
    for (const struct context *context = contexts; context; context = context->next)
        skipped += context->is_unread;
    if (skipped)
        warptrace_note(PROBE,
                       "%" PRIu64 " of the launches chosen for measuring could not be measured, "
                       "as during graph capture or while another kernel kept running",
                       skipped);
}
