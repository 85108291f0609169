/* Makes a wrapper of each regular row of calls.def, and the table that the trampolines call. */
#include "libtrace/probes/mpi/steps.h"

#define COUNT int
#define PLACE int
#define CUSTOM(...)
#define CALL(name, ...) WRAPPER(wrap_##name, name, __VA_ARGS__)
#define WITH_LARGE_COUNT CALL
#include "libtrace/probes/mpi/calls.def"

/* The variants with 64-bit counts are recorded under the plain name. */
#undef COUNT
#undef PLACE
#define COUNT MPI_Count
#define PLACE MPI_Aint
#define CUSTOM(...)
#define CALL(...)
#define WITH_LARGE_COUNT(name, ...) WRAPPER(wrap_##name##_c, name, __VA_ARGS__)
#include "libtrace/probes/mpi/calls.def"

EXPORTED const any_function warptrace_mpi_wrappers[MPI_CALL_COUNT] = {
#define CALL(name, ...) [ID_##name] = (any_function)wrap_##name,
#define CUSTOM(name, ...) [ID_##name] = (any_function)wrap_##name,
#include "libtrace/probes/mpi/calls.def"
};
