/* The interface of a back end. A process opens one back end, once. Any failure ends the job. */
#ifndef FDTD_BACKENDS_BACKEND_H
#define FDTD_BACKENDS_BACKEND_H

#include "fdtd-app/backends/work.h"
#include "fdtd-app/base/stage.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The work on one queue runs in order. In a queued stage, a call may return before its work is
 * done. */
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
    char *host_copy; /* the host's copy, if the back end keeps one */
    size_t bytes;
};

/* The host's view of a part of an array. Open windows must not overlap. */
struct window {
    const struct array *array;
    size_t offset, bytes;
    bool is_pinned;
    char *host;
};

/* The kernels for one precision. The sweep does not change during a run. */
struct kernels {
    void (*update)(const struct sweep *, enum field, struct planes, enum queue);

    /* These two are optional, and run on BULK. update_fused updates H, and also E except on some
     * rows and planes, the *seams*. The first plane is a seam. It does nothing and returns false if
     * two passes are faster. update_seams then updates E on the seams. */
    bool (*update_fused)(const struct sweep *, struct planes);
    void (*update_seams)(const struct sweep *, struct planes);

    void (*inject)(const struct injection *, enum queue);
    void (*gather)(const struct gathering *); /* this kernel and all below run on BULK */
    void (*transform)(const struct transform *);
    void (*digest)(const struct digest *);
    void (*polarize)(const struct polarizing *);
    void (*displace)(const struct coupling *);
    void (*filter)(const struct filtering *);
    void (*couple)(const struct coupling *);
};

struct backend {
    const char *name;
    const struct kernels *fp32, *fp64;
    int slice_planes; /* planes in each launch of a stage that is not queued */

    /* Picks a device by local rank. */
    struct device (*open)(int local_rank, const struct stage *stage);

    /* Returns a zeroed array. Its `device` is NULL if there is not enough memory. */
    struct array (*allocate)(size_t bytes);
    void (*release)(struct array *array);

    void (*open_window)(struct window *window); /* sets `host` */
    void (*close_window)(struct window *window);
    void (*download)(const struct window *window, enum queue queue);
    void (*upload)(const struct window *window, enum queue queue);
    void (*copy)(char *to, const char *from, size_t bytes); /* within the device, on BULK */

    /* Makes later work on this queue wait for all work that is now on the other queue. */
    void (*follow)(enum queue queue);
    void (*wait)(enum queue queue);
};

/* A library that moves data between the GPUs of two ranks, as work on a queue. */
struct link {
    const char *name;
    void (*load)(void);

    /* All ranks call these two together, while the device is open. */
    void (*open)(void);
    void (*close)(void);

    /* Queues what job_shift does. The addresses are in the device's memory. */
    void (*shift)(const void *out, size_t out_bytes, int to, void *in, size_t in_bytes, int from,
                  enum queue queue);
};

extern const struct link nccl_link; /* for the CUDA back end */
extern const struct backend cpu_backend, openacc_backend, cuda_backend;
extern const struct kernels cpu_fp32, cpu_fp64, openacc_fp32, openacc_fp64, cuda_fp32, cuda_fp64;

/* OpenACC has no portable way to pin memory or to get a priority stream, so its back end calls
 * these. They exist only in builds with CUDA. If one fails, the memory stays pageable, or the
 * stream is NULL. */
void cuda_pin(void *memory, size_t bytes);
void cuda_unpin(void *memory);
void *cuda_urgent_stream(void);

void *cuda_stream_of(enum queue queue); /* of the CUDA back end */

#ifdef __cplusplus
}
#endif

#endif
