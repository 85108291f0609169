/* What the files of the OpenACC back end share. */
#ifndef FDTD_BACKENDS_OPENACC_H
#define FDTD_BACKENDS_OPENACC_H

#include "fdtd-app/backends/backend.h"
#include "fdtd-app/backends/real.h"

/* For what only a directive uses, which a linter does not see. */
#define IN_DIRECTIVE __attribute__((unused))

#define WORKERS 4 /* of 32 lanes each, in a gang */

extern const struct stage *openacc_stage;

/* For an `async` clause. */
int openacc_queue(enum queue queue);

/* The sweep must be present on the device. */
void IN_PRECISION(openacc_plain)(const struct sweep *s, enum field field, struct planes planes,
                                 enum queue queue);

#endif
