#include "fdtd-app/base/stage.h"

#define RESIDENT .resident = true
#define COALESCED RESIDENT, .coalesced = true
#define PACKED COALESCED, .packed = true
#define QUEUED PACKED, .queued = true
#define OVERLAP QUEUED, .overlap = true

const struct stage stages[] = {
    {"naive", "a first port, with every problem in it", .resident = false},
    {"resident", "the fields stay on the GPU", RESIDENT},
    {"coalesced", "neighbouring threads take neighbouring cells", COALESCED},
    {"packed", "a halo is one copy, through pinned memory", PACKED},
    {"queued", "the host waits only when it needs data", QUEUED},
    {"overlap", "halos travel while the interior computes", OVERLAP},
    {"tuned", "the boundary's memory is coalesced too; wide, fused kernels", OVERLAP, .tuned = true,
     .fused = true},
    {"tiled", "a side step: overlap, with tiles in shared memory", OVERLAP, .tiled = true},
    {"unfused", "a side step: tuned, with one pass for H and one for E", OVERLAP, .tuned = true},
    {0},
};
