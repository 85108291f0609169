#include "tools/results/findings.h"

#include "tools/trace/trace.h"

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
    static const char *const names[] = {"all", "memory",    "gaps",   "transfers",
                                        "mpi", "debugging", "summary"};
    return names[subject];
}

unsigned lacks_of_needs(unsigned needs)
{
    return (needs & (NEEDS_CUDA_CALLS | NEEDS_KERNELS | NEEDS_MIGRATIONS) ? LACKS_CUDA : 0) |
           (needs & NEEDS_MEMORY_PASS ? LACKS_MEMORY_PASS : 0) |
           (needs & NEEDS_MPI ? LACKS_MPI : 0) |
           (needs & NEEDS_GRAPH_NODES ? LACKS_GRAPH_NODES : 0) |
           (needs & NEEDS_ADDRESSES ? LACKS_ADDRESSES : 0) |
           (needs & NEEDS_ALLOCATIONS ? LACKS_ALLOCATIONS : 0) |
           (needs & NEEDS_ENDING ? LACKS_ENDING : 0);
}
