/* Measures launches of kernels and graphs. Each context measures one launch at a time. */
#include <inttypes.h>
#include <stdatomic.h>

#include "libtrace/probes/cuda/device.h"
#include "libtrace/probes/memory/probe.h"

/* patch.cu, compiled for every architecture. */
extern const unsigned char patch_image[];
__asm__(".pushsection .rodata\n"
        ".balign 16\n"
        ".hidden patch_image\n"
        "patch_image: .incbin \"libtrace/probes/memory/patch.fatbin\"\n"
        ".popsection");

struct context {
    struct context *next;
    CUcontext handle;
    struct drain drain;
    struct tables tables;   /* kept after the launch call if the launch has not finished */
    struct modules patched; /* kept as long as the tables */
    Sanitizer_StreamHandle stream;
    struct variant *variant; /* the last measured launch's variant, or NULL for a graph */
};

/* The launch call in progress. The probe's lock is held throughout. */
static struct call {
    struct context *context;
    struct launch kernel;
    struct graph *graph;
    bool is_armed;
    int64_t armed_at;
    unsigned first_without_room; /* the index of the graph's first shape without a table, or 0 */
} call;

static struct context *contexts;
static uint64_t unread;
static atomic_bool is_pending;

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
    if (!context && handle && (context = calloc(1, sizeof *context))) {
        context->handle = handle;
        context->next = contexts;
        contexts = context;
    }
    return context;
}

static bool patch(CUmodule module)
{
    static const struct {
        Sanitizer_InstructionId instruction;
        const char *callback;
    } patches[] = {{SANITIZER_INSTRUCTION_GLOBAL_MEMORY_ACCESS, GLOBAL_CALLBACK},
                   {SANITIZER_INSTRUCTION_SHARED_MEMORY_ACCESS, SHARED_CALLBACK},
                   {SANITIZER_INSTRUCTION_LOCAL_MEMORY_ACCESS, LOCAL_CALLBACK},
                   {SANITIZER_INSTRUCTION_MEMCPY_ASYNC, COPY_CALLBACK}};
    for (size_t i = 0; i < sizeof patches / sizeof *patches; i++)
        if (!sanitizer_check(
                sanitizer.PatchInstructions(patches[i].instruction, module, patches[i].callback),
                "choose instructions to patch"))
            return false;
    return sanitizer_check(sanitizer.PatchModule(module), "patch a module");
}

static bool is_idle(const struct context *context)
{
    return context->drain.count == 0 && !context->drain.overflowed;
}

static void restore(struct context *context)
{
    while (context->patched.count)
        sanitizer_check(sanitizer.UnpatchModule(context->patched.all[--context->patched.count]),
                        "restore a module");
}

static void restore_if_idle(struct context *context)
{
    if (!context->drain.fault && !context->tables.count && is_idle(context))
        restore(context);
}

/* Returns false if the GPU is still busy, or if a kernel has faulted. */
static bool wait_for_gpu(struct context *context, bool (*wait)(struct drain *, CUcontext))
{
    if (context->drain.fault)
        return false;
    const bool was_overdue = context->drain.overdue;
    if (wait(&context->drain, context->handle))
        return true;
    if (context->drain.fault || (context->drain.overdue && !was_overdue))
        tables_emit_without_device(&context->tables, context->drain.fault);
    if (!context->drain.fault)
        return false;
    warptrace_note(NOTE_EVENTS_MISSING, PROBE,
                   "%s faulted with error %d, so no later launch was measured",
                   context->tables.count ? "a kernel" : "a launch that was not measured",
                   context->drain.fault);
    context->tables.count = context->patched.count = 0;
    return false;
}

/* Once a measured launch's stream is gone, only a synchronization of the whole context shows that
 * the launch has finished. */
static void forget_stream(struct context *context, Sanitizer_StreamHandle stream)
{
    context->drain.overflowed |= context->tables.count && context->stream == stream;
    drain_remove(&context->drain, stream);
}

static void forget_gone_streams(void)
{
    for (Sanitizer_StreamHandle gone; (gone = drain_next_gone());)
        for (struct context *each = contexts; each; each = each->next)
            forget_stream(each, gone);
}

static void note_pending(void)
{
    const struct context *context = contexts;
    while (context && !context->tables.count && !context->patched.count)
        context = context->next;
    is_pending = context != NULL;
}

