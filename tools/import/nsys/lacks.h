/* Tells people what an export of Nsight Systems does not hold. `lacks` is a set of enum capability.
 * Programs read the table `capability`, and never these texts. */
#ifndef WARPTRACE_IMPORT_NSYS_LACKS_H
#define WARPTRACE_IMPORT_NSYS_LACKS_H

/* A sentence with all that is lacking, and what follows for the analyses. It is interned. */
const char *lacks_note(unsigned lacks);

/* The most important thing that is lacking, as in "no MPI calls". NULL for the empty set. */
const char *lacks_phrase(unsigned lacks);

#endif
