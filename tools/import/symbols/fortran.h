/* gfortran gives a call through a generic interface, as many of the modules `mpi` and `mpi_f08`
 * are, the line of the construct around it. The source shows the right one. */
#ifndef WARPTRACE_IMPORT_SYMBOLS_FORTRAN_H
#define WARPTRACE_IMPORT_SYMBOLS_FORTRAN_H

#include "tools/import/symbols/frames.h"
#include "tools/import/symbols/source_lines.h"

/* Where a frame calls MPI and its statement does not, moves it to the next such call after the code
 * before it. */
void fortran_mend_lines(GArray *frames, int64_t recorded);

#endif
