/* Records what a call has allocated, launched or copied.
 *
 * The CUDA runtime works through the driver API, so decoding the driver's calls covers both APIs.
 * The _ptsz and _ptds variants of a call take the same arguments, but their default stream is the
 * per-thread one. */
#include <string.h>

#include "libtrace/core/recorder.h"
#include "libtrace/probes/cuda/functions.h"
#include "libtrace/probes/cuda/probe.h"
#include "libtrace/probes/cuda/versions.h"

static void allocated(const CUpti_CallbackData *call, enum memory_kind kind, uint64_t address,
                      uint64_t bytes)
{
    struct cuda_memory_record record = {.address = address,
                                        .bytes = bytes,
                                        .kind = kind,
                                        .device = kind == MEMORY_PINNED ? NO_DEVICE
                                                                        : device_id(call->context)};
    EMIT(RECORD_CUDA_MEMORY, &record);
}

static void freed(uint64_t address, uint64_t device)
{
    struct cuda_memory_record record = {.address = address, .is_free = true, .device = device};
    if (address)
        EMIT(RECORD_CUDA_MEMORY, &record);
}

/* A program may free the memory of another device than its current one. */
void arguments_prepare(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    if (id != ID(cuMemFree_v2))
        return;
    CUpointer_attribute asked = CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL;
    int owner = -1;
    calls_hide(true);
    if (driver.pointer_attributes && ARGUMENTS(cuMemFree_v2)->dptr)
        driver.pointer_attributes(1, &asked, (void *[]){&owner}, ARGUMENTS(cuMemFree_v2)->dptr);
    calls_hide(false);
    *call->correlationData = owner >= 0 ? (uint64_t)owner : NO_DEVICE;
}

static void record_memory(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    switch (id) {
    case ID(cuMemAlloc_v2):
        allocated(call, MEMORY_DEVICE, *ARGUMENTS(cuMemAlloc_v2)->dptr,
                  ARGUMENTS(cuMemAlloc_v2)->bytesize);
        break;
    case ID(cuMemAllocPitch_v2):
        allocated(call, MEMORY_DEVICE, *ARGUMENTS(cuMemAllocPitch_v2)->dptr,
                  *ARGUMENTS(cuMemAllocPitch_v2)->pPitch * ARGUMENTS(cuMemAllocPitch_v2)->Height);
        break;
    case ID(cuMemAllocAsync):
    case ID(cuMemAllocAsync_ptsz):
        allocated(call, MEMORY_DEVICE, *ARGUMENTS(cuMemAllocAsync)->dptr,
                  ARGUMENTS(cuMemAllocAsync)->bytesize);
        break;
    case ID(cuMemAllocFromPoolAsync):
    case ID(cuMemAllocFromPoolAsync_ptsz):
        allocated(call, MEMORY_DEVICE, *ARGUMENTS(cuMemAllocFromPoolAsync)->dptr,
                  ARGUMENTS(cuMemAllocFromPoolAsync)->bytesize);
        break;
    case ID(cuMemAllocManaged):
        allocated(call, MEMORY_MANAGED, *ARGUMENTS(cuMemAllocManaged)->dptr,
                  ARGUMENTS(cuMemAllocManaged)->bytesize);
        break;
    case ID(cuMemAllocHost_v2):
        allocated(call, MEMORY_PINNED, (uintptr_t)*ARGUMENTS(cuMemAllocHost_v2)->pp,
                  ARGUMENTS(cuMemAllocHost_v2)->bytesize);
        break;
    case ID(cuMemHostAlloc):
        allocated(call, MEMORY_PINNED, (uintptr_t)*ARGUMENTS(cuMemHostAlloc)->pp,
                  ARGUMENTS(cuMemHostAlloc)->bytesize);
        break;
    case ID(cuMemHostRegister_v2):
        allocated(call, MEMORY_PINNED, (uintptr_t)ARGUMENTS(cuMemHostRegister_v2)->p,
                  ARGUMENTS(cuMemHostRegister_v2)->bytesize);
        break;
    case ID(cuMemFree_v2):
        freed(ARGUMENTS(cuMemFree_v2)->dptr, *call->correlationData);
        break;
    case ID(cuMemFreeAsync):
    case ID(cuMemFreeAsync_ptsz):
        freed(ARGUMENTS(cuMemFreeAsync)->dptr, device_id(call->context));
        break;
    case ID(cuMemFreeHost):
        freed((uintptr_t)ARGUMENTS(cuMemFreeHost)->p, NO_DEVICE);
        break;
    case ID(cuMemHostUnregister):
        freed((uintptr_t)ARGUMENTS(cuMemHostUnregister)->p, NO_DEVICE);
        break;
    default:
        break;
    }
}

static uint32_t device_of_creation(const CUpti_CallbackData *call)
{
    const CUmemLocation *location = &ARGUMENTS(cuMemCreate)->prop->location;
    return location->type == CU_MEM_LOCATION_TYPE_DEVICE ? (uint32_t)location->id : NO_DEVICE;
}

static void record_mapping(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    struct cuda_mapping_record record;
    switch (id) {
    case ID(cuMemCreate):
        record = (struct cuda_mapping_record){.op = MAPPING_CREATE,
                                              .handle = *ARGUMENTS(cuMemCreate)->handle,
                                              .bytes = ARGUMENTS(cuMemCreate)->size,
                                              .device = device_of_creation(call)};
        break;
    case ID(cuMemRetainAllocationHandle):
        record = (struct cuda_mapping_record){
            .op = MAPPING_RETAIN, .handle = *ARGUMENTS(cuMemRetainAllocationHandle)->handle};
        break;
    case ID(cuMemRelease):
        record = (struct cuda_mapping_record){.op = MAPPING_RELEASE,
                                              .handle = ARGUMENTS(cuMemRelease)->handle};
        break;
    case ID(cuMemMap):
        record = (struct cuda_mapping_record){.op = MAPPING_MAP,
                                              .handle = ARGUMENTS(cuMemMap)->handle,
                                              .address = ARGUMENTS(cuMemMap)->ptr,
                                              .bytes = ARGUMENTS(cuMemMap)->size};
        break;
    case ID(cuMemUnmap):
        record = (struct cuda_mapping_record){.op = MAPPING_UNMAP,
                                              .address = ARGUMENTS(cuMemUnmap)->ptr,
                                              .bytes = ARGUMENTS(cuMemUnmap)->size};
        break;
    default:
        return;
    }
    record.time = now_ns();
    EMIT(RECORD_CUDA_MAPPING, &record);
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
                          cuda_function_has(TRAIT_ASYNC, true, id, call->functionName)
                              ? stream_id(id, call, ARGUMENTS(cuMemcpyAsync)->hStream)
                              : NO_STREAM);
        break;
    }
    default:
        break;
    }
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
    case ID(cuMemCreate):
        return device_of_creation(call) == NO_DEVICE ? 0 : ARGUMENTS(cuMemCreate)->size;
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
    record_mapping(id, call);
    streams_record_sync(id, call);
    graphs_record(id, call);
    record_copy(id, call, outermost);
}

void arguments_track_state(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    streams_track(id, call);
    switch (id) {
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
