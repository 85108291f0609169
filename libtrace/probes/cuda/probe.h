/* The CUDA probe, which records the timeline through CUPTI.
 *
 * Callbacks on the calling thread give each API call with its stack (calls.c) and its arguments
 * (arguments.c). CUPTI's activity buffers give the work that then ran on the GPU (buffers.c,
 * activity.c). The importer joins the two by correlation id. */
#ifndef WARPTRACE_PROBES_CUDA_PROBE_H
#define WARPTRACE_PROBES_CUDA_PROBE_H

#include <cupti.h>
#include <stdbool.h>

#include "libtrace/format/records.h"

#define PROBE "cuda"

/* CUPTI is loaded at run time. So the program's own copy is used if it has one, and a missing CUPTI
 * gets a message. */
#define CUPTI_FUNCTIONS(X)                   \
    X(ActivityConfigureUnifiedMemoryCounter) \
    X(ActivitySetAttribute)                  \
    X(GetCallbackName)                       \
    X(ActivityDisable)                       \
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

/* The driver's functions that the probe calls. One that the driver lacks is NULL. */
extern struct driver_functions {
    __typeof__(cuPointerGetAttributes) *pointer_attributes;
    CUresult (*capture_status)(CUstream stream, CUstreamCaptureStatus *status);
    CUresult (*green_context_of)(CUstream stream, void **context);
} driver;

/* For the callback of a driver call, which has the parameter `call`. */
#define ID(name) CUPTI_DRIVER_TRACE_CBID_##name
#define ARGUMENTS(name) ((const name##_params *)call->functionParams)

const char *cupti_reason(CUptiResult result);

/* Warns and returns false unless `result` is success. */
bool cupti_check(CUptiResult result, const char *doing);

bool calls_subscribe(void);

/* While `on`, the calling thread's CUDA calls are the probe's own, and are not recorded. */
void calls_hide(bool on);

/* Notes what can be known only before a recorded driver call. */
void arguments_prepare(CUpti_CallbackId id, const CUpti_CallbackData *call);

/* Records the arguments of a driver call that has succeeded. `outermost` is the correlation id of
 * the program's call around it. */
void arguments_record(CUpti_CallbackId id, const CUpti_CallbackData *call, uint32_t outermost);

/* Records the size that a driver call has asked for, if it failed for lack of memory. */
void arguments_record_failed_allocation(CUpti_CallbackId id, const CUpti_CallbackData *call);

/* Tracks what a successful driver call changes for later calls, also while the window is closed. */
void arguments_track_state(CUpti_CallbackId id, const CUpti_CallbackData *call);

/* streams.c. The ids are NO_STREAM and NO_DEVICE if CUPTI does not know them. */
uint32_t stream_id(CUpti_CallbackId id, const CUpti_CallbackData *call, CUstream stream);
uint32_t launch_stream_id(CUpti_CallbackId id, const CUpti_CallbackData *call, CUstream stream);
uint32_t device_id(CUcontext context);
void streams_record_sync(CUpti_CallbackId id, const CUpti_CallbackData *call);
void streams_track(CUpti_CallbackId id, const CUpti_CallbackData *call);

/* graphs.c. This takes a driver call that has succeeded. */
void graphs_record(CUpti_CallbackId id, const CUpti_CallbackData *call);

/* host_functions.c. These take the entry of a driver call, and its exit if it has succeeded. */
void host_functions_enter(CUpti_CallbackId id, const CUpti_CallbackData *call, bool is_recorded);
void host_functions_exit(CUpti_CallbackId id, const CUpti_CallbackData *call);

/* hashes.c. Call the functions after hashes_start only if `hashes_are_on`. */
void hashes_start(void);
extern bool hashes_are_on;
void hashes_drop_waiting(void); /* before a call that may free their buffers */
void hashes_copied(uint32_t correlation, const cuMemcpy_params *copy, uint32_t async_stream);
void hashes_synchronized(uint32_t stream); /* NO_STREAM for all */
void hashes_after_call(void);

/* window_history.c. The first function is for an outermost call that starts now. The others look up
 * the window for earlier GPU work. */
void window_history_add(uint32_t correlation, int64_t now, bool is_open);
bool window_was_open_for(uint32_t correlation);
bool window_was_open_at(int64_t time);
bool window_was_open_since(int64_t time); /* at any moment */

typedef CUpti_ActivityUnifiedMemoryCounter2 cupti_managed; /* later versions only append fields */

void managed_start(void);

/* Call it when the program allocates managed memory. It adds a note to the trace if CUPTI cannot
 * record migrations. */
void managed_allocated(void);
void managed_emit(const cupti_managed *event);

bool activity_start(void);

/* Makes CUPTI time the work of later launches, or stop that. Call it before each outermost call. */
void activity_switch(bool on, int64_t now);
void activity_note_capture(bool begins);
void activity_emit(const CUpti_Activity *activity);

/* Returns all zeros for a kind of activity that the probe has not enabled. */
struct gpu_span activity_span(const CUpti_Activity *activity);

bool buffers_register(void);

/* Records the finished work in buffers that CUPTI holds back. Call it after a flush. */
void buffers_read_overdue(void);

#endif
