/* The back end that this process runs on, and arrays in its memory. */
#ifndef FDTD_BACKENDS_DEVICE_H
#define FDTD_BACKENDS_DEVICE_H

#include "fdtd-app/backends/backend.h"

/* Set by device_open. */
extern struct machine {
    const struct backend *backend;
    const struct kernels *kernels;
    const struct stage *stage;
    struct device device;
    size_t real_bytes; /* of a float or a double */
    size_t used_bytes;
} machine;

void device_open(const struct backend *backend, const struct stage *stage, bool is_fp64);
void device_close(void); /* frees all arrays */

/* Returns the bytes of memory that this rank may use, if all ranks on its host use the same
 * amount. */
double device_room(void);

void device_wait(void); /* for both queues */

/* device_new returns a zeroed array, and the other two a filled one. device_close frees them. */
const struct array *device_new(size_t bytes);
const struct array *device_copy_of(const void *data, size_t bytes);
const struct array *device_copy_of_reals(const double *values, size_t count);

/* These functions wait for all queued work, and then for the copy. No window may be open on that
 * part of the array. */
void device_write(const struct array *array, size_t offset, const void *data, size_t bytes);
void device_read(const struct array *array, size_t offset, void *data, size_t bytes);
void device_write_reals(const struct array *array, size_t first, const double *values,
                        size_t count);
void device_read_reals(const struct array *array, size_t first, double *values, size_t count);

static inline char *real_address(const struct array *array, size_t index)
{
    return array->device + index * machine.real_bytes;
}

/* These read and write an array of floats or doubles in host memory, by the run's precision. */
static inline double real_load(const void *reals, size_t index)
{
    return machine.real_bytes == sizeof(float) ? ((const float *)reals)[index]
                                               : ((const double *)reals)[index];
}

static inline void real_store(void *reals, size_t index, double value)
{
    if (machine.real_bytes == sizeof(float))
        ((float *)reals)[index] = (float)value;
    else
        ((double *)reals)[index] = value;
}

/* Times a copy within this array, and returns the bytes read plus written per second. Overwrites
 * the array. */
double device_copy_rate(const struct array *array);

double seconds_now(void);

#endif
