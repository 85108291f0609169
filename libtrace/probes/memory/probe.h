/* The parts of the memory probe, on the Compute Sanitizer API.
 *
 * A patched kernel is about 20 times slower, so only a few launches are measured (launches.c). For
 * each, the GPU is left to finish its work, the module is patched, the launch runs, its counters
 * are read and the module is restored (measure.c). The kernel may wait for what the host does next.
 * So unless it is over at once, the last two steps are left to the program's next launch or wait.
 *
 * Patching happens at the entry and exit of the launch call. In the launch callback between them
 * the driver holds a lock that patching needs, and the program would hang.
 *
 * probe.c holds the lock of turns.c around all of these functions but those of cubins.c and
 * arrays.c, which have their own, and drain_note_gone. */
#ifndef WARPTRACE_PROBES_MEMORY_PROBE_H
#define WARPTRACE_PROBES_MEMORY_PROBE_H

#include <sanitizer.h>
#include <stdbool.h>
#include <stdlib.h>

#include "libtrace/core/base/search_tree.h"
#include "libtrace/core/recorder.h"
#include "libtrace/probes/memory/counters.h"
#include "libtrace/probes/memory/sampling.h"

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

extern struct choices wants;

/* Unless `result` is success: warns, stops further measuring, and returns false. */
bool sanitizer_check(SanitizerResult result, const char *doing);

/* release.c: true if the library in this file has the structs of the headers that we were built
 * with */
bool release_is_ours(const char *path);

/* cubins.c: the images of loaded modules, which the importer reads source lines from */

void cubin_loaded(const Sanitizer_ResourceModuleData *module);
void cubin_unloaded(CUmodule module);

/* Writes the module's image to the spool on first use. Returns its hash, or 0 if it is unknown. */
uint64_t cubin_emit(CUmodule module);

/* arrays.c */

struct known_array {
    struct array array;
    bool is_freed;
    bool is_plain;  /* device or managed memory that the program has allocated */
    bool is_pooled; /* it stays mapped when it is freed, so using it then causes no fault */
};

void array_allocated(const Sanitizer_ResourceMemoryData *memory, bool is_on_host);
void array_freed(const Sanitizer_ResourceMemoryData *memory);

/* A pool or a context goes, so the addresses of freed arrays may come to hold anything. */
void arrays_forget_pools(void);

/* Unless the live allocations are still those of `version`, lists them and updates it. `count` may
 * come out above EXTENTS_MAX. */
bool arrays_list(struct extent extents[EXTENTS_MAX], uint64_t *count, uint64_t *version);

/* Of the live ones. Zeroed if there is none. */
struct known_array array_nearest(uint64_t address);

/* It may have been freed. Zeroed if no allocation is known there. */
struct known_array array_at(uint64_t address);

/* driver.c */

#define MODULES_MAX 64 /* of one graph */

struct modules {
    unsigned count;
    CUmodule all[MODULES_MAX];
};

static inline bool modules_have(const struct modules *modules, CUmodule module)
{
    unsigned index = 0;
    while (index < modules->count && modules->all[index] != module)
        index++;
    return index < modules->count;
}

/* Adds nothing if the driver does not know the function. */
void modules_add(struct modules *modules, CUfunction handle);

/* False if the graph has kernels that are out of reach, as behind a condition. */
bool modules_add_graph(struct modules *modules, CUgraph graph);

/* Mangled. NULL if the driver cannot tell, as before CUDA 12.3. */
const char *driver_function_name(CUfunction handle);

/* 0 past the last parameter, or if the driver cannot tell. */
size_t driver_parameter_size(CUfunction handle, size_t index);

bool driver_is_fault(CUresult result);

/* The error with which a kernel has killed the current context, or 0. */
int driver_fault(void);

/* True while the calling thread is in that function, whose callbacks are not the program's. */
bool driver_is_asking(void);

/* launches.c */

#define POINTERS_MAX 16

struct launch {
    CUfunction function;
    struct variant *variant; /* NULL if it is not to be measured */
    struct sample_record sample;
    uint64_t pointers[POINTERS_MAX]; /* the arguments that may be, if it is measured; then 0 */
};

/* Each counts a launch. A node has no variant, and an ordinal only if it may be measured. */
struct launch launch_of_call(const Sanitizer_CallbackData *call, bool is_extended);
struct launch launch_of_node(const Sanitizer_GraphNodeLaunchData *node, uint64_t stack);

/* Tells the kernel's name in the launch that the last launch_of_call was about. */
void launch_named(const char *name);

/* How many launches went by before their kernel's name was known. */
uint64_t launches_unnamed(void);

/* graphs.c */

#define GRAPH_SHAPES_MAX 4096 /* further kernels and shapes of one graph are not measured */

/* The driver fixes a node's registers and stack when it instantiates or changes the graph. Only if
 * the kernel was patched then may it run patched later. */
struct graph {
    uint64_t key;
    struct modules modules;
    bool may_be_patched, was_measured;
    uint64_t launches, due;
    int64_t cost_ns;
    unsigned next; /* of its shapes: the first that the present round has not measured */
    unsigned shape_count;
    uint64_t shapes[GRAPH_SHAPES_MAX]; /* hashes, in order of launch */
};

void graph_instantiated(CUgraphExec handle, const struct modules *patched); /* which may be NULL */
void graph_forget(CUgraphExec handle);
struct graph *graph_find(CUgraphExec handle); /* or NULL */

/* The place of a node's kernel and shape among the graph's. */
unsigned graph_index_of(struct graph *graph, const struct launch_shape *shape);

