/* Records what a call has allocated, launched, copied or waited for.
 *
 * The CUDA runtime works through the driver API, so decoding the driver's calls covers both APIs.
 * The _ptsz and _ptds variants of a call take the same arguments, but their default stream is the
 * per-thread one. */
#include <stdatomic.h>
#include <string.h>

#include "libtrace/core/recorder.h"
#include "libtrace/probes/cuda/functions.h"
#include "libtrace/probes/cuda/probe.h"
#include "libtrace/probes/cuda/versions.h"

#define ID(name) CUPTI_DRIVER_TRACE_CBID_##name
#define ARGUMENTS(name) ((const name##_params *)call->functionParams)

static _Atomic uint32_t streams_created;

static bool has_trait(enum cuda_trait trait, CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    return cuda_function_has(trait, true, id, call->functionName);
}

static uint32_t stream_id(CUpti_CallbackId id, const CUpti_CallbackData *call, CUstream stream)
{
    uint32_t found;
    bool per_thread = has_trait(TRAIT_PER_THREAD_STREAM, id, call);
    if (cupti.GetStreamIdEx(call->context, stream, per_thread, &found) == CUPTI_SUCCESS)
        return found;
    /* A program may wait for a stream of another device than its current one. */
    bool is_default = !stream || stream == CU_STREAM_LEGACY || stream == CU_STREAM_PER_THREAD;
    return !is_default && cupti.GetStreamIdEx(NULL, stream, per_thread, &found) == CUPTI_SUCCESS
               ? found
               : NO_STREAM;
}

static void allocated(enum memory_kind kind, uint64_t address, uint64_t bytes)
{
    struct cuda_memory_record record = {.address = address, .bytes = bytes, .kind = kind};
    EMIT(RECORD_CUDA_MEMORY, &record);
}

static void freed(uint64_t address)
{
    struct cuda_memory_record record = {.address = address, .is_free = true};
    if (address)
        EMIT(RECORD_CUDA_MEMORY, &record);
}

static void record_memory(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    switch (id) {
    case ID(cuMemAlloc_v2):
        allocated(MEMORY_DEVICE, *ARGUMENTS(cuMemAlloc_v2)->dptr,
                  ARGUMENTS(cuMemAlloc_v2)->bytesize);
        break;
    case ID(cuMemAllocPitch_v2):
        allocated(MEMORY_DEVICE, *ARGUMENTS(cuMemAllocPitch_v2)->dptr,
                  *ARGUMENTS(cuMemAllocPitch_v2)->pPitch * ARGUMENTS(cuMemAllocPitch_v2)->Height);
        break;
    case ID(cuMemAllocAsync):
    case ID(cuMemAllocAsync_ptsz):
        allocated(MEMORY_DEVICE, *ARGUMENTS(cuMemAllocAsync)->dptr,
                  ARGUMENTS(cuMemAllocAsync)->bytesize);
        break;
    case ID(cuMemAllocFromPoolAsync):
    case ID(cuMemAllocFromPoolAsync_ptsz):
        allocated(MEMORY_DEVICE, *ARGUMENTS(cuMemAllocFromPoolAsync)->dptr,
                  ARGUMENTS(cuMemAllocFromPoolAsync)->bytesize);
        break;
    case ID(cuMemAllocManaged):
        allocated(MEMORY_MANAGED, *ARGUMENTS(cuMemAllocManaged)->dptr,
                  ARGUMENTS(cuMemAllocManaged)->bytesize);
        break;
    case ID(cuMemAllocHost_v2):
        allocated(MEMORY_PINNED, (uintptr_t)*ARGUMENTS(cuMemAllocHost_v2)->pp,
                  ARGUMENTS(cuMemAllocHost_v2)->bytesize);
        break;
    case ID(cuMemHostAlloc):
        allocated(MEMORY_PINNED, (uintptr_t)*ARGUMENTS(cuMemHostAlloc)->pp,
                  ARGUMENTS(cuMemHostAlloc)->bytesize);
        break;
    case ID(cuMemHostRegister_v2):
        allocated(MEMORY_PINNED, (uintptr_t)ARGUMENTS(cuMemHostRegister_v2)->p,
                  ARGUMENTS(cuMemHostRegister_v2)->bytesize);
        break;
    case ID(cuMemFree_v2):
        freed(ARGUMENTS(cuMemFree_v2)->dptr);
        break;
    case ID(cuMemFreeAsync):
    case ID(cuMemFreeAsync_ptsz):
        freed(ARGUMENTS(cuMemFreeAsync)->dptr);
        break;
    case ID(cuMemFreeHost):
        freed((uintptr_t)ARGUMENTS(cuMemFreeHost)->p);
        break;
    case ID(cuMemHostUnregister):
        freed((uintptr_t)ARGUMENTS(cuMemHostUnregister)->p);
        break;
    default:
        break;
    }
}

