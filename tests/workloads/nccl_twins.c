/* Jobs of NCCL with a planted fault or delay, and their correct twins; see faults.h. They run on
 * three ranks, under mpirun or without MPI if TWIN_RANK is set. Ranks may share a GPU. */
#include <cuda_runtime_api.h>
#include <mpi.h>
#include <nccl.h>
#include <pthread.h>
#include <time.h>
#include <unistd.h>

#include "tests/workloads/faults.h"
#include "tests/workloads/nccl_spin.h"

#define FLOATS (1 << 20)
#define STEPS 12
#define MS 1000000L
#define LIFE_S 20 /* a job that hangs then ends itself */
#define TIMEOUT_S 2

static int rank, ranks;
static bool has_mpi;
static ncclComm_t world;
static cudaStream_t stream, other_stream;
static float *data;

#define ALL_REDUCE(count, comm, in) \
    OK(ncclAllReduce(data, data, count, ncclFloat, ncclSum, comm, in))
#define SYNC() OK(cudaStreamSynchronize(stream))

APART void compute(long ns)
{
    struct timespec start;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &start);
    do {
        for (volatile int i = 0; i < 100000; i++) /* late_host: cause */
            continue;
        clock_gettime(CLOCK_MONOTONIC, &now);
    } while ((now.tv_sec - start.tv_sec) * 1000 * MS + now.tv_nsec - start.tv_nsec < ns);
}

static void exchange(int count)
{
    OK(ncclGroupStart());
    OK(ncclSend(data, count, ncclFloat, (rank + 1) % ranks, world, stream));
    OK(ncclRecv(data + FLOATS, count, ncclFloat, (rank + ranks - 1) % ranks, world, stream));
    OK(ncclGroupEnd());
}

/* NCCL connects ranks in the first operation that needs that. */
static void connect_ranks(void)
{
    ALL_REDUCE(FLOATS, world, stream);
    ALL_REDUCE(1, world, stream);
    OK(ncclBroadcast(data, data, 1, ncclFloat, 0, world, stream));
    exchange(1);
    SYNC();
}

static ncclComm_t split(int color)
{
    ncclComm_t comm;
    OK(ncclCommSplit(world, color, ranks - rank, &comm, NULL));
    ALL_REDUCE(1, comm, stream);
    SYNC();
    return comm;
}

#define OPS "FROM nccl_ops WHERE rank = %d AND line = %d"

static void counts(void)
{
    int line;
    for (int i = 0; i < 3; i++) {
        AT(line, OK(ncclAllReduce(data, data, 1000, ncclDouble, ncclSum, world, stream)));
    }
    EXPECT("ncclAllReduce|3|24000|ncclFloat64|1|3|3|3|0",
           "SELECT name, count(*), sum(bytes), datatype, min(ordinal), max(ordinal), "
           "count(algorithm), count(DISTINCT start_ns), count(peer) " OPS,
           rank, line);
    AT(line, OK(ncclBroadcast(data, data, 7, ncclUint8, 2, world, stream)));
    EXPECT("ncclBroadcast|7|2|4", "SELECT name, bytes, peer, ordinal " OPS, rank, line);
    AT(line, OK(ncclAllGather(data, data + FLOATS, 5, ncclHalf, world, stream)));
    EXPECT("ncclAllGather|5|10", "SELECT name, count, bytes " OPS, rank, line);
    exchange(100);
    exchange(200);
    EXPECT("ncclRecv|%d|1200|2;ncclSend|%d|1200|2",
           "SELECT name, peer, sum(bytes), max(ordinal) FROM nccl_ops WHERE rank = %d AND "
           "function = 'exchange' GROUP BY name",
           (rank + ranks - 1) % ranks, (rank + 1) % ranks, rank);
    EXPECT("2",
           "SELECT count(DISTINCT start_ns) FROM nccl_ops WHERE rank = %d AND "
           "function = 'exchange'",
           rank);
    split(rank == 0);
    if (rank) /* NCCL reports no collective of a rank that is alone */
        EXPECT("%d|%d",
               "SELECT comm_rank, comm_size FROM nccl_ops WHERE rank = %d AND "
               "function = 'split'",
               ranks - 1 - rank, ranks - 1, rank);
    EXPECT("3", "SELECT count(DISTINCT comm) FROM nccl_comms");
}

static cudaGraph_t capture(ncclComm_t comm, int count, int *line)
{
    cudaGraph_t captured;
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
    AT(*line, ALL_REDUCE(count, comm, stream)); /* capture */
    ALL_REDUCE(2 * count, comm, stream);
    OK(cudaStreamEndCapture(stream, &captured));
    return captured;
}

