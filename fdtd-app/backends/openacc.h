/* What the files of the OpenACC back end share. */
#ifndef FDTD_BACKENDS_OPENACC_H
#define FDTD_BACKENDS_OPENACC_H

#include "fdtd-app/backends/backend.h"
#include "fdtd-app/backends/real.h"

/* Marks a variable that only a directive uses, since a linter does not see that use. */
#define IN_DIRECTIVE __attribute__((unused))

#define WORKERS 4 /* workers in a gang, each with 32 lanes */

extern const struct stage *openacc_stage;

/* Returns the argument for an `async` clause. */
int openacc_queue(enum queue queue);

/* The sweep must be present on the device. */
void IN_PRECISION(openacc_plain)(const struct sweep *s, enum field field, struct planes planes,
                                 enum queue queue);

#endif
