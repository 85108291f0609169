/* Corrects the lines of MPI calls in Fortran. Many procedures of the modules `mpi` and `mpi_f08`
 * are generic interfaces, and gfortran gives a call of one the line of the construct around it. */
#ifndef WARPTRACE_IMPORT_SYMBOLS_FORTRAN_H
#define WARPTRACE_IMPORT_SYMBOLS_FORTRAN_H

#include "tools/import/symbols/frames.h"
#include "tools/import/symbols/source_lines.h"

/* If a frame calls MPI but the statement on its line does not, this moves the frame to the next
 * such call in the source after `line_before`. `recorded` is as for source_line. */
void fortran_correct_lines(GArray *frames, int64_t recorded);

#endif