static cudaGraphExec_t executable(ncclComm_t comm, int count)
{
    cudaGraphExec_t exec;
    cudaGraph_t captured = capture(comm, count, &(int){0});
    OK(cudaGraphInstantiate(&exec, captured, 0));
    OK(cudaGraphDestroy(captured));
    return exec;
}

/* ncclCommDestroy waits until its graphs are gone. */
static void finish(cudaGraphExec_t exec)
{
    SYNC();
    OK(cudaGraphExecDestroy(exec));
}

/* One graph never runs, and another is instantiated twice. */
static void graph(void)
{
    cudaGraphExec_t execs[2];
    int line;
    connect_ranks();
    cudaGraphExec_t unused = executable(world, 1000);
    cudaGraph_t captured = capture(world, 10, &line);
    for (int i = 0; i < 2; i++)
        OK(cudaGraphInstantiate(&execs[i], captured, 0));
    for (int i = 0; i < 3; i++)
        OK(cudaGraphLaunch(execs[i % 2], stream));
    EXPECT("3|120|3", "SELECT count(kernel), sum(bytes), max(replay) " OPS, rank, line);
    OK(cudaGraphDestroy(captured));
    finish(execs[0]);
    finish(execs[1]);
    finish(unused);
}

static void graph_asleep(void)
{
    connect_ranks();
    cudaGraphExec_t exec = executable(world, 1);
    for (int step = 0; step < 3; step++) {
        if (faulty && rank == 2 && step == 2)
            sleep(LIFE_S);                 /* graph_asleep: odd */
        OK(cudaGraphLaunch(exec, stream)); /* graph_asleep: wait */
        SYNC();
    }
    finish(exec);
}

/* It hangs in the graph's first launch. */
static void graph_barrier(void)
{
    connect_ranks();
    cudaGraphExec_t exec = executable(world, 1);
    if (faulty && rank == 1)
        MPI_Barrier(MPI_COMM_WORLD); /* graph_barrier: odd */
    OK(cudaGraphLaunch(exec, stream));
    finish(exec);
    if (!faulty || rank != 1)
        MPI_Barrier(MPI_COMM_WORLD);
}

static void graph_orders(void)
{
    connect_ranks();
    cudaGraphExec_t first = executable(world, 1);
    cudaGraphExec_t second = executable(split(0), 1);
    if (faulty && rank == 0)
        OK(cudaGraphLaunch(second, stream)); /* graph_orders: odd */
    OK(cudaGraphLaunch(first, stream));
    if (!faulty || rank != 0)
        OK(cudaGraphLaunch(second, stream));
    finish(first);
    finish(second);
}

static double seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static void print_time_since(double start)
{
    if (rank == 0)
        printf("all steps: %.4f s\n", seconds() - start);
}

static void late_host(void)
{
    connect_ranks();
    const double start = seconds();
    for (int step = 0; step < STEPS; step++) {
        if (faulty && rank == 1)
            compute(60 * MS);
        launch_spin(stream, 2 * MS);
        ALL_REDUCE(1, world, stream); /* late_host: wait */
        SYNC();
    }
    print_time_since(start);
}

/* Prints the least mean microseconds that the host takes to queue an operation. */
static void timed(void)
{
    double least = 1e9;
    connect_ranks();
    for (int round = 0; round < STEPS; round++) {
        const double start = MPI_Wtime();
        for (int i = 0; i < STEPS; i++)
            ALL_REDUCE(1, world, stream);
        const double us = (MPI_Wtime() - start) * 1e6 / STEPS;
        least = us < least ? us : least;
        SYNC();
    }
    if (rank == 0)
        printf("result %g\n", least);
}

/* It has enough steps for --always-on to sample some. */
static void late_for_long(void)
{
    connect_ranks();
    for (int step = 0; step < 8 * STEPS; step++) {
        if (faulty && rank == 1)
            compute(30 * MS);
        launch_spin(stream, MS);
        ALL_REDUCE(1, world, stream);
        SYNC();
    }
}

/* The others fill their rings with polls. */
static void polled(void)
{
    connect_ranks();
    if (faulty && rank == 2)
        sleep(LIFE_S);
    ALL_REDUCE(1, world, stream); /* polled: wait */
    while (cudaStreamQuery(stream) == cudaErrorNotReady)
        continue;
}

