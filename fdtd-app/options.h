/* The command line. */
#ifndef FDTD_OPTIONS_H
#define FDTD_OPTIONS_H

#include "fdtd-app/backend.h"
#include "fdtd-app/job.h"

#define OPTIONS_RUN (-1)

struct options {
    int size;
    long steps;
    const struct backend *backend;
    const struct stage *stage;
    bool cavity, json;
};

/* Returns OPTIONS_RUN, or the status to exit with. Only rank 0 prints. */
int options_parse(struct options *options, int argc, char **argv, const struct job *job);

#endif