static void read_and_restore(struct context *context, bool (*wait)(struct drain *, CUcontext))
{
    if (wait_for_gpu(context, wait) && context->tables.count)
        tables_read(&context->tables, context->stream);
    restore_if_idle(context);
    note_pending();
}

static void collect_pending(struct context *context)
{
    if (!context->tables.count && !context->patched.count)
        return;
    const int64_t start = now_ns();
    read_and_restore(context, drain_wait);
    if (context->variant)
        sampling_prolong(context->variant, now_ns() - start);
    else
        sampling_spend(now_ns() - start);
}

bool measure_is_pending(void)
{
    return is_pending;
}

void measure_collect_pending(CUcontext handle)
{
    forget_gone_streams();
    for (struct context *context = contexts; context && !call.context; context = context->next)
        if (!handle || context->handle == handle)
            collect_pending(context);
}

/* Loading the patch and patching a module wait for the whole GPU, without a timeout. So the GPU
 * must be idle first. */
static bool make_ready(struct context *context)
{
    if (context->patched.count || context->tables.count || !wait_for_gpu(context, drain_wait))
        return false;
    return context->tables.on_host ||
           (sanitizer_check(sanitizer.AddPatches(patch_image, context->handle),
                            "load its patch for this GPU") &&
            tables_prepare(&context->tables, context->handle, &context->drain.flags->has_polled));
}

static void arm(const struct modules *modules)
{
    struct modules *patched = &call.context->patched;
    call.armed_at = now_ns();
    while (patched->count < modules->count && patch(modules->all[patched->count])) {
        patched->all[patched->count] = modules->all[patched->count];
        patched->count++;
    }
    call.is_armed = true;
}

static bool begin_call(CUcontext context, bool may_wait)
{
    forget_gone_streams();
    call = (struct call){.context = open_context(context)};
    if (call.context && may_wait)
        collect_pending(call.context);
    return call.context && may_wait;
}

void measure_kernel_call(CUcontext context, const struct launch *launch, bool may_wait)
{
    if (!begin_call(context, may_wait) || !launch->variant || !make_ready(call.context))
        return;
    struct modules modules = {0};
    call.kernel = *launch;
    modules_add(&modules, launch->function);
    arm(&modules);
}

const struct modules *measure_instantiation(CUcontext context, CUgraph model, bool may_wait)
{
    struct modules modules = {0};
    if (!begin_call(context, may_wait) || !make_ready(call.context) ||
        !modules_add_graph(&modules, model))
        return NULL;
    arm(&modules);
    return &call.context->patched;
}

void measure_graph_call(CUcontext context, struct graph *graph, bool may_wait)
{
    int64_t now = now_ns();
    bool may_measure = begin_call(context, may_wait) && graph && graph->may_be_patched;
    if (graph && warptrace_window(now))
        graph_count_launch(graph);
    else
        may_measure = false;
    bool is_due = may_measure && (graph->launches >= graph->due || options.is_exhaustive);
    if (is_due && (sampling_affords(graph->cost_ns, now) || !graph->was_measured) &&
        make_ready(call.context)) {
        call.graph = graph;
        call.kernel.sample.stack = warptrace_stack();
        arm(&graph->modules);
    } else if (call.context) {
        /* This may wait for a slow kernel, but the graph would crash in a patched module. */
        restore(call.context);
    }
}

void measure_stream_busy(CUcontext handle, Sanitizer_StreamHandle stream)
{
    struct context *context = open_context(handle);
    if (context)
        drain_add(&context->drain, stream);
}

/* Every kernel of a patched module must get the address of its counters, or NULL if it is not
 * measured. */
static void pass_counters(const Sanitizer_LaunchData *data)
{
    device_describe(data->device);
    if (call.context && modules_have(&call.context->patched, data->module))
        sanitizer_check(sanitizer.SetLaunchCallbackData(
                            data->hLaunch, data->function, data->hStream,
                            call.is_armed ? tables_newest(&call.context->tables) : NULL),
                        "hand its counters to a kernel");
}

static bool is_measurable(const Sanitizer_LaunchData *data)
{
    return call.is_armed && modules_have(&call.context->patched, data->module);
}

void measure_kernel(const Sanitizer_LaunchData *data)
{
    measure_stream_busy(data->context, data->hStream);
    if (call.kernel.variant && is_measurable(data)) {
        call.context->stream = data->hStream;
        tables_add(&call.context->tables, data, false, &call.kernel);
    }
    pass_counters(data);
}

