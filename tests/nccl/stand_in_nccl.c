/* The part of the stand-in that plays NCCL. It loads a plugin and reports to it in the order in
 * which NCCL does. STAND_IN_VERSION gives the newest version of the interface that it asks for.
 * With STAND_IN_NON_BLOCKING, another thread launches after the end of a group is reported.
 * The ranks meet in a file. A kernel whose partners differ in call, size or type never ends. */
#include <dlfcn.h>
#include <fcntl.h>
#include <nccl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

#include "libtrace/probes/nccl/interface.h"
#include "tests/nccl/stand_in.h"
#include "tests/workloads/expect.h"

/* NOLINTNEXTLINE(readability-redundant-declaration): nccl.h gives them no prototype */
ncclResult_t ncclGroupStart(void), ncclGroupEnd(void);

#define RANKS 3
#define COMMS 4
#define OPS_MAX 128
#define POLL_NS 100000

struct line { /* the collectives of one rank, or its sends to or receives from one peer */
    atomic_uint posted, started;
    uint64_t signatures[OPS_MAX];
};

static struct meeting {
    struct line collectives[COMMS][RANKS], messages[COMMS][2][RANKS][RANKS];
    atomic_int colors[RANKS]; /* plus 1 */
} * meeting;

struct ncclComm {
    int number, rank, size;
    void *context;
    atomic_bool is_aborted;
};

struct op {
    const char *function;
    ncclComm_t comm;
    void *buffer;
    size_t count;
    ncclDataType_t type;
    int peer; /* or root */
    cudaStream_t stream;
    void *handle;
    unsigned ordinal;
};

static struct group {
    struct op ops[8];
    int count, depth;
    int reported_depth; /* as NCCL counts for its plugin: it misses starts after the first post */
    void *handle;
} group;

static const struct plugin *plugin;
static int version, mask;

static void load_plugin(void)
{
    const char *name = getenv("NCCL_PROFILER_PLUGIN");
    const char *newest = getenv("STAND_IN_VERSION");
    void *library = dlopen(name ? name : "libnccl-profiler.so", RTLD_NOW | RTLD_LOCAL);
    version = newest ? (int)strtol(newest, NULL, 10) + 1 : VERSION_LAST + 1;
    while (library && !plugin && --version) {
        char symbol[32];
        snprintf(symbol, sizeof symbol, "ncclProfiler_v%d", version);
        plugin = dlsym(library, symbol);
    }
}

static ncclComm_t new_comm(int number, int rank, int size)
{
    ncclComm_t comm = calloc(1, sizeof *comm);
    REQUIRE(comm);
    *comm = (struct ncclComm){number, rank, size, NULL, false};
    const uint64_t hash = UINT64_C(0x9e3779b97f4a7c15) * (number + 1);
    if (plugin && version == VERSION_FIRST)
        OK(plugin->init_v4(&comm->context, &mask, NULL, hash, size, size, rank, NULL));
    else if (plugin)
        OK(plugin->init(&comm->context, hash, &mask, NULL, size, size, rank, NULL));
    return comm;
}

ncclResult_t ncclGetUniqueId(ncclUniqueId *uniqueId)
{
    snprintf(uniqueId->internal, sizeof uniqueId->internal, "meeting-%d", getpid());
    return ncclSuccess;
}

