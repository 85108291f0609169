/* Times CUDA calls and copies on one GPU, for tools/cmd/calibration.c. That runs it once plainly
 * and once under the recorder, and the difference is our overhead.
 *
 *     calibrate DEVICE costs|all|all-unless-exclusive
 *
 * It prints lines with a name and a value. A time is in nanoseconds, and is the median of several
 * rounds. On failure it prints the reason on stderr. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include <algorithm>

#define TIMEOUT_S 20
#define ROUNDS_MAX 9
#define CALLS 200 /* in a round; they fit into a stream's queue */
#define SMALL_BYTES 4096
#define LARGE_BYTES ((size_t)64 << 20) /* more than most caches hold */
#define MANAGED_BYTES ((size_t)16 << 20)
#define HOLD_NS 3000000        /* in which the host can queue a round */
#define BUSY_ROUND_TRIP_NS 2e5 /* a kernel that takes longer has waited for another process */

#define CHECK(call) check(call, #call)

static void give_up(const char *what, const char *why)
{
    fprintf(stderr, "%s: %s\n", what, why);
    exit(1);
}

static void check(cudaError_t result, const char *call)
{
    if (result != cudaSuccess)
        give_up(call, cudaGetErrorString(result));
}

static double now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return 1e9 * (double)now.tv_sec + (double)now.tv_nsec;
}

static void print(const char *name, double value)
{
    printf("%s %.6g\n", name, value);
}

__global__ void empty()
{
}

__global__ void hold(unsigned long long ns)
{
    unsigned long long start, now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
    do
        asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    while (now - start < ns);
}

__global__ void touch(char *bytes)
{
    bytes[((size_t)blockIdx.x * blockDim.x + threadIdx.x) * 64]++;
}

template <typename Round> static double median_of(int rounds, Round round)
{
    double all[ROUNDS_MAX];
    for (int i = 0; i < rounds; i++)
        all[i] = round();
    std::sort(all, all + rounds);
    return all[rounds / 2];
}

template <typename Work> static double time_of(Work work)
{
    const double start = now_ns();
    work();
    return now_ns() - start;
}

/* The host's time for one of many calls. */
template <typename Call> static double call_ns(Call call)
{
    return median_of(ROUNDS_MAX, [&] {
        CHECK(cudaDeviceSynchronize());
        return time_of([&] {
                   for (int i = 0; i < CALLS; i++)
                       call();
               }) /
               CALLS;
    });
}

/* The GPU's time for each of the kernels that `queue` puts behind a running one. */
template <typename Queue> static double queued_ns(cudaStream_t stream, Queue queue)
{
    cudaEvent_t start, end;
    CHECK(cudaEventCreate(&start));
    CHECK(cudaEventCreate(&end));
    return median_of(5, [&] {
        float ms;
        hold<<<1, 1, 0, stream>>>(HOLD_NS);
        CHECK(cudaEventRecord(start, stream));
        queue();
        CHECK(cudaEventRecord(end, stream));
        CHECK(cudaEventSynchronize(end));
        CHECK(cudaEventElapsedTime(&ms, start, end));
        return 1e6 * ms / CALLS;
    });
}

static void queue_kernels(cudaStream_t stream)
{
    for (int i = 0; i < CALLS; i++)
        empty<<<1, 1, 0, stream>>>();
}

static void time_calls(int device, cudaStream_t stream)
{
    const auto round_trip = [&] {
        empty<<<1, 1, 0, stream>>>();
        CHECK(cudaStreamSynchronize(stream));
    };
    if (median_of(ROUNDS_MAX, [&] { return time_of(round_trip); }) > BUSY_ROUND_TRIP_NS)
        give_up("the GPU is busy", "another process uses it");
    CHECK(cudaGetLastError());
    static char small[SMALL_BYTES];
    void *memory;
    CHECK(cudaMalloc(&memory, sizeof small));
    print("round_trip_ns", call_ns(round_trip));
    print("launch_ns", call_ns([&] { empty<<<1, 1, 0, stream>>>(); }));
    print("sync_ns", call_ns([&] { CHECK(cudaStreamSynchronize(stream)); }));
    print("call_ns", call_ns([&] { CHECK(cudaSetDevice(device)); }));
    print("copy_ns",
          call_ns([&] { CHECK(cudaMemcpy(small, memory, sizeof small, cudaMemcpyDeviceToHost)); }));
    print("queued_ns", queued_ns(stream, [&] { queue_kernels(stream); }));
}

static void time_graph(cudaStream_t stream)
{
    cudaGraph_t graph;
    cudaGraphExec_t launchable;
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    queue_kernels(stream);
    CHECK(cudaStreamEndCapture(stream, &graph));
    CHECK(cudaGraphInstantiateWithFlags(&launchable, graph, 0));
    print("graph_node_ns", queued_ns(stream, [&] { CHECK(cudaGraphLaunch(launchable, stream)); }));
}

static void prefetch(const void *memory, int device)
{
#if CUDART_VERSION >= 13000
    CHECK(cudaMemPrefetchAsync(memory, MANAGED_BYTES, {cudaMemLocationTypeDevice, device}, 0));
#else
    CHECK(cudaMemPrefetchAsync(memory, MANAGED_BYTES, device));
#endif
    CHECK(cudaDeviceSynchronize());
}