static void late_kernel(void)
{
    connect_ranks();
    const double start = seconds();
    for (int step = 0; step < STEPS; step++) {
        launch_spin(stream, (faulty && rank == 2 ? 60 : 2) * MS);
        ALL_REDUCE(1, world, stream); /* late_kernel: wait */
        SYNC();
    }
    print_time_since(start);
}

static void barrier(void)
{
    connect_ranks();
    if (faulty && rank == 1)
        MPI_Barrier(MPI_COMM_WORLD); /* barrier: odd */
    ALL_REDUCE(1, world, stream);    /* barrier: wait */
    SYNC();
    if (!faulty || rank != 1)
        MPI_Barrier(MPI_COMM_WORLD);
}

static void asleep(void)
{
    connect_ranks();
    if (faulty && rank == 2)
        sleep(LIFE_S);            /* asleep: odd */
    ALL_REDUCE(1, world, stream); /* asleep: wait */
}

static void never_connects(void)
{
    if (faulty && rank == 2)
        MPI_Barrier(MPI_COMM_WORLD); /* never_connects: odd */
    ALL_REDUCE(1, world, stream);
}

/* Each operation has a group of its own inside the outer one, as in PyTorch's batches. */
static void nested_group(int count)
{
    OK(ncclGroupStart());
    for (int i = 0; i < count; i++) {
        OK(ncclGroupStart());
        ALL_REDUCE(1, world, stream);
        OK(ncclGroupEnd());
    }
    OK(ncclGroupEnd());
}

static void nested_counts(void)
{
    for (int count = 1; count <= 4; count++)
        nested_group(count);
    EXPECT("10|10|4",
           "SELECT count(*), count(kernel), count(DISTINCT start_ns) FROM nccl_ops WHERE rank = %d",
           rank);
}

static void nested_never_connects(void)
{
    if (faulty && rank == 2)
        MPI_Barrier(MPI_COMM_WORLD); /* nested_never_connects: odd */
    nested_group(2);
}

static void two_orders(void)
{
    connect_ranks();
    ncclComm_t second = split(0);
    if (faulty && rank == 0)
        ALL_REDUCE(1, second, stream); /* two_orders: odd */
    ALL_REDUCE(1, world, stream);
    if (!faulty || rank != 0)
        ALL_REDUCE(1, second, stream);
}

/* As PyTorch does it: each communicator has a stream, and events order the streams. */
static void two_orders_on_streams(void)
{
    cudaEvent_t event;
    connect_ranks();
    ncclComm_t second = split(0);
    const bool swaps = faulty && rank == 0;
    OK(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
    ALL_REDUCE(1, swaps ? second : world, other_stream); /* two_orders_on_streams: odd */
    OK(cudaEventRecord(event, other_stream));
    OK(cudaStreamWaitEvent(stream, event, 0));
    ALL_REDUCE(1, swaps ? world : second, stream);
}

static void receives_first(void)
{
    connect_ranks();
    if (!faulty)
        OK(ncclGroupStart());
    OK(ncclRecv(data, 1, ncclFloat, (rank + 2) % 3, world, stream)); /* receives_first: odd */
    OK(ncclSend(data + 1, 1, ncclFloat, (rank + 1) % 3, world, stream));
    if (!faulty)
        OK(ncclGroupEnd());
}

/* The host waits for a kernel that is not NCCL's, while rank 1 waits for it in MPI. */
static void long_kernel(void)
{
    connect_ranks();
    if (rank != 1)
        ALL_REDUCE(1, world, other_stream);
    launch_spin(stream, rank == 0 && faulty ? LIFE_S / 2 * 1000 * MS : MS);
    SYNC();
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 1)
        ALL_REDUCE(1, world, other_stream);
    OK(cudaStreamSynchronize(other_stream));
}

static void other_count(void)
{
    connect_ranks();
    if (faulty && rank == 1)
        ALL_REDUCE(FLOATS / 2, world, stream); /* other_count: odd */
    else
        ALL_REDUCE(FLOATS, world, stream);
}

static void other_type(void)
{
    connect_ranks();
    if (faulty && rank == 1)
        OK(ncclAllReduce(data, data, 9, ncclInt, ncclSum, world, stream)); /* other_type: odd */
    else
        ALL_REDUCE(9, world, stream);
}

static void other_call(void)
{
    connect_ranks();
    if (faulty && rank == 1)
        OK(ncclBroadcast(data, data, 9, ncclFloat, 0, world, stream)); /* other_call: odd */
    else
        ALL_REDUCE(9, world, stream);
}

