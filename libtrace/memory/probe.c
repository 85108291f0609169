/* The entry of the memory probe, which the CUDA driver calls while it initialises, and the
 * dispatch of the Sanitizer API's callbacks. */
#include "libtrace/memory/probe.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "libtrace/format/libraries.h"

struct sanitizer_functions sanitizer;

#define LOCK_PATIENCE_S 15 /* longer than a measurement may wait */

/* Held from the entry of a launch call to its exit, so that no other thread starts a kernel
 * meanwhile. Recursive, because other callbacks come during that call. */
static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static _Thread_local unsigned launch_depth;
static atomic_bool failed;
static atomic_int captures; /* waiting for a stream would break a graph capture on it */
static atomic_bool saw_graph;
static pid_t owner;

bool sanitizer_check(SanitizerResult result, const char *doing)
{
    if (result != SANITIZER_SUCCESS && !atomic_exchange(&failed, true)) {
        const char *reason = "unknown error";
        sanitizer.GetResultString(result, &reason);
        warptrace_trouble(PROBE, "no further kernels are measured: the pass could not %s (%s)",
                          doing, reason);
    }
    return result == SANITIZER_SUCCESS;
}

/* The holder may be waiting for a lock that the driver holds around this callback. */
static bool lock_in_time(void)
{
    struct timespec deadline = {.tv_sec = time(NULL) + LOCK_PATIENCE_S};
    if (failed ? pthread_mutex_trylock(&lock) == 0 : pthread_mutex_timedlock(&lock, &deadline) == 0)
        return true;
    if (!atomic_exchange(&failed, true))
        warptrace_trouble(PROBE, "no further kernels are measured: a launch and another thread's "
                                 "CUDA call were waiting for each other");
    return false;
}

static void on_resource(Sanitizer_CallbackId id, const void *data)
{
    const Sanitizer_ResourceModuleData *module = data;
    const Sanitizer_ResourceStreamData *stream = data;
    if (id == SANITIZER_CBID_RESOURCE_MODULE_LOADED) {
        cubin_loaded(module);
        return;
    }
    if (id == SANITIZER_CBID_RESOURCE_MODULE_UNLOAD_STARTING)
        cubin_unloaded(module->module);
    if (!lock_in_time())
        return;
    if (id == SANITIZER_CBID_RESOURCE_MODULE_UNLOAD_STARTING)
        measure_module_gone(module->context, module->module);
    else if (id == SANITIZER_CBID_RESOURCE_STREAM_DESTROY_STARTING)
        measure_stream_gone(stream->context, stream->hStream);
    else
        measure_context_gone(((const Sanitizer_ResourceContextData *)data)->context);
    pthread_mutex_unlock(&lock);
}

static void on_launch_call(Sanitizer_CallbackId id, const Sanitizer_CallbackData *call)
{
    struct launch launch;
    if (call->callbackSite == SANITIZER_API_ENTER) {
        if (!lock_in_time())
            return;
        launch_depth++;
        if (launch_read(id, call, &launch))
            measure_enter(&launch, !failed && captures == 0);
    } else if (launch_depth > 0) {
        measure_exit(call->context);
        launch_depth--;
        pthread_mutex_unlock(&lock);
    }
}

static bool is_launch_call(Sanitizer_CallbackId id)
{
    for (int i = 0; i < LAUNCH_CALL_COUNT; i++)
        if (launch_calls[i] == id)
            return true;
    return false;
}

static void on_capture(Sanitizer_CallbackId id, const Sanitizer_CallbackData *call)
{
    if (call->callbackSite != SANITIZER_API_EXIT)
        return;
    CUresult result = *(const CUresult *)call->functionReturnValue;
    if (id != SANITIZER_CBID_DRIVER_API_cuStreamEndCapture &&
        id != SANITIZER_CBID_DRIVER_API_cuStreamEndCapture_ptsz)
        captures += result == CUDA_SUCCESS;
    else if (captures > 0)
        captures--;
}

/* Missing one only makes the next measurement wait for a stream that is idle. */
static void on_synchronized(Sanitizer_CallbackId id, const Sanitizer_SynchronizeData *sync)
{
    if (pthread_mutex_trylock(&lock) == 0) {
        measure_synchronized(sync, id == SANITIZER_CBID_SYNCHRONIZE_CONTEXT_SYNCHRONIZED);
        pthread_mutex_unlock(&lock);
    }
}

