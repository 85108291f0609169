/* The parts of the timeline probe for CUDA.
 *
 * Callbacks on the calling thread give each API call with its stack (calls.c) and arguments
 * (arguments.c). CUPTI's activity buffers give what then ran on the GPU (buffers.c, activity.c).
 * The importer joins the two by correlation id. */
#ifndef WARPTRACE_CUDA_PROBE_H
#define WARPTRACE_CUDA_PROBE_H

#include <cupti.h>
#include <stdbool.h>

#define PROBE "cuda"

/* CUPTI is loaded, not linked, so that the program's own copy wins and a missing one is named. */
#define CUPTI_FUNCTIONS(X)               \
    X(ActivityEnable)                    \
    X(ActivityFlushAll)                  \
    X(ActivityGetNextRecord)             \
    X(ActivityGetNumDroppedRecords)      \
    X(ActivityRegisterCallbacks)         \
    X(ActivityRegisterTimestampCallback) \
    X(EnableCallback)                    \
    X(EnableDomain)                      \
    X(GetDeviceId)                       \
    X(GetResultString)                   \
    X(GetStreamIdEx)                     \
    X(Subscribe)                         \
    X(Unsubscribe)

#define CUPTI_MEMBER(name) __typeof__(cupti##name) *name;
extern struct cupti_functions {
    CUPTI_FUNCTIONS(CUPTI_MEMBER)
} cupti;

/* Warns and returns false unless `result` is success. */
bool cupti_check(CUptiResult result, const char *doing);

bool calls_subscribe(void);

/* While on, the calling thread's CUDA calls are ours and not recorded. */
void calls_hide(bool on);

/* Records the arguments of a driver call that has succeeded. */
void arguments_record(CUpti_CallbackId id, const CUpti_CallbackData *call);

bool activity_start(void);
void activity_emit(const CUpti_Activity *activity);

/* True if the record is of work that started and ended within these times. */
bool activity_ran_between(const CUpti_Activity *activity, int64_t from, int64_t to);

bool buffers_register(void);

/* Records the finished work in buffers that CUPTI holds back. Call it after a flush. */
void buffers_read_overdue(void);

#endif
