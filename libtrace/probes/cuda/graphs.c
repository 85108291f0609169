/* Records which stream capture each CUDA graph comes from, and which graph a call launches. */
#include "libtrace/core/recorder.h"
#include "libtrace/probes/cuda/functions.h"
#include "libtrace/probes/cuda/probe.h"

/* All variants of a call begin with the same arguments. */
struct capture_params {
    CUstream stream;
    CUgraph *graph; /* only where the capture ends */
};

struct copy_params {
    void **copy;
    CUgraph original;
};

static void emit(enum graph_op op, const void *graph, const void *original, uint32_t stream)
{
    EMIT(RECORD_CUDA_GRAPH,
         (&(struct cuda_graph_record){(uintptr_t)graph, (uintptr_t)original, op, stream}));
}

void graphs_record(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    const struct capture_params *capture = call->functionParams;
    const struct copy_params *copy = call->functionParams;
    switch (id) {
    case ID(cuStreamEndCapture):
    case ID(cuStreamEndCapture_ptsz):
        emit(GRAPH_END_CAPTURE, capture->graph ? *capture->graph : NULL, NULL,
             stream_id(id, call, capture->stream));
        break;
    case ID(cuGraphCreate):
        emit(GRAPH_COPY, *ARGUMENTS(cuGraphCreate)->phGraph, NULL, NO_STREAM);
        break;
    case ID(cuGraphClone):
    case ID(cuGraphInstantiate):
    case ID(cuGraphInstantiate_v2):
    case ID(cuGraphInstantiateWithFlags):
    case ID(cuGraphInstantiateWithParams):
    case ID(cuGraphInstantiateWithParams_ptsz):
        emit(GRAPH_COPY, *copy->copy, copy->original, NO_STREAM);
        break;
    case ID(cuGraphExecUpdate):
    case ID(cuGraphExecUpdate_v2):
        emit(GRAPH_COPY, ARGUMENTS(cuGraphExecUpdate)->hGraphExec,
             ARGUMENTS(cuGraphExecUpdate)->hGraph, NO_STREAM);
        break;
    case ID(cuGraphLaunch):
    case ID(cuGraphLaunch_ptsz):
        emit(GRAPH_LAUNCH, ARGUMENTS(cuGraphLaunch)->hGraph, NULL, NO_STREAM);
        break;
    default:
        if (cuda_function_has(TRAIT_CAPTURES, true, id, call->functionName))
            emit(GRAPH_BEGIN_CAPTURE, NULL, NULL, stream_id(id, call, capture->stream));
    }
}
