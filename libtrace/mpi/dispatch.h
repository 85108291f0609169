/* How the preload's MPI trampolines hand a call to the probe that was built for the program's
 * MPI library. Knows no MPI types. */
#ifndef WARPTRACE_MPI_DISPATCH_H
#define WARPTRACE_MPI_DISPATCH_H

#include "libtrace/core/interpose.h"

#define SPREAD(...) __VA_ARGS__

enum mpi_call_id {
#define CALL(name, ...) ID_##name,
#define CUSTOM(name, ...) ID_##name,
#include "libtrace/mpi/calls.def"
    MPI_CALL_COUNT
};

/* What a trampoline knows about one call. */
struct origin {
    any_function next; /* the function that the program would have called without us */
    void *caller;      /* its return address */
};

/* The probe exports MPI_WRAPPERS: for each id, a function that takes a `const struct origin *`
 * and then the call's own arguments. */
#define MPI_WRAPPERS "warptrace_mpi_wrappers"

#endif
