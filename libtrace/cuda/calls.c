/* Records each outermost runtime or driver call, from its entry, with its call stack. */
#include <errno.h>
#include <stdatomic.h>
#include <string.h>

#include "libtrace/core/recorder.h"
#include "libtrace/cuda/device.h"
#include "libtrace/cuda/probe.h"

#define CALLBACK_ID_LIMIT 2048

static _Thread_local struct {
    unsigned depth, hidden;
    uint32_t correlation; /* of the outermost call */
    bool is_recorded;     /* false while the outermost call is a query */
    int64_t start;
} thread;

/* Calls that only read host-side state. Programs and runtimes make them by the million, so they
 * are recorded only when they fail. */
static const char *const query_prefixes[] = {
    "cuCtxGet",
    "cuCtxPopCurrent",
    "cuCtxPushCurrent",
    "cuCtxSetCurrent",
    "cuDeviceGet",
    "cuFuncGet",
    "cuGetErr",
    "cuGetProcAddress",
    "cuKernelGet",
    "cuPointerGet",
    "cuStreamGet",
    "cuStreamIsCapturing",
    "cudaDeviceGet",
    "cudaGetDevice",
    "cudaGetErr",
    "cudaGetLastError",
    "cudaPeekAtLast",
    "cudaPointerGet",
    "cudaStreamGet",
    "cudaStreamIsCapturing",
    "__cuda",
    "cuMemGetAddressRange",
    "cuDevicePrimaryCtxGetState",
};

static bool is_query(CUpti_CallbackDomain domain, CUpti_CallbackId id, const char *name)
{
    enum {
        UNSEEN,
        QUERY,
        WORK
    };
    static _Atomic unsigned char verdicts[2][CALLBACK_ID_LIMIT];
    if (id >= CALLBACK_ID_LIMIT)
        return false;
    _Atomic unsigned char *known = &verdicts[domain == CUPTI_CB_DOMAIN_DRIVER_API][id];
    if (*known == UNSEEN) {
        bool query = false;
        for (size_t i = 0; i < sizeof query_prefixes / sizeof *query_prefixes; i++)
            query |= strncmp(name, query_prefixes[i], strlen(query_prefixes[i])) == 0;
        *known = query ? QUERY : WORK;
    }
    return *known == QUERY;
}

static void emit_enter(const CUpti_CallbackData *call)
{
    struct cuda_enter_record record = {.time = thread.start,
                                       .name = warptrace_name(call->functionName),
                                       .stack = warptrace_stack(),
                                       .correlation = call->correlationId};
    EMIT(RECORD_CUDA_ENTER, &record);
    thread.is_recorded = true;
}

static void on_enter(CUpti_CallbackDomain domain, CUpti_CallbackId id,
                     const CUpti_CallbackData *call)
{
    if (thread.depth++ == 0) {
        thread.correlation = call->correlationId;
        thread.is_recorded = false;
        thread.start = now_ns();
        if (!is_query(domain, id, call->functionName))
            emit_enter(call);
    } else if (thread.is_recorded && call->correlationId != thread.correlation &&
               !is_query(domain, id, call->functionName)) {
        EMIT(RECORD_CUDA_ALIAS, &(struct cuda_alias_record){call->correlationId});
    }
}

static void on_exit_call(CUpti_CallbackDomain domain, CUpti_CallbackId id,
                         const CUpti_CallbackData *call)
{
    if (thread.depth == 0)
        return; /* the call during which the driver loaded us */
    /* Both APIs return an int, but for the runtime's two functions that return an error's text. */
    int result = 0;
    if (call->functionReturnValue && strncmp(call->functionName, "cudaGetErr", 10) != 0)
        result = *(const int *)call->functionReturnValue;
    if (domain == CUPTI_CB_DOMAIN_DRIVER_API && result == 0 && thread.is_recorded)
        arguments_record(id, call);
    if (--thread.depth > 0)
        return;
    if (!thread.is_recorded && result != 0)
        emit_enter(call);
    if (thread.is_recorded) {
        struct cuda_exit_record record = {now_ns(), thread.correlation, result};
        EMIT(RECORD_CUDA_EXIT, &record);
    }
}

static void on_context(const CUpti_ResourceData *resource)
{
    uint32_t device;
    calls_hide(true);
    if (cupti.GetDeviceId(resource->context, &device) == CUPTI_SUCCESS)
        device_describe((int)device);
    calls_hide(false);
}

static void CUPTIAPI on_callback(void *user, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                                 const void *data)
{
    (void)user;
    if (thread.hidden)
        return;
    int saved_errno = errno;
    const CUpti_CallbackData *call = data;
    if (domain == CUPTI_CB_DOMAIN_RESOURCE)
        on_context(data);
    else if (call->callbackSite == CUPTI_API_ENTER)
        on_enter(domain, id, call);
    else
        on_exit_call(domain, id, call);
    errno = saved_errno;
}

void calls_hide(bool on)
{
    thread.hidden += on ? 1 : -1U;
}

bool calls_subscribe(void)
{
    CUpti_SubscriberHandle subscriber;
    if (!cupti_check(cupti.Subscribe(&subscriber, on_callback, NULL), "subscribe"))
        return false;
    CUptiResult result = cupti.EnableDomain(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API);
    if (result == CUPTI_SUCCESS)
        result = cupti.EnableDomain(1, subscriber, CUPTI_CB_DOMAIN_RUNTIME_API);
    if (result == CUPTI_SUCCESS)
        result = cupti.EnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE,
                                      CUPTI_CBID_RESOURCE_CONTEXT_CREATED);
    if (result != CUPTI_SUCCESS)
        cupti.Unsubscribe(subscriber);
    return cupti_check(result, "enable its callbacks");
}
