/* The part of the stand-in that plays CUDA and the CUDA probe. */
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#include "libtrace/core/recorder.h"
#include "tests/nccl/stand_in.h"
#include "tests/workloads/expect.h"
#include "tests/workloads/nccl_spin.h"

#pragma weak warptrace_emit
#pragma weak warptrace_name
#pragma weak warptrace_stack
#pragma weak warptrace_sampling_on
#pragma weak warptrace_count_call
#pragma weak warptrace_is_always_on
#pragma weak warptrace_sample_start

#define QUEUE_MAX 1024
#define POLL_NS 100000

#define RECORD(type, ...) (void)(warptrace_emit && EMIT(type, (&(RECORD_BODY(type)){__VA_ARGS__})))

struct task {
    struct job job; /* without a name it is no kernel */
    uint32_t correlation, graph_node;
    bool is_timed;
};

struct CUgraph_st {
    struct job jobs[8];
    uint32_t count, id;
};

struct CUstream_st {
    uint32_t id;
    struct task queue[QUEUE_MAX];
    atomic_uint queued, done;
    cudaGraph_t graph; /* that it captures into */
};

struct CUevent_st {
    cudaStream_t stream;
    unsigned queued;
};

void stand_in_pause(long ns)
{
    const int64_t end = now_ns() + ns;
    for (long left = ns; left > 0; left = end - now_ns())
        nanosleep(&(struct timespec){left / 1000000000, left % 1000000000}, NULL);
}

static uint32_t enter(const char *function)
{
    static atomic_uint correlations;
    const uint32_t correlation = ++correlations;
    const int64_t now = now_ns();
    const uint64_t stack = warptrace_emit ? warptrace_stack() : 0;
    if (stack && !strstr(function, "Query"))
        warptrace_count_call(stack, 0, now);
    RECORD(RECORD_CUDA_ENTER, now, warptrace_name(function), stack, correlation);
    return correlation;
}

static cudaError_t leave(uint32_t correlation)
{
    RECORD(RECORD_CUDA_EXIT, now_ns(), correlation, 0);
    return cudaSuccess;
}

static void *play(void *argument)
{
    for (cudaStream_t stream = argument;; stream->done++) {
        while (stream->done == stream->queued)
            stand_in_pause(POLL_NS);
        const struct task *task = &stream->queue[stream->done];
        const int64_t start = now_ns();
        task->job.run(task->job.argument);
        if (task->job.name && task->is_timed)
            RECORD(RECORD_KERNEL,
                   {start, now_ns() + 1, 0, stream->id, task->correlation, task->graph_node},
                   {warptrace_name(task->job.name), {1, 1, 1}, {1, 1, 1}, 0, 0, 0, 0});
    }
    return NULL;
}

static void enqueue(cudaStream_t stream, struct task task)
{
    REQUIRE(stream->queued < QUEUE_MAX);
    task.is_timed = warptrace_emit && (!warptrace_is_always_on() || warptrace_sample_start());
    stream->queue[stream->queued] = task;
    stream->queued++;
}

bool stand_in_captures(cudaStream_t stream)
{
    return stream->graph;
}

void stand_in_launch(cudaStream_t stream, struct job job)
{
    const uint32_t correlation = enter("cudaLaunchKernel");
    RECORD(RECORD_CUDA_LAUNCH, warptrace_name(job.name), stream->id, correlation);
    if (stream->graph)
        stream->graph->jobs[stream->graph->count++] = job;
    else
        enqueue(stream, (struct task){job, .correlation = correlation});
    leave(correlation);
}

static void spin(void *ns)
{
    stand_in_pause((long)ns);
}

void launch_spin(cudaStream_t stream, long ns)
{
    stand_in_launch(stream, (struct job){"spin", spin, (void *)ns});
}

cudaError_t cudaMalloc(void **devPtr, size_t size)
{
    struct device_record device = {.multiprocessors = 1, .visible_devices = 1};
    memcpy(device.uuid, &(pid_t){getpid()}, sizeof(pid_t));
    if (warptrace_emit) {
        warptrace_emit(RECORD_DEVICE, &device, sizeof device, "made up", strlen("made up"));
        warptrace_sampling_on();
    }
    *devPtr = malloc(size);
    return leave(enter(__func__));
}

