#include "fdtd-app/backends/device.h"

#include <glib.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>

#include "fdtd-app/base/job.h"

#define TIMED_COPIES 10

struct machine machine;
static GPtrArray *arrays;

void device_open(const struct backend *backend, const struct stage *stage, bool is_fp64)
{
    machine = (struct machine){.backend = backend,
                               .kernels = is_fp64 ? backend->fp64 : backend->fp32,
                               .stage = stage,
                               .device = backend->open(job.local_rank, stage),
                               .real_bytes = is_fp64 ? sizeof(double) : sizeof(float)};
    arrays = g_ptr_array_new_with_free_func(g_free);
}

void device_close(void)
{
    device_wait();
    for (guint i = 0; i < arrays->len; i++)
        machine.backend->release(arrays->pdata[i]);
    g_ptr_array_unref(arrays);
}

/* Returns the number after `label` in a file, or infinity if there is none. */
static double number_in(const char *path, const char *label)
{
    g_autofree char *text = NULL;
    const char *at = g_file_get_contents(path, &text, NULL, NULL) ? strstr(text, label) : NULL;
    double number = at ? g_ascii_strtod(at + strlen(label), NULL) : 0;
    return number > 0 ? number : INFINITY;
}

double device_room(void)
{
    const struct device *device = &machine.device;
    if (device->is_gpu)
        return (double)device->free_bytes / ceil((double)job.local_size / device->count);
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(RLIMIT_AS, &limit);
    double host = fmin(1024 * number_in("/proc/meminfo", "MemAvailable:"),
                       number_in("/sys/fs/cgroup/memory.max", ""));
    return fmin(host / job.local_size, (double)limit.rlim_cur);
}

void device_wait(void)
{
    if (machine.stage->overlap)
        machine.backend->wait(EDGE);
    machine.backend->wait(BULK);
}

const struct array *device_new(size_t bytes)
{
    struct array *array = g_new(struct array, 1);
    *array = machine.backend->allocate(MAX(bytes, 1));
    if (!array->device)
        job_fail("the %s has no %.3g GB more; use a smaller grid or more of them",
                 machine.device.is_gpu ? "GPU" : "host", (double)bytes * 1e-9);
    machine.used_bytes += array->bytes;
    g_ptr_array_add(arrays, array);
    return array;
}

const struct array *device_copy_of(const void *data, size_t bytes)
{
    const struct array *array = device_new(bytes);
    device_write(array, 0, data, bytes);
    return array;
}

const struct array *device_copy_of_reals(const double *values, size_t count)
{
    const struct array *array = device_new(count * machine.real_bytes);
    device_write_reals(array, 0, values, count);
    return array;
}

static struct window wait_and_open(const struct array *array, size_t offset, size_t bytes)
{
    struct window window = {.array = array, .offset = offset, .bytes = bytes};
    device_wait();
    machine.backend->open_window(&window);
    return window;
}

static void store_and_close(struct window *window)
{
    if (window->bytes)
        machine.backend->upload(window, BULK);
    machine.backend->wait(BULK);
    machine.backend->close_window(window);
}

static struct window open_and_fetch(const struct array *array, size_t offset, size_t bytes)
{
    struct window window = wait_and_open(array, offset, bytes);
    if (bytes)
        machine.backend->download(&window, BULK);
    machine.backend->wait(BULK);
    return window;
}

void device_write(const struct array *array, size_t offset, const void *data, size_t bytes)
{
    struct window window = wait_and_open(array, offset, bytes);
    if (bytes)
        memcpy(window.host, data, bytes);
    store_and_close(&window);
}

void device_read(const struct array *array, size_t offset, void *data, size_t bytes)
{
    struct window window = open_and_fetch(array, offset, bytes);
    memcpy(data, window.host, bytes);
    machine.backend->close_window(&window);
}

void device_write_reals(const struct array *array, size_t first, const double *values, size_t count)
{
    struct window window =
        wait_and_open(array, first * machine.real_bytes, count * machine.real_bytes);
    for (size_t i = 0; i < count; i++)
        real_store(window.host, i, values[i]);
    store_and_close(&window);
}

void device_read_reals(const struct array *array, size_t first, double *values, size_t count)
{
    struct window window =
        open_and_fetch(array, first * machine.real_bytes, count * machine.real_bytes);
    for (size_t i = 0; i < count; i++)
        values[i] = real_load(window.host, i);
    machine.backend->close_window(&window);
}

double device_copy_rate(const struct array *array)
{
    const size_t half = array->bytes / 512 * 256;
    double start = 0;
    for (int copy = -1; copy < TIMED_COPIES; copy++) {
        if (copy == 0) {
            device_wait();
            start = seconds_now();
        }
        machine.backend->copy(array->device + half, array->device, half);
    }
    device_wait();
    return 2.0 * (double)half * TIMED_COPIES / (seconds_now() - start);
}

double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}
