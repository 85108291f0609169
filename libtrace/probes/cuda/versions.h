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
#define LAUNCH_CONFIG(arguments) \
    (*(const CUlaunchConfig *const *)(arguments)) /* of cuLaunchKernelEx */

#if CUPTI_API_VERSION >= 20 /* CUDA 12.2 */
_Static_assert(STATE_DOMAIN == CUPTI_CB_DOMAIN_STATE &&
                   STATE_FATAL_ERROR == CUPTI_CBID_STATE_FATAL_ERROR &&
                   offsetof(CUpti_StateData, notification.result) == 0 &&
                   offsetof(cuLaunchKernelEx_params, config) == 0,
               "as in CUPTI's headers");
#endif
#if CUPTI_API_VERSION >= 130000
_Static_assert(CONTEXT_SYNCHRONIZE_V2 == CUPTI_DRIVER_TRACE_CBID_cuCtxSynchronize_v2,
               "as in CUPTI's headers");
#endif

#endif
