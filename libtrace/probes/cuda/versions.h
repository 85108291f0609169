/* Definitions that the CUPTI headers of some CUDA 12 releases lack.
 *
 * The probe uses the program's CUPTI, which may be newer than our headers. CUPTI's ids never
 * change, so they are written as numbers here, and are checked when the headers have them. */
#ifndef WARPTRACE_PROBES_CUDA_VERSIONS_H
#define WARPTRACE_PROBES_CUDA_VERSIONS_H

#include <cupti.h>
#include <stddef.h>

#define STATE_DOMAIN ((CUpti_CallbackDomain)6)
#define STATE_FATAL_ERROR 1
#define CONTEXT_SYNCHRONIZE_V2 800
#define GREEN_RECORD_EVENT 749
#define GREEN_WAIT_EVENT 750
#define CONTEXT_RECORD_EVENT 755
#define CONTEXT_WAIT_EVENT 756
#define GREEN_STREAM_CREATE 758
#define LAUNCH_CONFIG(arguments) \
    (*(const CUlaunchConfig *const *)(arguments)) /* of cuLaunchKernelEx */

struct context_event_params { /* of the four calls that take a context and an event */
    void *context;
    CUevent event;
};

struct green_stream_params {
    CUstream *stream;
    void *context;
    unsigned flags;
};

#if CUPTI_API_VERSION >= 20 /* CUDA 12.2 */
_Static_assert(STATE_DOMAIN == CUPTI_CB_DOMAIN_STATE &&
                   STATE_FATAL_ERROR == CUPTI_CBID_STATE_FATAL_ERROR &&
                   offsetof(CUpti_StateData, notification.result) == 0 &&
                   offsetof(cuLaunchKernelEx_params, config) == 0,
               "as in CUPTI's headers");
#endif
#if CUPTI_API_VERSION >= 130000
_Static_assert(CONTEXT_SYNCHRONIZE_V2 == CUPTI_DRIVER_TRACE_CBID_cuCtxSynchronize_v2 &&
                   GREEN_RECORD_EVENT == CUPTI_DRIVER_TRACE_CBID_cuGreenCtxRecordEvent &&
                   GREEN_WAIT_EVENT == CUPTI_DRIVER_TRACE_CBID_cuGreenCtxWaitEvent &&
                   CONTEXT_RECORD_EVENT == CUPTI_DRIVER_TRACE_CBID_cuCtxRecordEvent &&
                   CONTEXT_WAIT_EVENT == CUPTI_DRIVER_TRACE_CBID_cuCtxWaitEvent &&
                   GREEN_STREAM_CREATE == CUPTI_DRIVER_TRACE_CBID_cuGreenCtxStreamCreate &&
                   offsetof(cuCtxWaitEvent_params, hEvent) ==
                       offsetof(struct context_event_params, event) &&
                   offsetof(cuGreenCtxStreamCreate_params, flags) ==
                       offsetof(struct green_stream_params, flags),
               "as in CUPTI's headers");
#endif

#endif