static void synchronized(enum sync_kind kind, uint32_t stream, CUevent event)
{
    struct cuda_sync_record record = {.event = (uintptr_t)event, .stream = stream, .kind = kind};
    EMIT(RECORD_CUDA_SYNC, &record);
    if (hashes_are_on && (kind == SYNC_DEVICE || (kind == SYNC_STREAM && stream != NO_STREAM)))
        hashes_synchronized(stream);
}

static void created(CUpti_CallbackId id, const CUpti_CallbackData *call, CUstream stream,
                    unsigned flags)
{
    struct stream_record record = {.handle = (uintptr_t)stream,
                                   .stream = stream_id(id, call, stream),
                                   .non_blocking = (flags & CU_STREAM_NON_BLOCKING) != 0};
    EMIT(RECORD_STREAM, &record);
    streams_created++;
    /* The default stream of a context is recorded with the first other stream of that context. */
    static _Atomic uint64_t contexts_seen;
    uint64_t context = UINT64_C(1) << call->contextUid % 64;
    record = (struct stream_record){LEGACY_STREAM_HANDLE, stream_id(id, call, NULL), false};
    if (!(atomic_fetch_or(&contexts_seen, context) & context))
        EMIT(RECORD_STREAM, &record);
}

static void record_streams(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    switch (id) {
    case ID(cuCtxSynchronize):
    case CONTEXT_SYNCHRONIZE_V2:
        synchronized(SYNC_DEVICE, NO_STREAM, NULL);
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

/* Every linear copy takes the destination, the source and the size, all 64 bits wide, and then its
 * stream if it has one. */
static void record_copy(CUpti_CallbackId id, const CUpti_CallbackData *call, uint32_t outermost)
{
    switch (id) {
    case ID(cuMemcpy):
    case ID(cuMemcpy_ptds):
    case ID(cuMemcpyAsync):
    case ID(cuMemcpyAsync_ptsz):
    case ID(cuMemcpyHtoD_v2):
    case ID(cuMemcpyHtoD_v2_ptds):
    case ID(cuMemcpyHtoDAsync_v2):
    case ID(cuMemcpyHtoDAsync_v2_ptsz):
    case ID(cuMemcpyDtoH_v2):
    case ID(cuMemcpyDtoH_v2_ptds):
    case ID(cuMemcpyDtoHAsync_v2):
    case ID(cuMemcpyDtoHAsync_v2_ptsz):
    case ID(cuMemcpyDtoD_v2):
    case ID(cuMemcpyDtoD_v2_ptds):
    case ID(cuMemcpyDtoDAsync_v2):
    case ID(cuMemcpyDtoDAsync_v2_ptsz): {
        cuMemcpy_params copy;
        memcpy(&copy, call->functionParams, sizeof copy);
        struct cuda_addresses_record record = {.source = copy.src, .destination = copy.dst};
        EMIT(RECORD_CUDA_ADDRESSES, &record);
        if (hashes_are_on)
            hashes_copied(outermost, &copy,
                          has_trait(TRAIT_ASYNC, id, call)
                              ? stream_id(id, call, ARGUMENTS(cuMemcpyAsync)->hStream)
                              : NO_STREAM);
        break;
    }
    default:
        break;
    }
}

/* Caches the id of the thread's last stream, since most launches use the same one again. A new
 * stream may reuse the handle of an old one, so creating a stream invalidates the cache. */
static uint32_t launch_stream_id(CUpti_CallbackId id, const CUpti_CallbackData *call,
                                 CUstream stream)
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

static void launched(CUpti_CallbackId id, const CUpti_CallbackData *call, const char *kernel,
                     CUstream stream)
{
    struct cuda_launch_record record = {warptrace_name(kernel), launch_stream_id(id, call, stream),
                                        call->correlationId};
    EMIT(RECORD_CUDA_LAUNCH, &record);
}

static void record_launch(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    switch (id) {
    case ID(cuLaunchKernel):
    case ID(cuLaunchKernel_ptsz):
        launched(id, call, call->symbolName, ARGUMENTS(cuLaunchKernel)->hStream);
        break;
    case ID(cuLaunchKernelEx):
    case ID(cuLaunchKernelEx_ptsz):
        launched(id, call, call->symbolName, LAUNCH_CONFIG(call->functionParams)->hStream);
        break;
    case ID(cuLaunchCooperativeKernel):
    case ID(cuLaunchCooperativeKernel_ptsz):
        launched(id, call, call->symbolName, ARGUMENTS(cuLaunchCooperativeKernel)->hStream);
        break;
    case ID(cuGraphLaunch):
    case ID(cuGraphLaunch_ptsz):
        launched(id, call, NULL, ARGUMENTS(cuGraphLaunch)->hStream);
        break;
    default:
        break;
    }
}

static uint64_t bytes_asked_for(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    switch (id) {
    case ID(cuMemAlloc_v2):
        return ARGUMENTS(cuMemAlloc_v2)->bytesize;
    case ID(cuMemAllocPitch_v2):
        return ARGUMENTS(cuMemAllocPitch_v2)->WidthInBytes * ARGUMENTS(cuMemAllocPitch_v2)->Height;
    case ID(cuMemAllocAsync):
    case ID(cuMemAllocAsync_ptsz):
        return ARGUMENTS(cuMemAllocAsync)->bytesize;
    case ID(cuMemAllocFromPoolAsync):
    case ID(cuMemAllocFromPoolAsync_ptsz):
        return ARGUMENTS(cuMemAllocFromPoolAsync)->bytesize;
    case ID(cuMemAllocManaged):
        return ARGUMENTS(cuMemAllocManaged)->bytesize;
    default:
        return 0;
    }
}

void arguments_record_failed_allocation(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    struct cuda_out_of_memory_record record = {bytes_asked_for(id, call)};
    if (record.bytes)
        EMIT(RECORD_CUDA_OUT_OF_MEMORY, &record);
}

void arguments_record(CUpti_CallbackId id, const CUpti_CallbackData *call, uint32_t outermost)
{
    record_launch(id, call);
    record_memory(id, call);
    record_streams(id, call);
    record_copy(id, call, outermost);
}

void arguments_track_state(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    switch (id) {
    case ID(cuStreamCreate):
        created(id, call, *ARGUMENTS(cuStreamCreate)->phStream, ARGUMENTS(cuStreamCreate)->Flags);
        break;
    case ID(cuStreamCreateWithPriority):
        created(id, call, *ARGUMENTS(cuStreamCreateWithPriority)->phStream,
                ARGUMENTS(cuStreamCreateWithPriority)->flags);
        break;
    case ID(cuMemAllocManaged):
        managed_allocated();
        break;
    case ID(cuProfilerStart):
    case ID(cuProfilerStop):
        warptrace_pause(id == ID(cuProfilerStop));
        break;
    default:
        break;
    }
}
