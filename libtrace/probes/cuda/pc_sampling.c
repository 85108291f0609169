/* Chooses the contexts whose kernels are sampled, and reads their samples in time.
 *
 * The flusher thread reads all samplers under `lock`. The program's threads take that lock inside
 * callbacks, where the driver may hold a lock that the flusher needs. So they wait only a limited
 * time for it. */
#include "libtrace/probes/cuda/pc_sampling.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "libtrace/core/recorder.h"
#include "libtrace/format/settings.h"
#include "libtrace/probes/cuda/cubins.h"
#include "libtrace/probes/cuda/device.h"

/* While we read, CUPTI holds up the program's launches, for 10 ms and more if many kernels have
 * samples. So a read is followed by a pause that is many times as long. */
#define PAUSE_FACTOR 100
#define PAUSE_MIN_NS (100 * NS_PER_MS)
#define PAUSE_MAX_NS (2 * NS_PER_S)

#define LOCK_TIMEOUT_NS (2 * NS_PER_S)
#define LATE_SAMPLES_NS NS_PER_S /* for so long, samples of an unloaded module may still arrive */
#define GPUS_MAX 64

bool pc_sampling_is_on;

static struct gpu {
    _Atomic(CUcontext) context; /* the sampled one, or NULL */
    struct pc_sampler *sampler;
    bool is_claimed, is_refused;
} gpus[GPUS_MAX];

struct unloaded {
    struct unloaded *next;
    uint64_t module;
    int64_t time;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct unloaded *unloaded; /* the latest first */
static atomic_bool has_unloaded;  /* since the last read */
static int64_t last_read, pause_ns;
static bool was_open, has_ended;

static bool lock_in_time(void)
{
    const struct timespec deadline = deadline_after(CLOCK_REALTIME, LOCK_TIMEOUT_NS);
    return pthread_mutex_timedlock(&lock, &deadline) == 0;
}

void pc_sampling_start(void *cupti_library)
{
    pc_sampling_is_on = setting_is_on(SETTING_SAMPLE_KERNELS) && pc_sampler_load(cupti_library);
}

/* A second process that samples a GPU loses its timeline too. So the first one binds a socket with
 * an abstract name. That needs no file, and Linux frees the name however the process ends. Nobody
 * listens on the socket. */
static bool claim(uint32_t device)
{
    struct sockaddr_un address = {AF_UNIX, "\0warptrace-samples-"};
    char *end = address.sun_path + sizeof "warptrace-samples-";
    const int descriptor =
        device_uuid((int)device, end) ? socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0) : -1;
    if (descriptor >= 0 && bind(descriptor, (struct sockaddr *)&address, sizeof address) == 0)
        return true;
    warptrace_note(NOTE_KERNEL_SAMPLES_MISSING, PROBE,
                   descriptor >= 0 && errno == EADDRINUSE
                       ? "this process has no samples of kernels, since another one samples its GPU"
                       : "kernels are not sampled: we cannot tell whether another process does so");
    if (descriptor >= 0)
        close(descriptor);
    return false;
}

void pc_sampling_context_created(CUcontext context, uint32_t device)
{
    if (device >= GPUS_MAX || !lock_in_time())
        return;
    struct gpu *gpu = &gpus[device];
    if (!gpu->context && !gpu->is_refused && !has_ended) {
        gpu->is_claimed = gpu->is_claimed || claim(device);
        gpu->sampler = gpu->is_claimed ? pc_sampler_open(context, device) : NULL;
        gpu->context = gpu->sampler ? context : NULL;
        gpu->is_refused = !gpu->sampler;
    }
    pthread_mutex_unlock(&lock);
}

/* Samples have no times. So they count if the window was open at this read or at the last one. */
static bool keeps_samples(void)
{
    return was_open || window_was_open_since(last_read);
}

static void end_sampler(struct gpu *gpu, bool keeps)
{
    pc_sampler_close(gpu->sampler, keeps);
    gpu->context = NULL;
    gpu->sampler = NULL;
}

static void read_gpu(struct gpu *gpu, bool is_last)
{
    if (!gpu->context)
        return;
    const bool keeps = keeps_samples();
    gpu->is_refused = !pc_sampler_read(gpu->sampler, keeps);
    if (is_last || gpu->is_refused)
        end_sampler(gpu, keeps && !gpu->is_refused);
}

static void read_all(bool is_last)
{
    has_unloaded = false;
    const int64_t now = now_ns();
    for (struct gpu *gpu = gpus; gpu < gpus + GPUS_MAX; gpu++)
        read_gpu(gpu, is_last);
    was_open = window_was_open_since(last_read);
    last_read = now;
    struct unloaded **old = &unloaded;
    while (*old && now - (*old)->time < LATE_SAMPLES_NS)
        old = &(*old)->next;
    for (struct unloaded *each; (each = *old); free(each)) {
        *old = each->next;
        cubin_unloaded(each->module);
    }
}

static void on_context_ends(CUcontext context)
{
    for (struct gpu *gpu = gpus; gpu < gpus + GPUS_MAX; gpu++) {
        if (gpu->context == context && lock_in_time()) {
            read_gpu(gpu, true);
            pthread_mutex_unlock(&lock);
        }
        if (gpu->context == context) /* the flusher must not use it any more */
            gpu->context = NULL;
    }
}

static void on_module_unloads(uint64_t module)
{
    struct unloaded *own = malloc(sizeof *own);
    if (own && lock_in_time()) {
        *own = (struct unloaded){unloaded, module, now_ns()};
        unloaded = own;
        pthread_mutex_unlock(&lock);
    } else {
        free(own);
    }
    has_unloaded = true;
}

void pc_sampling_resource(CUpti_CallbackId id, const CUpti_ResourceData *resource)
{
    if (id == CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING) {
        on_context_ends(resource->context);
        return;
    }
    const CUpti_ModuleResourceData *data = resource->resourceDescriptor;
    if (!data || !data->pCubin)
        return;
    const uint64_t module = cubin_hash(data->pCubin, data->cubinSize);
    if (id == CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING) {
        on_module_unloads(module);
        return;
    }
    cubin_loaded(module, data->pCubin, data->cubinSize);
    /* The new module may get the addresses of an unloaded one, so CUPTI requires a read. */
    if (has_unloaded && lock_in_time()) {
        read_all(false);
        pthread_mutex_unlock(&lock);
    }
}

void pc_sampling_read(void)
{
    pthread_mutex_lock(&lock);
    const int64_t start = now_ns();
    /* The samples from outside the window must be dropped soon, or they would be kept later. */
    const bool is_due = start - last_read >= pause_ns || !window_was_open_since(start);
    if (is_due && start - last_read >= PAUSE_MIN_NS) {
        read_all(false);
        pause_ns = PAUSE_FACTOR * (now_ns() - start);
        pause_ns = !window_was_open_since(start) ? 0
                   : pause_ns < PAUSE_MAX_NS     ? pause_ns
                                                 : PAUSE_MAX_NS;
    }
    pthread_mutex_unlock(&lock);
}

void pc_sampling_read_last(void)
{
    pthread_mutex_lock(&lock);
    read_all(true);
    has_ended = true;
    pthread_mutex_unlock(&lock);
}