/* How many graphs were launched and not measured whole. */
uint64_t graphs_unmeasured(void);
void graph_set_measured(struct graph *graph);
void graph_count_launch(struct graph *graph);

/* strays.c: the host's side of bounds.h */

#define TABLES_MAX 64 /* kernels of a graph that one launch of it measures */

struct table {
    struct sample_record sample;
    uint64_t launches; /* the nodes of a graph with one kernel and shape share a table */
    size_t offset;
    uint64_t cubin, function_start, function_size;
    struct stray_evidence *evidence;
    uint64_t pointers[POINTERS_MAX];
};

struct strays {
    struct extent *on_device;
    struct pinned_strays {
        struct extent extents[EXTENTS_MAX];
        struct stray_evidence evidence[TABLES_MAX][STRAY_SLOTS];
    } * on_host;
    uint64_t extent_count, version;
};

bool strays_prepare(struct strays *strays, CUcontext context);

/* Sets `bounds` up for the launch's table with that index, in the order of the stream. */
bool strays_arm(struct strays *strays, size_t index, struct bounds *bounds,
                Sanitizer_StreamHandle stream);

/* `slots` is NULL unless the launch has finished, and `error` 0 unless it has faulted. */
void strays_record(const struct table *table, const struct stray_slot *slots, int error);

/* tables.c */

struct tables {
    char *on_device, *on_host;
    volatile unsigned char *has_polled;
    size_t count, used;
    struct table all[TABLES_MAX];
    struct strays strays;
};

/* A kernel that waits in a loop for another writer sets `has_polled`, which is pinned. */
bool tables_prepare(struct tables *tables, CUcontext context, volatile unsigned char *has_polled);

/* Sets a table up in the order of the launch's stream. False if there is no room. */
bool tables_add(struct tables *tables, const Sanitizer_LaunchData *launch, bool is_in_graph,
                const struct launch *own);

/* Counts one more launch into the table for this kernel and shape. False if there is none. */
bool tables_join(struct tables *tables, const struct launch_shape *shape);

/* On the device. NULL if there is none. */
void *tables_newest(const struct tables *tables);

/* Records and empties them. Their kernels must have finished, and `stream` must be idle. */
void tables_read(struct tables *tables, Sanitizer_StreamHandle stream);

/* Records what is known without the device: the strays so far. */
void tables_salvage(const struct tables *tables, int error);

/* turns.c: the probe's lock. It is held from the entry of a launch call to its exit, so that no
 * other thread starts a kernel meanwhile, and is recursive, because other callbacks come during
 * that call. */

/* False if another thread has it. */
bool turn_take(void);

/* False if another thread keeps it for too long. */
bool turn_await(void);

void turn_end(void);

/* drain.c: waiting for a context's kernels, never for ever */

#define DRAIN_STREAMS 256

#define DRAIN_ROUNDS 8 /* a request that timed out may land while later ones are under way */

struct drain {
    volatile struct drain_flags { /* pinned */
        unsigned char rounds[DRAIN_ROUNDS][DRAIN_STREAMS];
        unsigned char has_polled;
    } * flags;
    Sanitizer_StreamHandle streams[DRAIN_STREAMS];
    unsigned count;
    unsigned char round;
    volatile unsigned char *overdue; /* the flag that the last patient wait gave up on, or NULL */
    bool is_impatient;               /* a kernel has been seen to wait for the host */
    bool overflowed;
    int fault; /* see driver_fault */
};

void drain_add(struct drain *drain, Sanitizer_StreamHandle stream);
void drain_remove(struct drain *drain, Sanitizer_StreamHandle stream);

/* For a thread that lacks the probe's lock, about a stream that is being destroyed. False if it
 * must take the lock after all: the stream is in use at this instant, or there is no room. */
bool drain_note_gone(Sanitizer_StreamHandle stream);

/* Takes one of those off the list. NULL if there is none. */
Sanitizer_StreamHandle drain_next_gone(void);

/* True once every stream that was added has finished all its work. It gives up after 5 s, and much
 * sooner on a kernel that seems to wait for the host. Then it does not wait for that work again. */
bool drain_wait(struct drain *drain, CUcontext context);

/* The same, for a few milliseconds. */
bool drain_glance(struct drain *drain, CUcontext context);

/* measure.c */

/* At the entry of a launch call. Without `may_wait` nothing is measured. */
void measure_kernel_call(CUcontext context, const struct launch *launch, bool may_wait);
void measure_graph_call(CUcontext context, struct graph *graph, bool may_wait);

/* At the entry of a call that instantiates a graph. Returns the modules that it has patched, which
 * measure_call_ends restores, or NULL. */
const struct modules *measure_instantiation(CUcontext context, CUgraph model, bool may_wait);

/* While the driver carries that call out. */
void measure_stream_busy(CUcontext handle, Sanitizer_StreamHandle stream);
void measure_kernel(const Sanitizer_LaunchData *data);
void measure_node(const Sanitizer_GraphNodeLaunchData *node);

void measure_call_ends(void);

/* True if some measured launch has not been read yet. Needs no lock. */
bool measure_is_pending(void);

/* Reads that launch, if it ends in time and is the context's, or that is NULL. For a call's entry.
 */
void measure_settle(CUcontext context);

void measure_synchronized(const Sanitizer_SynchronizeData *sync, bool whole_context);
void measure_stream_gone(CUcontext context, Sanitizer_StreamHandle stream);
void measure_module_gone(CUcontext context, CUmodule module);
void measure_context_gone(CUcontext context);

/* Reads what is left, and notes in the trace what could not be measured. */
void measure_finish(bool may_wait);

#endif
