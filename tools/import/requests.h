/* Follows MPI requests from their posting to their completion, and writes the messages and what is
 * still pending at the end. */
#ifndef WARPTRACE_IMPORT_REQUESTS_H
#define WARPTRACE_IMPORT_REQUESTS_H

#include "tools/import/importer.h"
#include "tools/import/members.h"
#include "tools/import/steps.h"

/* Frees `steps`. */
void requests_write(struct importer *importer, struct steps *steps, struct members *members);

#endif
