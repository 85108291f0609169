/* Finds work of which some ranks have more than others, and makes the mpi-imbalance findings. */
#ifndef WARPTRACE_ANALYSES_MPI_BALANCE_H
#define WARPTRACE_ANALYSES_MPI_BALANCE_H

#include "tools/analyses/common/tally.h"

/* `waiting` has the call paths at which ranks wait for each other. */
void balance_add_findings(struct analysis_results *results, const struct tally *waiting);

#endif
