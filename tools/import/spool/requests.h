/* Follows MPI requests from their posting to their completion, and writes the messages and what is
 * still pending at the end. */
#ifndef WARPTRACE_IMPORT_SPOOL_REQUESTS_H
#define WARPTRACE_IMPORT_SPOOL_REQUESTS_H

#include "tools/import/spool/importer.h"
#include "tools/import/spool/members.h"
#include "tools/import/spool/steps.h"

void requests_write(struct importer *importer, struct steps *steps, struct members *members);

#endif
