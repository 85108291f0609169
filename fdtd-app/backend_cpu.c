/* The reference back end: one core per rank. Its arena is host memory, so nothing is copied. */
#include <stdio.h>
#include <stdlib.h>

#include "fdtd-app/backend.h"
#include "fdtd-app/job.h"

static float *arena;

static float *open_cpu(size_t floats, int local_rank, const struct stage *stage,
                       char device_name[DEVICE_NAME_MAX])
{
    (void)local_rank;
    (void)stage;
    snprintf(device_name, DEVICE_NAME_MAX, "host");
    arena = job_allocate(floats);
    return arena;
}

static void close_cpu(void)
{
    free(arena);
}

static void open_window(struct window *window)
{
    window->host = arena + window->offset;
}

static void close_window(struct window *window)
{
    window->host = NULL;
}

CELL_FUNCTION void sweep(const struct half_step *step, bool is_electric)
{
    for (int k = step->k_begin; k < step->k_end; k++)
        for (int j = 0; j < step->n; j++)
            for (int i = 0; i < step->n; i++)
                update_cell(step, is_electric, i, j, k);
}

static void update(const struct half_step *step)
{
    if (step->is_electric)
        sweep(step, true);
    else
        sweep(step, false);
}

static void copy_nothing(const struct window *windows, int count)
{
    (void)windows;
    (void)count;
}

static void wait_for_nothing(void)
{
}

const struct backend cpu_backend = {
    .name = "cpu",
    .open = open_cpu,
    .close = close_cpu,
    .open_window = open_window,
    .close_window = close_window,
    .update = update,
    .download = copy_nothing,
    .upload = copy_nothing,
    .wait_for_copies = wait_for_nothing,
    .wait_for_all = wait_for_nothing,
};
