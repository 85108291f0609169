#include "tools/results/findings.h"

#include <string.h>

#define ON_RANKS (NEEDS_MPI | NEEDS_TWO_RANKS)

const struct finding_kind finding_kinds[] = {
    {"uncoalesced-access", "memory", NEEDS_MEMORY_PASS,
     "a warp touches more sectors than it needs"},
    {"bank-conflict", "memory", NEEDS_MEMORY_PASS,
     "a warp's threads meet in a bank of shared memory"},
    {"low-occupancy", "memory", NEEDS_KERNELS, "a kernel has too few threads at once"},
    {"idle-host-work", "gaps", NEEDS_KERNELS, "the GPU waits for host code"},
    {"idle-launch-bound", "gaps", NEEDS_KERNELS, "the GPU is faster than the launches"},
    {"idle-allocation", "gaps", NEEDS_KERNELS, "the GPU waits for allocating and freeing"},
    {"idle-sync", "gaps", NEEDS_KERNELS, "a needless wait lets the GPU run dry"},
    {"idle-mpi-wait", "gaps", NEEDS_KERNELS | NEEDS_MPI, "the GPU waits for MPI"},
    {"transfer-pageable", "transfers", NEEDS_KERNELS, "copies use pageable memory"},
    {"transfer-small", "transfers", NEEDS_KERNELS, "many small copies come in a row"},
    {"transfer-not-overlapped", "transfers", NEEDS_KERNELS, "copies have no kernel beside them"},
    {"transfer-redundant", "transfers", NEEDS_KERNELS, "the same data is copied again"},
    {"transfer-mpi-staging", "transfers", NEEDS_KERNELS | NEEDS_MPI,
     "messages take a detour over the host"},
    {"managed-thrash", "transfers", NEEDS_KERNELS | NEEDS_MIGRATIONS,
     "managed memory moves back and forth"},
    {"mpi-late-sender", "mpi", ON_RANKS, "a receive waits for a busy sender"},
    {"mpi-imbalance", "mpi", ON_RANKS, "some ranks have more work than others"},
    {"gpu-placement", "mpi", NEEDS_KERNELS | ON_RANKS, "ranks share a GPU while another is idle"},
    {"mpi-deadlock", "debugging", NEEDS_MPI, "ranks wait for each other for ever"},
    {"mpi-mismatch", "debugging", NEEDS_MPI, "the ranks' MPI calls do not fit together"},
    {"cuda-error", "debugging", NEEDS_CUDA_CALLS, "a CUDA call or a kernel failed"},
    {"device-leak", "debugging", NEEDS_CUDA_CALLS, "GPU memory is never freed"},
    {"out-of-bounds", "debugging", NEEDS_MEMORY_PASS, "a kernel reaches outside its arrays"},
};

const size_t finding_kind_count = sizeof finding_kinds / sizeof *finding_kinds;

const struct finding_kind *finding_kind_of(const char *id)
{
    for (size_t i = 0; i < finding_kind_count; i++)
        if (strcmp(finding_kinds[i].id, id) == 0)
            return &finding_kinds[i];
    return NULL;
}