static void other_order(void)
{
    connect_ranks();
    if (faulty && rank == 1)
        ALL_REDUCE(FLOATS, world, stream); /* other_order: odd */
    ALL_REDUCE(1, world, stream);
    if (!faulty || rank != 1)
        ALL_REDUCE(FLOATS, world, stream);
}

static void other_message(void)
{
    connect_ranks();
    if (rank == 1)
        OK(ncclSend(data, 8, ncclFloat, 2, world, stream)); /* other_message: odd */
    if (rank == 2)
        OK(ncclRecv(data, faulty ? FLOATS : 8, ncclFloat, 1, world, stream));
}

static void *watch(void *aborts_nccl)
{
    sleep(TIMEOUT_S);
    if (aborts_nccl) {
        ncclCommAbort(world);
        sleep(1);
    }
    abort();
}

static void wait_with_watchdog(void *aborts_nccl)
{
    pthread_t watchdog;
    connect_ranks();
    if (faulty && rank == 0)
        OK(pthread_create(&watchdog, NULL, watch, aborts_nccl));
    if (faulty && rank == 2)
        compute(LIFE_S * 1000 * MS);
    ALL_REDUCE(1, world, stream); /* watchdog: wait */
    SYNC();
    if (faulty)
        pause();
}

static void watchdog(void)
{
    wait_with_watchdog(NULL);
}

static void watchdog_aborts(void)
{
    wait_with_watchdog(&world);
}

static void share_id(ncclUniqueId *id)
{
    if (has_mpi) {
        MPI_Bcast(id, sizeof *id, MPI_BYTE, 0, MPI_COMM_WORLD);
        return;
    }
    FILE *file;
    while (!(file = rank ? fopen("nccl.id", "r") : fopen("nccl.new", "w")))
        usleep(1000);
    REQUIRE((rank ? fread(id, sizeof *id, 1, file) : fwrite(id, sizeof *id, 1, file)) == 1);
    OK(fclose(file));
    if (!rank)
        OK(rename("nccl.new", "nccl.id"));
}

static int number_in(const char *variable)
{
    const char *text = getenv(variable);
    REQUIRE(text);
    return (int)strtol(text, NULL, 10);
}

static void start(void)
{
    ncclUniqueId id;
    char host[16];
    if (has_mpi) {
        MPI_Init(NULL, NULL);
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);
        MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    } else {
        rank = number_in("TWIN_RANK");
        ranks = 3;
    }
    REQUIRE(ranks == 3);
    snprintf(host, sizeof host, "host%d", rank); /* NCCL allows one rank for each GPU of a host */
    setenv("NCCL_HOSTID", host, 1);
    OK(cudaMalloc((void **)&data, sizeof *data * 2 * FLOATS));
    OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    OK(cudaStreamCreateWithFlags(&other_stream, cudaStreamNonBlocking));
    launch_spin(stream, 1); /* loading a kernel later would wait for NCCL's */
    SYNC();
    if (rank == 0)
        OK(ncclGetUniqueId(&id));
    share_id(&id);
    OK(ncclCommInitRank(&world, ranks, id, rank));
}

int main(int argc, char **argv)
{
    static const struct choice programs[] = {CHOICE(counts),
                                             CHOICE(graph),
                                             CHOICE(graph_asleep),
                                             CHOICE(graph_barrier),
                                             CHOICE(graph_orders),
                                             CHOICE(late_host),
                                             CHOICE(late_kernel),
                                             CHOICE(late_for_long),
                                             CHOICE(polled),
                                             CHOICE(timed),
                                             CHOICE(barrier),
                                             CHOICE(asleep),
                                             CHOICE(never_connects),
                                             CHOICE(two_orders),
                                             CHOICE(two_orders_on_streams),
                                             CHOICE(receives_first),
                                             CHOICE(long_kernel),
                                             CHOICE(other_count),
                                             CHOICE(other_type),
                                             CHOICE(other_call),
                                             CHOICE(other_order),
                                             CHOICE(other_message),
                                             CHOICE(watchdog),
                                             CHOICE(watchdog_aborts),
                                             CHOICE(nested_counts),
                                             CHOICE(nested_never_connects),
                                             {0}};
    has_mpi = !getenv("TWIN_RANK");
    start();
    alarm(LIFE_S);
    run_twin(programs, argc, argv);
    SYNC();
    OK(ncclCommDestroy(world));
    OK(cudaFree(data));
    if (has_mpi)
        MPI_Finalize();
    return 0;
}
