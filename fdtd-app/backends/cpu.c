/* The reference back end: one core per rank. Its arrays are host memory, so nothing is copied. */
#include <stdlib.h>
#include <string.h>

#include "fdtd-app/backends/backend.h"

static struct device open_cpu(int local_rank, const struct stage *stage)
{
    (void)local_rank;
    (void)stage;
    return (struct device){.name = "host"};
}

/* Writing the zeros now keeps the page faults out of the first time step. */
static struct array allocate(size_t bytes)
{
    void *memory = NULL;
    if (posix_memalign(&memory, 64, bytes) == 0)
        explicit_bzero(memory, bytes);
    return (struct array){memory, memory, bytes};
}

static void release(struct array *array)
{
    free(array->device);
}

static void open_window(struct window *window)
{
    window->host = window->array->host_copy + window->offset;
}

static void close_window(struct window *window)
{
    window->host = NULL;
}

static void copy_nothing(const struct window *window, enum queue queue)
{
    (void)window;
    (void)queue;
}

static void copy(char *to, const char *from, size_t bytes)
{
    memcpy(to, from, bytes);
}

static void wait_for_nothing(enum queue queue)
{
    (void)queue;
}

const struct backend cpu_backend = {
    .name = "cpu",
    .fp32 = &cpu_fp32,
    .fp64 = &cpu_fp64,
    .slice_planes = 8,
    .open = open_cpu,
    .allocate = allocate,
    .release = release,
    .open_window = open_window,
    .close_window = close_window,
    .download = copy_nothing,
    .upload = copy_nothing,
    .copy = copy,
    .follow = wait_for_nothing,
    .wait = wait_for_nothing,
};
