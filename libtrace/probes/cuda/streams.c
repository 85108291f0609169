/* Records the streams that a program creates, and what its calls wait for. */
#include <stdatomic.h>

#include "libtrace/core/recorder.h"
#include "libtrace/probes/cuda/functions.h"
#include "libtrace/probes/cuda/probe.h"
#include "libtrace/probes/cuda/versions.h"

static _Atomic uint32_t streams_created;

uint32_t stream_id(CUpti_CallbackId id, const CUpti_CallbackData *call, CUstream stream)
{
    uint32_t found;
    bool per_thread = cuda_function_has(TRAIT_PER_THREAD_STREAM, true, id, call->functionName);
    if (cupti.GetStreamIdEx(call->context, stream, per_thread, &found) == CUPTI_SUCCESS)
        return found;
    /* A program may wait for a stream of another device than its current one. */
    bool is_default = !stream || stream == CU_STREAM_LEGACY || stream == CU_STREAM_PER_THREAD;
    return !is_default && cupti.GetStreamIdEx(NULL, stream, per_thread, &found) == CUPTI_SUCCESS
               ? found
               : NO_STREAM;
}

/* Caches the id of the thread's last stream, since most launches use the same one again. A new
 * stream may reuse the handle of an old one, so creating a stream invalidates the cache. */
uint32_t launch_stream_id(CUpti_CallbackId id, const CUpti_CallbackData *call, CUstream stream)
{
    static _Thread_local struct {
        CUstream stream;
        CUpti_CallbackId id;
        uint32_t context, streams_created, stream_id;
    } last;
    uint32_t created_now = streams_created;
    if (last.stream != stream || last.id != id || last.context != call->contextUid ||
        last.streams_created != created_now)
        last = (__typeof__(last)){stream, id, call->contextUid, created_now,
                                  stream_id(id, call, stream)};
    return last.stream_id;
}

uint32_t device_id(CUcontext context)
{
    uint32_t device;
    calls_hide(true);
    const bool is_known = context && cupti.GetDeviceId(context, &device) == CUPTI_SUCCESS;
    calls_hide(false);
    return is_known ? device : NO_DEVICE;
}

static void synchronized(enum sync_kind kind, uint32_t stream, CUevent event)
{
    struct cuda_sync_record record = {
        .event = (uintptr_t)event, .stream = stream, .kind = kind, .device = NO_DEVICE};
    EMIT(RECORD_CUDA_SYNC, &record);
    if (hashes_are_on && kind == SYNC_STREAM && stream != NO_STREAM)
        hashes_synchronized(stream);
}

static void synchronized_context(enum sync_kind kind, CUcontext context, const void *green_context,
                                 CUevent event)
{
    struct cuda_sync_record record = {(uintptr_t)event, NO_STREAM, kind, device_id(context),
                                      (uintptr_t)green_context};
    EMIT(RECORD_CUDA_SYNC, &record);
    if (hashes_are_on && kind == SYNC_DEVICE)
        hashes_synchronized(NO_STREAM);
}