static void SANITIZERAPI on_callback(void *user, Sanitizer_CallbackDomain domain,
                                     Sanitizer_CallbackId id, const void *data)
{
    (void)user;
    int saved_errno = errno;
    if (domain == SANITIZER_CB_DOMAIN_DRIVER_API && is_launch_call(id)) {
        on_launch_call(id, data);
    } else if (domain == SANITIZER_CB_DOMAIN_LAUNCH) {
        if (launch_depth > 0)
            measure_begin(data);
    } else if (domain == SANITIZER_CB_DOMAIN_RESOURCE) {
        on_resource(id, data);
    } else if (domain == SANITIZER_CB_DOMAIN_SYNCHRONIZE) {
        on_synchronized(id, data);
    } else if (domain == SANITIZER_CB_DOMAIN_DRIVER_API) {
        on_capture(id, data);
    } else if (!atomic_exchange(&saw_graph, true)) {
        warptrace_note(PROBE, "kernels that ran inside CUDA graphs were not measured");
    }
    errno = saved_errno;
}

static void subscribe(void)
{
#define ROW(domain, id)                                              \
    {                                                                \
        SANITIZER_CB_DOMAIN_##domain, SANITIZER_CBID_##domain##_##id \
    }
    static const struct {
        Sanitizer_CallbackDomain domain;
        Sanitizer_CallbackId id;
    } wanted[] = {
        ROW(RESOURCE, MODULE_LOADED),
        ROW(RESOURCE, MODULE_UNLOAD_STARTING),
        ROW(RESOURCE, STREAM_DESTROY_STARTING),
        ROW(RESOURCE, CONTEXT_DESTROY_STARTING),
        ROW(SYNCHRONIZE, STREAM_SYNCHRONIZED),
        ROW(SYNCHRONIZE, CONTEXT_SYNCHRONIZED),
        ROW(DRIVER_API, cuStreamBeginCapture_v2),
        ROW(DRIVER_API, cuStreamBeginCapture_v2_ptsz),
#if CUDA_VERSION >= 12030
        ROW(DRIVER_API, cuStreamBeginCaptureToGraph),
        ROW(DRIVER_API, cuStreamBeginCaptureToGraph_ptsz),
#endif
        ROW(DRIVER_API, cuStreamEndCapture),
        ROW(DRIVER_API, cuStreamEndCapture_ptsz),
        ROW(GRAPHS, LAUNCH_BEGIN),
        ROW(LAUNCH, BEGIN),
    };
    Sanitizer_SubscriberHandle subscriber;
    bool ok = sanitizer_check(sanitizer.Subscribe(&subscriber, on_callback, NULL),
                              "subscribe; is another tool attached?");
    for (size_t i = 0; ok && i < sizeof wanted / sizeof *wanted; i++)
        ok =
            sanitizer_check(sanitizer.EnableCallback(1, subscriber, wanted[i].domain, wanted[i].id),
                            "enable its callbacks");
    for (int i = 0; ok && i < LAUNCH_CALL_COUNT; i++)
        ok = sanitizer_check(sanitizer.EnableCallback(1, subscriber, SANITIZER_CB_DOMAIN_DRIVER_API,
                                                      launch_calls[i]),
                             "watch launches");
}

static bool load_sanitizer(void)
{
#define SANITIZER_SYMBOL(name) {"sanitizer" #name, &sanitizer.name},
    static const struct symbol symbols[] = {SANITIZER_FUNCTIONS(SANITIZER_SYMBOL)};
    void *library = toolkit_library_open(SANITIZER_SONAME, SANITIZER_LIBDIR);
    const char *missing = library ? symbols_load(library, symbols, sizeof symbols / sizeof *symbols)
                                  : SANITIZER_SONAME;
    if (missing)
        warptrace_trouble(PROBE,
                          "memory accesses are not measured: %s was not found; set "
                          "WARPTRACE_CUDA_HOME to a toolkit that has Compute Sanitizer",
                          missing);
    return !missing;
}

static void finish(void)
{
    if (owner == getpid() && pthread_mutex_trylock(&lock) == 0) {
        measure_finish();
        pthread_mutex_unlock(&lock);
    }
}

EXPORTED int InitializeInjection(void);

int InitializeInjection(void)
{
    if (!owner && warptrace_listens(PROBE_CUDA) && load_sanitizer()) {
        subscribe();
        atexit(finish);
    }
    owner = getpid();
    return 1; /* anything else would make the program's cuInit fail */
}
