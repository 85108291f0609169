/* What a launcher such as mpirun has told this process, and whether MPI can be started under it. */
#ifndef WARPTRACE_ENGINE_DISTRIBUTED_LAUNCHER_H
#define WARPTRACE_ENGINE_DISTRIBUTED_LAUNCHER_H

#include "tools/engine/distributed/transport.h"

struct launch {
    int rank;          /* 0 without a launcher */
    bool is_in_script; /* so the other ranks may be doing anything */
    const struct transport
        *transport; /* NULL unless all ranks run this, and it suits the launcher */
};

struct launch launcher_inspect(void);

#endif