cudaError_t cudaFree(void *devPtr)
{
    free(devPtr);
    return leave(enter(__func__));
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *pStream, unsigned flags)
{
    static uint32_t streams;
    pthread_t thread;
    REQUIRE((*pStream = calloc(1, sizeof **pStream)));
    (*pStream)->id = ++streams;
    RECORD(RECORD_STREAM, (uintptr_t)*pStream, streams, flags, 0, 0);
    OK(pthread_create(&thread, NULL, play, *pStream));
    return leave(enter(__func__));
}

static void await(void *argument)
{
    const struct CUevent_st *event = argument;
    while (event->stream->done < event->queued)
        stand_in_pause(POLL_NS);
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream)
{
    const uint32_t correlation = enter(__func__);
    await(&(struct CUevent_st){stream, stream->queued});
    RECORD(RECORD_CUDA_SYNC, 0, stream->id, SYNC_STREAM, NO_DEVICE, 0);
    return leave(correlation);
}

cudaError_t cudaStreamQuery(cudaStream_t stream)
{
    const uint32_t correlation = enter(__func__);
    const cudaError_t result = stream->done < stream->queued ? cudaErrorNotReady : cudaSuccess;
    if (result == cudaSuccess)
        RECORD(RECORD_CUDA_SYNC, 0, stream->id, SYNC_STREAM, NO_DEVICE, 0);
    RECORD(RECORD_CUDA_EXIT, now_ns(), correlation, result);
    return result;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags)
{
    (void)flags;
    REQUIRE((*event = calloc(1, sizeof **event)));
    return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream)
{
    const uint32_t correlation = enter(__func__);
    *event = (struct CUevent_st){stream, stream->queued};
    RECORD(RECORD_CUDA_SYNC, (uintptr_t)event, stream->id, SYNC_EVENT_RECORD, NO_DEVICE, 0);
    return leave(correlation);
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags)
{
    const uint32_t correlation = enter(__func__);
    (void)flags;
    enqueue(stream, (struct task){{NULL, await, event}, .correlation = correlation});
    RECORD(RECORD_CUDA_SYNC, (uintptr_t)event, stream->id, SYNC_STREAM_WAIT_EVENT, NO_DEVICE, 0);
    return leave(correlation);
}

static cudaError_t change_graph(const char *function, enum graph_op op, cudaGraph_t graph,
                                cudaGraph_t original, uint32_t stream)
{
    const uint32_t correlation = enter(function);
    RECORD(RECORD_CUDA_GRAPH, (uintptr_t)graph, (uintptr_t)original, op, stream);
    return leave(correlation);
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, enum cudaStreamCaptureMode mode)
{
    (void)mode;
    REQUIRE((stream->graph = calloc(1, sizeof *stream->graph)));
    return change_graph(__func__, GRAPH_BEGIN_CAPTURE, NULL, NULL, stream->id);
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *pGraph)
{
    *pGraph = stream->graph;
    stream->graph = NULL;
    return change_graph(__func__, GRAPH_END_CAPTURE, *pGraph, NULL, stream->id);
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t *pGraphExec, cudaGraph_t graph,
                                 unsigned long long flags)
{
    (void)flags;
    static uint32_t graphs;
    cudaGraph_t copy = malloc(sizeof *copy);
    REQUIRE(copy);
    *copy = *graph;
    copy->id = ++graphs;
    *pGraphExec = (cudaGraphExec_t)copy;
    return change_graph(__func__, GRAPH_COPY, copy, graph, NO_STREAM);
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t graphExec)
{
    free(graphExec);
    return leave(enter(__func__));
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph)
{
    free(graph);
    return leave(enter(__func__));
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t graphExec, cudaStream_t stream)
{
    const struct CUgraph_st *graph = (cudaGraph_t)graphExec;
    const uint32_t correlation = enter(__func__);
    RECORD(RECORD_CUDA_LAUNCH, 0, stream->id, correlation);
    RECORD(RECORD_CUDA_GRAPH, (uintptr_t)graph, 0, GRAPH_LAUNCH, NO_STREAM);
    for (uint32_t i = 0; i < graph->count; i++)
        enqueue(stream,
                (struct task){graph->jobs[i], correlation, .graph_node = graph->id << 8 | i});
    return leave(correlation);
}
