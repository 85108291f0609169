/* What the solver needs of a back end. A process opens one, once. Failures end the job. */
#ifndef FDTD_BACKENDS_BACKEND_H
#define FDTD_BACKENDS_BACKEND_H

#include "fdtd-app/backends/work.h"
#include "fdtd-app/base/stage.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Work on one queue runs in order. In a queued stage, the call that starts it may return first. */
enum queue {
    BULK,
    EDGE /* has priority */
};

struct device {
    char name[256];
    bool is_gpu;
    int count;         /* of such GPUs on this host */
    size_t free_bytes; /* on a GPU */
};

struct array {
    char *device;
    char *mirror; /* the host's copy, if the back end keeps one */
    size_t bytes;
};

/* The host's view of a part of an array. Open windows must not overlap. */
struct window {
    const struct array *array;
    size_t offset, bytes;
    bool is_pinned;
    char *host;
};

/* For one precision. The sweep is the same throughout a run. */
struct kernels {
    void (*update)(const struct sweep *, enum field, struct planes, enum queue);

    /* Optional, on BULK. The first updates H, and E except on some seams, which include the first
     * plane; or it returns false, where two passes are faster. The second finishes E there. */
    bool (*update_fused)(const struct sweep *, struct planes);
    void (*update_seams)(const struct sweep *, struct planes);

    void (*inject)(const struct injection *, enum queue);
    void (*gather)(const struct gathering *); /* this and the rest on BULK */
    void (*transform)(const struct transform *);
    void (*digest)(const struct digest *);
};

struct backend {
    const char *name;
    const struct kernels *fp32, *fp64;
    int slice_planes; /* of an update that is not queued; more where a launch costs more */

    /* Picks a device by local rank. */
    struct device (*open)(int local_rank, const struct stage *stage);

    /* Zeroed. `device` is NULL if there is no room. */
    struct array (*allocate)(size_t bytes);
    void (*release)(struct array *array);

    void (*open_window)(struct window *window); /* sets `host` */
    void (*close_window)(struct window *window);
    void (*download)(const struct window *window, enum queue queue);
    void (*upload)(const struct window *window, enum queue queue);
    void (*copy)(char *to, const char *from, size_t bytes); /* within the device, on BULK */

    /* Later work on this queue starts after all that is now on the other. */
    void (*follow)(enum queue queue);
    void (*wait)(enum queue queue);
};

extern const struct backend cpu_backend, openacc_backend, cuda_backend;
extern const struct kernels cpu_fp32, cpu_fp64, openacc_fp32, openacc_fp64, cuda_fp32, cuda_fp64;

/* For the OpenACC back end, which has no portable way to do these. Only in builds with CUDA. If one
 * fails, the memory stays pageable, or the stream is NULL. */
void cuda_pin(void *memory, size_t bytes);
void cuda_unpin(void *memory);
void *cuda_urgent_stream(void);

#ifdef __cplusplus
}
#endif

#endif
