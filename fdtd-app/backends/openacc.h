/* What the files of the OpenACC back end share. */
#ifndef FDTD_BACKENDS_OPENACC_H
#define FDTD_BACKENDS_OPENACC_H

#include "fdtd-app/backends/backend.h"

extern const struct stage *openacc_stage;

/* For an `async` clause. */
int openacc_queue(enum queue queue);

#endif
