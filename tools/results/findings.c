#include "tools/results/findings.h"

#include <string.h>

#include "tools/db/capabilities.h"

const struct finding_kind finding_kinds[FINDING_ID_END] = {
#define FINDING(enumerator, id, subject, needs, title, meaning) \
    [FINDING_##enumerator] = {id, SUBJECT_##subject, needs, title, meaning},
#include "tools/results/findings.def"
#undef FINDING
};

enum finding_id finding_named(const char *name)
{
    EACH_FINDING_ID (id)
        if (strcmp(finding_name(id), name) == 0)
            return id;
    return FINDING_NONE;
}

const char *subject_name(enum subject subject)
{
    static const char *const names[] = {"all",       "memory", "kernels",   "gaps",
                                        "transfers", "mpi",    "debugging", "summary"};
    return names[subject];
}

unsigned capabilities_of_needs(unsigned needs)
{
    return (needs & (NEEDS_CUDA_CALLS | NEEDS_KERNELS | NEEDS_MIGRATIONS) ? HAS_CUDA : 0) |
           (needs & NEEDS_MEMORY_PASS ? HAS_MEMORY_PASS : 0) | (needs & NEEDS_MPI ? HAS_MPI : 0) |
           (needs & NEEDS_GRAPH_NODES ? HAS_GRAPH_NODES : 0) |
           (needs & NEEDS_ADDRESSES ? HAS_ADDRESSES : 0) |
           (needs & NEEDS_ALLOCATIONS ? HAS_ALLOCATIONS : 0) |
           (needs & NEEDS_ENDING ? HAS_ENDING : 0);
}
