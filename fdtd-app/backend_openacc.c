/* The OpenACC back end. Updates go to one queue and copies to another. Without a GPU, the runtime
 * runs the same directives on the host. */
#include "config.h"

#include <openacc.h>
#include <stdio.h>
#include <stdlib.h>

#include "fdtd-app/backend.h"
#include "fdtd-app/job.h"

enum queue {
    COMPUTE = 1,
    COPIES = 2
};

static const struct stage *stage;
static float *arena; /* the host's copy, which is touched only in windows */
static size_t arena_floats;
static bool on_gpu;

static int queue(enum queue wanted)
{
    return stage->queued ? (int)wanted : acc_async_sync;
}

/* The lanes of a vector read whole sectors only if the vector loop is over i, the fastest index. */
static void update_coalesced(const struct half_step *step)
{
#pragma acc parallel loop gang worker collapse(2) copyin(step[:1]) async(queue(COMPUTE))
    for (int k = step->k_begin; k < step->k_end; k++) {
        for (int j = 0; j < step->n; j++) {
#pragma acc loop vector
            for (int i = 0; i < step->n; i++)
                update_cell(step, step->is_electric, i, j, k);
        }
    }
}

static void update_strided(const struct half_step *step)
{
#pragma acc parallel loop gang worker collapse(2) copyin(step[:1]) async(queue(COMPUTE))
    for (int i = 0; i < step->n; i++) {
        for (int j = 0; j < step->n; j++) {
#pragma acc loop vector
            for (int k = step->k_begin; k < step->k_end; k++)
                update_cell(step, step->is_electric, i, j, k);
        }
    }
}

static void update(const struct half_step *step)
{
    if (stage->coalesced)
        update_coalesced(step);
    else
        update_strided(step);
}

/* clang-format off */
static void download(const struct window *windows, int count)
{
    if (stage->queued) {
#pragma acc wait(COMPUTE) async(COPIES)
    }
    for (const struct window *w = windows; w < windows + count; w++) {
#pragma acc update self(arena[w->offset:w->count]) async(queue(COPIES))
    }
}

static void upload(const struct window *windows, int count)
{
    for (const struct window *w = windows; w < windows + count; w++) {
#pragma acc update device(arena[w->offset:w->count]) async(queue(COPIES))
    }
    if (stage->queued) {
#pragma acc wait(COPIES) async(COMPUTE)
    }
}
/* clang-format on */

static void wait_for_copies(void)
{
#pragma acc wait(COPIES)
}

static void wait_for_all(void)
{
#pragma acc wait
}

static void open_window(struct window *window)
{
    window->host = arena + window->offset;
#if HAVE_CUDA
    if (on_gpu && stage->pinned)
        cuda_pin(window->host, window->count * sizeof(float));
#endif
}

static void close_window(struct window *window)
{
#if HAVE_CUDA
    if (on_gpu && stage->pinned)
        cuda_unpin(window->host);
#endif
    window->host = NULL;
}

static float *open_openacc(size_t floats, int local_rank, const struct stage *chosen,
                           char device_name[DEVICE_NAME_MAX])
{
    acc_device_t type = acc_get_device_type();
    on_gpu = type != acc_device_host;
    snprintf(device_name, DEVICE_NAME_MAX, "host");
    if (on_gpu) {
        int device = local_rank % acc_get_num_devices(type);
        acc_set_device_num(device, type);
        snprintf(device_name, DEVICE_NAME_MAX, "%s",
                 acc_get_property_string(device, type, acc_property_name));
    }
    stage = chosen;
    arena_floats = floats;
    float *data = arena = job_allocate(floats);
#pragma acc enter data create(data[:floats])
#pragma acc parallel loop gang worker vector present(data[:floats])
    for (size_t i = 0; i < floats; i++)
        data[i] = 0;
    return acc_deviceptr(data);
}

static void close_openacc(void)
{
    acc_delete(arena, arena_floats * sizeof(float));
    free(arena);
}

const struct backend openacc_backend = {
    .name = "openacc",
    .open = open_openacc,
    .close = close_openacc,
    .open_window = open_window,
    .close_window = close_window,
    .update = update,
    .download = download,
    .upload = upload,
    .wait_for_copies = wait_for_copies,
    .wait_for_all = wait_for_all,
};