void streams_record_sync(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    const struct context_event_params *of_event = call->functionParams;
    switch (id) {
    case ID(cuCtxSynchronize):
        synchronized_context(SYNC_DEVICE, call->context, NULL, NULL);
        break;
    case CONTEXT_SYNCHRONIZE_V2: {
        CUcontext named = *(const CUcontext *)call->functionParams;
        synchronized_context(SYNC_DEVICE, named ? named : call->context, NULL, NULL);
        break;
    }
    case CONTEXT_RECORD_EVENT:
        synchronized_context(SYNC_CONTEXT_EVENT_RECORD, of_event->context, NULL, of_event->event);
        break;
    case CONTEXT_WAIT_EVENT:
        synchronized_context(SYNC_CONTEXT_WAIT_EVENT, of_event->context, NULL, of_event->event);
        break;
    case GREEN_RECORD_EVENT:
        synchronized_context(SYNC_CONTEXT_EVENT_RECORD, NULL, of_event->context, of_event->event);
        break;
    case GREEN_WAIT_EVENT:
        synchronized_context(SYNC_CONTEXT_WAIT_EVENT, NULL, of_event->context, of_event->event);
        break;
    case ID(cuStreamQuery):
    case ID(cuStreamQuery_ptsz):
    case ID(cuStreamSynchronize):
    case ID(cuStreamSynchronize_ptsz):
        synchronized(SYNC_STREAM, stream_id(id, call, ARGUMENTS(cuStreamSynchronize)->hStream),
                     NULL);
        break;
    case ID(cuEventQuery):
    case ID(cuEventSynchronize):
        synchronized(SYNC_EVENT, NO_STREAM, ARGUMENTS(cuEventSynchronize)->hEvent);
        break;
    case ID(cuEventRecord):
    case ID(cuEventRecord_ptsz):
        synchronized(SYNC_EVENT_RECORD, stream_id(id, call, ARGUMENTS(cuEventRecord)->hStream),
                     ARGUMENTS(cuEventRecord)->hEvent);
        break;
    case ID(cuEventRecordWithFlags):
    case ID(cuEventRecordWithFlags_ptsz):
        synchronized(SYNC_EVENT_RECORD,
                     stream_id(id, call, ARGUMENTS(cuEventRecordWithFlags)->hStream),
                     ARGUMENTS(cuEventRecordWithFlags)->hEvent);
        break;
    case ID(cuStreamWaitEvent):
    case ID(cuStreamWaitEvent_ptsz):
        synchronized(SYNC_STREAM_WAIT_EVENT,
                     stream_id(id, call, ARGUMENTS(cuStreamWaitEvent)->hStream),
                     ARGUMENTS(cuStreamWaitEvent)->hEvent);
        break;
    default:
        break;
    }
}

/* The default stream of a context is recorded with the first other stream of that context. */
static void record_default_stream(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    static _Atomic uint64_t contexts_seen;
    const uint64_t context = UINT64_C(1) << call->contextUid % 64;
    if (atomic_fetch_or(&contexts_seen, context) & context)
        return;
    struct stream_record record = {.handle = LEGACY_STREAM_HANDLE,
                                   .stream = stream_id(id, call, NULL),
                                   .device = device_id(call->context)};
    EMIT(RECORD_STREAM, &record);
}

/* An ordinary call also makes a stream of a green context, if that context is current. */
static void created(CUpti_CallbackId id, const CUpti_CallbackData *call, CUstream stream,
                    unsigned flags)
{
    void *green_context = NULL;
    calls_hide(true);
    if (driver.green_context_of && driver.green_context_of(stream, &green_context) != CUDA_SUCCESS)
        green_context = NULL;
    calls_hide(false);
    const bool is_of_current_context = id != GREEN_STREAM_CREATE;
    struct stream_record record = {.handle = (uintptr_t)stream,
                                   .stream = stream_id(id, call, stream),
                                   .non_blocking = (flags & CU_STREAM_NON_BLOCKING) != 0,
                                   .device =
                                       is_of_current_context ? device_id(call->context) : NO_DEVICE,
                                   .green_context = (uintptr_t)green_context};
    EMIT(RECORD_STREAM, &record);
    streams_created++;
    if (is_of_current_context)
        record_default_stream(id, call);
}

void streams_track(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    const struct green_stream_params *green = call->functionParams;
    switch (id) {
    case ID(cuStreamCreate):
        created(id, call, *ARGUMENTS(cuStreamCreate)->phStream, ARGUMENTS(cuStreamCreate)->Flags);
        break;
    case ID(cuStreamCreateWithPriority):
        created(id, call, *ARGUMENTS(cuStreamCreateWithPriority)->phStream,
                ARGUMENTS(cuStreamCreateWithPriority)->flags);
        break;
    case GREEN_STREAM_CREATE:
        created(id, call, *green->stream, green->flags);
        break;
    default:
        break;
    }
}
