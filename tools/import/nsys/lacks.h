/* What an export of Nsight Systems does not hold, and what follows for the analyses.
 *
 * A converted process says so in a note, which every report shows and merging keeps. Its `lacks`
 * are read back from that note. */
#ifndef WARPTRACE_IMPORT_NSYS_LACKS_H
#define WARPTRACE_IMPORT_NSYS_LACKS_H

#include "tools/trace/trace.h"

#define LACKS_PROBE "nsys" /* of that note */

/* The caller frees it. */
char *lacks_note(unsigned lacks);
unsigned lacks_of_note(const char *note);

/* Why a run cannot be judged on any of these, as in "no MPI calls". NULL if it can. */
const char *lacks_reason(const struct run *run, unsigned needed);

#endif
