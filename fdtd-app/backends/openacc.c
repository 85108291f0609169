/* The OpenACC back end's device, memory and queues. Without a GPU, the runtime runs the same
 * directives on the host. */
#include "config.h"

#include "fdtd-app/backends/openacc.h"

#include <openacc.h>
#include <stdio.h>
#include <sys/mman.h>

const struct stage *openacc_stage;
static acc_device_t type;
static int number;

int openacc_queue(enum queue queue)
{
    return openacc_stage->queued ? 1 + (int)queue : acc_async_sync;
}

static size_t free_bytes(void)
{
    return acc_get_property(number, type, acc_property_free_memory);
}

static struct device open_openacc(int local_rank, const struct stage *stage)
{
    openacc_stage = stage;
    type = acc_get_device_type();
    if (type == acc_device_host)
        return (struct device){.name = "host"};
    struct device found = {.is_gpu = true, .count = acc_get_num_devices(type)};
    number = local_rank % found.count;
    acc_set_device_num(number, type);
    snprintf(found.name, sizeof found.name, "%s",
             acc_get_property_string(number, type, acc_property_name));
    found.free_bytes = free_bytes();
#if HAVE_CUDA
    void *stream = stage->overlap ? cuda_urgent_stream() : NULL;
    if (stream)
        acc_set_cuda_stream(openacc_queue(EDGE), stream);
#endif
    return found;
}

/* On a GPU the host copy is touched only in windows, so most of its pages take no memory. */
static struct array allocate(size_t bytes)
{
    const size_t count = (bytes + sizeof(uint64_t) - 1) / sizeof(uint64_t);
    if (type != acc_device_host && bytes > free_bytes())
        return (struct array){0};
    uint64_t *words = mmap(NULL, count * sizeof *words, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (words == MAP_FAILED)
        return (struct array){0};
#pragma acc enter data create(words[:count])
#pragma acc parallel loop gang worker vector present(words[:count])
    for (size_t i = 0; i < count; i++)
        words[i] = 0;
    return (struct array){acc_deviceptr(words), (char *)words, count * sizeof *words};
}

static void release(struct array *array)
{
    acc_delete(array->host_copy, array->bytes);
    munmap(array->host_copy, array->bytes);
}

static void open_window(struct window *window)
{
    window->host = window->array->host_copy + window->offset;
#if HAVE_CUDA
    if (type != acc_device_host && window->is_pinned)
        cuda_pin(window->host, window->bytes);
#endif
}

static void close_window(struct window *window)
{
#if HAVE_CUDA
    if (type != acc_device_host && window->is_pinned)
        cuda_unpin(window->host);
#endif
    window->host = NULL;
}

/* clang-format off */
static void download(const struct window *window, IN_DIRECTIVE enum queue queue)
{
    IN_DIRECTIVE char *host = window->host;
#pragma acc update self(host[:window->bytes]) async(openacc_queue(queue))
}

static void upload(const struct window *window, IN_DIRECTIVE enum queue queue)
{
    IN_DIRECTIVE char *host = window->host;
#pragma acc update device(host[:window->bytes]) async(openacc_queue(queue))
}
/* clang-format on */

static void copy(char *to, const char *from, size_t bytes)
{
    uint64_t *out = (uint64_t *)to;
    const uint64_t *in = (const uint64_t *)from;
#pragma acc parallel loop gang worker vector deviceptr(out, in) async(openacc_queue(BULK))
    for (size_t i = 0; i < bytes / sizeof *in; i++)
        out[i] = in[i];
}

static void follow(enum queue queue)
{
    acc_wait_async(openacc_queue(queue == BULK ? EDGE : BULK), openacc_queue(queue));
}

static void wait(enum queue queue)
{
    if (openacc_stage->queued)
        acc_wait(openacc_queue(queue));
}

const struct backend openacc_backend = {
    .name = "openacc",
    .fp32 = &openacc_fp32,
    .fp64 = &openacc_fp64,
    .slice_planes = 16,
    .open = open_openacc,
    .allocate = allocate,
    .release = release,
    .open_window = open_window,
    .close_window = close_window,
    .download = download,
    .upload = upload,
    .copy = copy,
    .follow = follow,
    .wait = wait,
};
