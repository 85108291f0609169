/* What the solver needs of a back end. A process opens one, once. Failures end the job.
 *
 * All arrays lie in one arena of floats. The host sees parts of it through windows. */
#ifndef FDTD_BACKEND_H
#define FDTD_BACKEND_H

#include "fdtd-app/stage.h"
#include "fdtd-app/yee.h"

#ifdef __cplusplus
extern "C" {
#endif

#define DEVICE_NAME_MAX 256

struct window {
    size_t offset, count; /* in floats */
    float *host;
};

struct backend {
    const char *name;

    /* Picks a device by local rank, and returns a zeroed arena in its memory. */
    float *(*open)(size_t floats, int local_rank, const struct stage *stage,
                   char device_name[DEVICE_NAME_MAX]);
    void (*close)(void);

    /* Sets `host`. Open windows must not overlap. */
    void (*open_window)(struct window *window);
    void (*close_window)(struct window *window);

    /* In a queued stage these three may return before the work is done. A download starts after
     * the updates before it, and an upload ends before the updates after it. */
    void (*update)(const struct half_step *step);
    void (*download)(const struct window *windows, int count);
    void (*upload)(const struct window *windows, int count);

    void (*wait_for_copies)(void);
    void (*wait_for_all)(void);
};

extern const struct backend cpu_backend, openacc_backend, cuda_backend;

/* Page-locks host memory for the OpenACC back end, which has no portable way to. Only in builds
 * with CUDA. If it fails, the memory stays pageable. */
void cuda_pin(void *memory, size_t bytes);
void cuda_unpin(void *memory);

#ifdef __cplusplus
}
#endif

#endif
