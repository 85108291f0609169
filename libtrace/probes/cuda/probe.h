/* The parts of the timeline probe for CUDA.
 *
 * Callbacks on the calling thread give each API call with its stack (calls.c) and arguments
 * (arguments.c). CUPTI's activity buffers give what then ran on the GPU (buffers.c, activity.c).
 * The importer joins the two by correlation id. */
#ifndef WARPTRACE_PROBES_CUDA_PROBE_H
#define WARPTRACE_PROBES_CUDA_PROBE_H

#include <cupti.h>
#include <stdbool.h>

#include "libtrace/format/records.h"

#define PROBE "cuda"

/* CUPTI is loaded, not linked, so that the program's own copy wins and a missing one is named. */
#define CUPTI_FUNCTIONS(X)                   \
    X(ActivityConfigureUnifiedMemoryCounter) \
    X(ActivitySetAttribute)                  \
    X(GetCallbackName)                       \
    X(ActivityEnable)                        \
    X(ActivityFlushAll)                      \
    X(ActivityGetNextRecord)                 \
    X(ActivityGetNumDroppedRecords)          \
    X(ActivityRegisterCallbacks)             \
    X(ActivityRegisterTimestampCallback)     \
    X(EnableCallback)                        \
    X(EnableDomain)                          \
    X(GetDeviceId)                           \
    X(GetResultString)                       \
    X(GetStreamIdEx)                         \
    X(Subscribe)                             \
    X(Unsubscribe)

#define CUPTI_MEMBER(name) __typeof__(cupti##name) *name;
extern struct cupti_functions {
    CUPTI_FUNCTIONS(CUPTI_MEMBER)
} cupti;

const char *cupti_reason(CUptiResult result);

/* Warns and returns false unless `result` is success. */
bool cupti_check(CUptiResult result, const char *doing);

bool calls_subscribe(void);

/* While on, the calling thread's CUDA calls are ours and not recorded. */
void calls_hide(bool on);

/* Records the arguments of a driver call that has succeeded, inside that outermost call. */
void arguments_record(CUpti_CallbackId id, const CUpti_CallbackData *call, uint32_t outermost);

/* Likewise for one that has run out of memory. */
void arguments_record_refusal(CUpti_CallbackId id, const CUpti_CallbackData *call);

/* Acts on what a successful call changes for later ones, also outside the window. */
void arguments_follow(CUpti_CallbackId id, const CUpti_CallbackData *call);

/* hashes.c. All but the first are called only if `hashes_are_on`. */
void hashes_start(void);
extern bool hashes_are_on;
void hashes_before_call(const char *name);
void hashes_copied(uint32_t correlation, const cuMemcpy_params *copy, uint32_t async_stream);
void hashes_synchronized(uint32_t stream); /* NO_STREAM for all */
void hashes_after_call(void);

/* True if the outermost call that starts now is in the window. The others ask about the past. */
bool gate_pass(uint32_t correlation, int64_t now);
bool gate_admits(uint32_t correlation);
bool gate_was_open_at(int64_t time);

typedef CUpti_ActivityUnifiedMemoryCounter2 cupti_managed; /* later versions only append fields */

void managed_start(void);

/* The program has managed memory, so the trace must say if that cannot be watched. */
void managed_allocated(void);
void managed_emit(const cupti_managed *event);

bool activity_start(void);
void activity_emit(const CUpti_Activity *activity);

/* All zero for a kind that we did not ask for. */
struct gpu_span activity_span(const CUpti_Activity *activity);

bool buffers_register(void);

/* Records the finished work in buffers that CUPTI holds back. Call it after a flush. */
void buffers_read_overdue(void);

#endif
