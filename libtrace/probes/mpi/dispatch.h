/* The interface between the preload's MPI trampolines and the probe that was built for the
 * program's MPI library. It uses no MPI types. */
#ifndef WARPTRACE_PROBES_MPI_DISPATCH_H
#define WARPTRACE_PROBES_MPI_DISPATCH_H

#include <stdint.h>

#include "libtrace/core/base/interpose.h"

#define SPREAD(...) __VA_ARGS__

enum mpi_call_id {
#define CALL(name, ...) ID_##name,
#define CUSTOM(name, ...) ID_##name,
#include "libtrace/probes/mpi/calls.def"
    MPI_CALL_COUNT
};

/* The rows end with the one-sided calls and then the file calls. */
#define FIRST_ONE_SIDED_CALL ID_Win_create
#define FIRST_FILE_CALL ID_File_open

/* What a trampoline knows about one call. */
struct origin {
    any_function next;     /* the function that the program would have called without us */
    void *caller;          /* the return address of the call */
    uint16_t id;           /* enum mpi_call_id */
    uint16_t is_profiling; /* it was called by its PMPI_ name */
};

/* The probe exports MPI_WRAPPERS: for each id, a function that takes a `const struct origin *`
 * and then the call's own arguments. */
#define MPI_WRAPPERS "warptrace_mpi_wrappers"

#endif