static void note_large_graph(void)
{
    static bool is_noted;
    if (!is_noted)
        warptrace_note(NOTE_EVENTS_MISSING, PROBE,
                       "a CUDA graph has more than %d kernels and shapes, or %d modules; the rest "
                       "are not measured",
                       GRAPH_SHAPES_MAX, MODULES_MAX);
    is_noted = true;
}

void measure_node(const Sanitizer_GraphNodeLaunchData *node)
{
    const Sanitizer_LaunchData *data = &node->launchData;
    struct launch launch = launch_of_node(node, call.kernel.sample.stack);
    if (call.graph && launch.sample.ordinal && is_measurable(data) &&
        !tables_join(&call.context->tables, &launch.sample.shape)) {
        unsigned index = graph_index_of(call.graph, &launch.sample.shape);
        call.context->stream = data->hApiStream;
        if (index == GRAPH_SHAPES_MAX)
            note_large_graph();
        else if (index >= call.graph->next && !call.first_without_room &&
                 !tables_add(&call.context->tables, data, true, &launch))
            call.first_without_room = index;
    }
    if (call.graph && call.graph->modules.count == MODULES_MAX && !is_measurable(data))
        note_large_graph();
    pass_counters(data);
}

static void account_cost(int64_t cost_ns)
{
    if (call.kernel.variant) /* also if the launch has failed, since it would fail again */
        sampling_measured(call.kernel.variant, cost_ns);
    if (!call.graph)
        return;
    sampling_spend(call.graph->was_measured ? cost_ns : 0);
    call.graph->cost_ns = cost_ns;
    call.graph->next = call.first_without_room;
    if (!call.first_without_room)
        graph_set_measured(call.graph);
}

void measure_call_ends(void)
{
    struct context *context = call.context;
    if (call.is_armed) {
        context->variant = call.kernel.variant;
        read_and_restore(context, drain_wait_briefly);
        account_cost(now_ns() - call.armed_at);
    }
    call = (struct call){0};
}

void measure_synchronized(const Sanitizer_SynchronizeData *sync, bool whole_context)
{
    struct context *context = find_context(sync->context);
    if (!context || call.is_armed)
        return;
    if (whole_context) {
        context->drain.count = 0;
        context->drain.overflowed = false;
    } else {
        drain_remove(&context->drain, sync->hStream);
    }
    if (context->tables.count && is_idle(context))
        tables_read(&context->tables, sync->hStream);
}

void measure_stream_gone(CUcontext handle, Sanitizer_StreamHandle stream)
{
    struct context *context = find_context(handle);
    if (context)
        forget_stream(context, stream);
}

void measure_module_gone(CUcontext handle, CUmodule module)
{
    struct context *context = find_context(handle);
    for (unsigned i = 0; context && i < context->patched.count; i++)
        if (context->patched.all[i] == module)
            context->patched.all[i] = context->patched.all[--context->patched.count];
}

/* The driver frees our buffers with the context. */
void measure_context_gone(CUcontext handle)
{
    for (struct context **link = &contexts; *link; link = &(*link)->next) {
        struct context *context = *link;
        if (context->handle == handle) {
            unread += context->tables.count;
            tables_emit_without_device(&context->tables, 0);
            *link = context->next;
            free(context);
            return;
        }
    }
}

void measure_finish(bool may_wait)
{
    forget_gone_streams();
    for (struct context *context = contexts; context && may_wait; context = context->next)
        if (context->tables.count && wait_for_gpu(context, drain_wait))
            tables_read(&context->tables, context->stream);
    uint64_t missed = sampling_missed() + unread + launches_unnamed();
    bool has_fault = false;
    for (const struct context *context = contexts; context; context = context->next) {
        missed += context->tables.count;
        has_fault |= context->drain.fault != 0;
        tables_emit_without_device(&context->tables, context->tables.count ? driver_fault() : 0);
    }
    if (graphs_unmeasured())
        warptrace_note(
            NOTE_EVENTS_MISSING, PROBE,
            "%" PRIu64 " of the CUDA graphs were not measured whole: they have conditional "
            "nodes, were changed before their launch, or ran too seldom for all their kernels",
            graphs_unmeasured());
    if (missed && !has_fault)
        warptrace_note(NOTE_EVENTS_MISSING, PROBE,
                       "%" PRIu64 " of the launches chosen for measuring could not be measured, "
                       "as while another kernel kept running, or because measuring the same kernel "
                       "had taken over a second",
                       missed);
}