/* Pages go to the GPU and back on faults. A machine that cannot do that gets no values. */
static void time_managed_memory(int device, bool with_rate)
{
    char *memory;
    int has_faults = 0;
    CHECK(cudaDeviceGetAttribute(&has_faults, cudaDevAttrConcurrentManagedAccess, device));
    if (!has_faults || cudaMallocManaged(&memory, MANAGED_BYTES) != cudaSuccess)
        return;
    memset(memory, 1, MANAGED_BYTES);
    print("paging_ns", median_of(3, [&] {
              return time_of([&] {
                  touch<<<MANAGED_BYTES / 64 / 256, 256>>>(memory);
                  CHECK(cudaDeviceSynchronize());
                  memset(memory, 1, MANAGED_BYTES);
              });
          }));
    if (with_rate)
        print("prefetch_rate", 1e9 * MANAGED_BYTES / median_of(3, [&] {
                                   memset(memory, 1, MANAGED_BYTES);
                                   return time_of([&] { prefetch(memory, device); });
                               }));
}

static double copy_rate(void *to, const void *from)
{
    return 1e9 * LARGE_BYTES / median_of(3, [&] {
               return time_of([&] {
                   CHECK(cudaMemcpy(to, from, LARGE_BYTES, cudaMemcpyDefault));
                   CHECK(cudaDeviceSynchronize());
               });
           });
}

static void *map_pages(void)
{
    void *pages =
        mmap(NULL, LARGE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED)
        give_up("mmap", "the host has too little memory");
    return pages;
}

static double first_touch_ns(void)
{
    void *pages = map_pages();
    const double first_ns = time_of([&] { memset(pages, 1, LARGE_BYTES); });
    const double again_ns = time_of([&] { memset(pages, 2, LARGE_BYTES); });
    munmap(pages, LARGE_BYTES);
    return std::max(first_ns - again_ns, 0.0);
}

/* Each value is a median, because one slow round would stay in the cache and could hide a finding.
 */
static void time_copies(void)
{
    void *on_device, *pinned = NULL;
    void *pageable = memset(map_pages(), 1, LARGE_BYTES);
    CHECK(cudaMalloc(&on_device, LARGE_BYTES));
    print("first_touch_ns_per_byte", median_of(3, first_touch_ns) / LARGE_BYTES);
    print("pageable_upload_rate", copy_rate(on_device, pageable));
    print("pageable_download_rate", copy_rate(pageable, on_device));

    CHECK(cudaMallocHost(&pinned, LARGE_BYTES));
    print("pinned_upload_rate", copy_rate(on_device, pinned));
    print("pinned_download_rate", copy_rate(pinned, on_device));
    const auto allocate_again = [&] {
        CHECK(cudaFreeHost(pinned));
        CHECK(cudaMallocHost(&pinned, LARGE_BYTES));
    };
    print("host_alloc_ns_per_byte",
          median_of(3, [&] { return time_of(allocate_again); }) / LARGE_BYTES);

    bool can_register = true;
    const auto register_pages = [&] {
        can_register = can_register && cudaHostRegister(pageable, LARGE_BYTES, 0) == cudaSuccess &&
                       cudaHostUnregister(pageable) == cudaSuccess;
    };
    const double ns = median_of(5, [&] { return time_of(register_pages); });
    if (can_register)
        print("register_ns_per_byte", ns / LARGE_BYTES);
}

/* No context exists yet. One on an exclusive GPU would keep other processes out. */
static void identify(int device, bool avoids_exclusive)
{
    int count, mode;
    cudaDeviceProp properties;
    CHECK(cudaGetDeviceCount(&count));
    CHECK(cudaDeviceGetAttribute(&mode, cudaDevAttrComputeMode, device));
    if (avoids_exclusive && mode != cudaComputeModeDefault)
        give_up("the GPU is exclusive", "only `warptrace doctor` measures it");
    CHECK(cudaGetDeviceProperties(&properties, device));
    printf("uuid GPU");
    for (int i = 0; i < (int)sizeof properties.uuid.bytes; i++)
        printf(i == 0 || (i >= 4 && i <= 10 && i % 2 == 0) ? "-%02x" : "%02x",
               (unsigned char)properties.uuid.bytes[i]);
    printf("\n");
}

int main(int count, char **arguments)
{
    if (count != 3)
        give_up("usage", "calibrate DEVICE costs|all|all-unless-exclusive");
    const int device = (int)strtol(arguments[1], NULL, 10);
    const bool with_rates = strcmp(arguments[2], "costs") != 0;
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    signal(SIGALRM, SIG_DFL);
    alarm(TIMEOUT_S);

    cudaStream_t stream;
    identify(device, strcmp(arguments[2], "all-unless-exclusive") == 0);
    CHECK(cudaSetDevice(device));
    CHECK(cudaStreamCreate(&stream));
    time_calls(device, stream);
    time_managed_memory(device, with_rates);
    if (with_rates) {
        time_graph(stream);
        time_copies();
    }
    return 0;
}