ncclResult_t ncclCommInitRank(ncclComm_t *comm, int nranks, ncclUniqueId commId, int rank)
{
    const int file = open(commId.internal, O_RDWR | O_CREAT, 0600);
    OK(ftruncate(file, sizeof *meeting));
    meeting = mmap(NULL, sizeof *meeting, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    load_plugin();
    *comm = new_comm(0, rank, nranks);
    return ncclSuccess;
}

/* It can be called once, with keys that fall as the ranks rise. */
ncclResult_t ncclCommSplit(ncclComm_t comm, int color, int key, ncclComm_t *newcomm,
                           ncclConfig_t *config)
{
    int rank = 0;
    int size = 0;
    (void)key, (void)config;
    meeting->colors[comm->rank] = color + 1;
    for (int other = 0; other < comm->size; other++) {
        while (!meeting->colors[other])
            stand_in_pause(POLL_NS);
        size += meeting->colors[other] == color + 1;
        rank += meeting->colors[other] == color + 1 && other > comm->rank;
    }
    *newcomm = new_comm(color + 1, rank, size);
    return ncclSuccess;
}

ncclResult_t ncclCommDestroy(ncclComm_t comm)
{
    return plugin ? plugin->finalize(comm->context) : 0;
}

ncclResult_t ncclCommAbort(ncclComm_t comm)
{
    comm->is_aborted = true;
    return ncclSuccess;
}

static void *start(const struct op *op, enum event_type type, struct event event)
{
    void *handle = NULL;
    event.type = type;
    event.rank = op->comm->rank;
    if (plugin && (version > VERSION_FIRST || type < EVENT_GROUP) &&
        (mask & type || type >= EVENT_GROUP))
        OK(plugin->start_event(op->comm->context, &handle, &event));
    return handle;
}

static void stop(void *handle)
{
    if (handle)
        OK(plugin->stop_event(handle));
}

static bool is_message(const struct op *op)
{
    return !strcmp(op->function, "Send") || !strcmp(op->function, "Recv");
}

/* The line of the operation itself, or that of the partner with this rank. NULL for other ranks. */
static struct line *line_of(const struct op *op, int rank, bool is_own)
{
    const ncclComm_t comm = op->comm;
    if (!is_message(op))
        return &meeting->collectives[comm->number][rank];
    if (!is_own && rank != op->peer)
        return NULL;
    return &meeting->messages[comm->number][(op->function[0] == 'S') == is_own][rank]
                             [is_own ? op->peer : comm->rank];
}

static void run_kernel(void *argument)
{
    struct group *ops = argument;
    for (struct op *op = ops->ops; op < ops->ops + ops->count; op++) {
        struct line *line = line_of(op, op->comm->rank, true);
        op->ordinal = line->started;
        line->signatures[op->ordinal] =
            op->count << 16 | op->type << 8 | (is_message(op) ? 0 : op->function[3]);
        line->started++;
    }
    for (const struct op *op = ops->ops; op < ops->ops + ops->count; op++) {
        const uint64_t own = line_of(op, op->comm->rank, true)->signatures[op->ordinal];
        for (int rank = 0; rank < op->comm->size; rank++)
            for (const struct line *line = line_of(op, rank, false);
                 line && !op->comm->is_aborted &&
                 (line->started <= op->ordinal || line->signatures[op->ordinal] != own);)
                stand_in_pause(POLL_NS);
    }
}

/* The first collective of a communicator waits on the host, until all have called it. */
static void connect_ranks(const struct op *op)
{
    if (is_message(op) || line_of(op, op->comm->rank, true)->posted++)
        return;
    for (int rank = 0; rank < op->comm->size; rank++)
        while (!line_of(op, rank, false)->posted)
            stand_in_pause(POLL_NS);
}

static const char *type_name(ncclDataType_t type)
{
    return type == ncclFloat    ? "ncclFloat32"
           : type == ncclDouble ? "ncclFloat64"
           : type == ncclHalf   ? "ncclFloat16"
           : type == ncclInt    ? "ncclInt32"
                                : "Unknown";
}

static void report_task(const struct op *op)
{
    if (is_message(op))
        stop(start(op, EVENT_MESSAGE_TASK,
                   (struct event){.parent = op->handle,
                                  .message = {op->function, op->buffer, type_name(op->type),
                                              op->count, op->peer}}));
    else
        stop(start(
            op, EVENT_COLLECTIVE_TASK,
            (struct event){.parent = op->handle,
                           .collective = {0, op->function, op->buffer, op->buffer, op->count,
                                          op->peer, type_name(op->type), 1, 1, "RING", "LL"}}));
}

ncclResult_t ncclGroupStart(void)
{
    group.depth++;
    return ncclSuccess;
}

static void *launch_group(void *unused)
{
    connect_ranks(group.ops);
    struct group *ops = malloc(sizeof *ops);
    REQUIRE(ops);
    *ops = group;
    stand_in_launch(ops->ops->stream, (struct job){"ncclDevKernel_made_up", run_kernel, ops});
    for (int i = 0; i < group.count; i++)
        report_task(&group.ops[i]);
    return unused;
}

ncclResult_t ncclGroupEnd(void)
{
    const bool reports = group.reported_depth && --group.reported_depth == 0;
    if (reports && group.handle)
        OK(plugin->record_state(group.handle, STATE_GROUP_END_STARTS, NULL));
    if (--group.depth) {
        if (reports)
            stop(group.handle);
        return ncclSuccess;
    }
    const bool blocks = !getenv("STAND_IN_NON_BLOCKING");
    pthread_t helper;
    if (blocks)
        launch_group(NULL);
    if (reports)
        stop(group.handle);
    if (!blocks) {
        OK(pthread_create(&helper, NULL, launch_group, NULL));
        OK(pthread_join(helper, NULL));
    }
    group = (struct group){0};
    return ncclSuccess;
}

static ncclResult_t post(struct op op)
{
    const bool is_captured = stand_in_captures(op.stream);
    ncclGroupStart();
    if (!group.reported_depth)
        group.handle = start(&op, EVENT_GROUP, (struct event){.group = {is_captured, group.depth}});
    group.reported_depth = group.reported_depth ? group.reported_depth + 1 : group.depth;
    struct event call = {.parent = group.handle,
                         .collective_call = {op.function, op.count, type_name(op.type), op.peer,
                                             op.stream, is_captured}};
    if (is_message(&op))
        call = (struct event){
            .parent = group.handle,
            .message_call = {op.function, op.count, type_name(op.type), op.stream, is_captured}};
    op.handle = start(&op, is_message(&op) ? EVENT_MESSAGE_CALL : EVENT_COLLECTIVE_CALL, call);
    stop(op.handle);
    group.ops[group.count++] = op;
    return ncclGroupEnd();
}

#define POST(function, buffer, count, peer) \
    post((struct op){function, comm, (void *)(buffer), count, datatype, peer, stream, NULL, 0})

ncclResult_t ncclAllReduce(const void *sendbuff, void *recvbuff, size_t count,
                           ncclDataType_t datatype, ncclRedOp_t op, ncclComm_t comm,
                           cudaStream_t stream)
{
    (void)sendbuff, (void)op;
    return POST("AllReduce", recvbuff, count, 0);
}

ncclResult_t ncclAllGather(const void *sendbuff, void *recvbuff, size_t sendcount,
                           ncclDataType_t datatype, ncclComm_t comm, cudaStream_t stream)
{
    (void)sendbuff;
    return POST("AllGather", recvbuff, sendcount, 0);
}

ncclResult_t ncclBroadcast(const void *sendbuff, void *recvbuff, size_t count,
                           ncclDataType_t datatype, int root, ncclComm_t comm, cudaStream_t stream)
{
    (void)sendbuff;
    return POST("Broadcast", recvbuff, count, root);
}

ncclResult_t ncclSend(const void *sendbuff, size_t count, ncclDataType_t datatype, int peer,
                      ncclComm_t comm, cudaStream_t stream)
{
    return POST("Send", sendbuff, count, peer);
}

ncclResult_t ncclRecv(void *recvbuff, size_t count, ncclDataType_t datatype, int peer,
                      ncclComm_t comm, cudaStream_t stream)
{
    return POST("Recv", recvbuff, count, peer);
}
