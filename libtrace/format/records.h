/* The records that probes write and the importer reads.
 *
 * A record is a head, a body (one of the structs in records/) and an optional tail, padded to 8
 * bytes. Times are nanoseconds of CLOCK_MONOTONIC. A `key` is the hash of a name or a call stack,
 * which another record defines; 0 means none. Records of one thread arrive in order, but those of
 * different threads do not, so a definition may follow its first use.
 *
 * Spools outlive releases: append types, enumerators and body fields, and never renumber them. */
#ifndef WARPTRACE_FORMAT_RECORDS_H
#define WARPTRACE_FORMAT_RECORDS_H

#include <stdint.h>

#include "libtrace/format/records/cuda.h"
#include "libtrace/format/records/memory.h"
#include "libtrace/format/records/mpi.h"
#include "libtrace/format/records/nvtx.h"
#include "libtrace/format/records/openacc.h"
#include "libtrace/format/records/process.h"

#define RECORD_MAX_TAIL 32000 /* longer names are cut */

struct record_head {
    uint16_t type;
    uint16_t body_size;
    uint32_t tail_size;
};

static inline uint64_t record_size(uint64_t body_size, uint64_t tail_size)
{
    return (sizeof(struct record_head) + body_size + tail_size + 7) & ~(uint64_t)7;
}

enum record_type {
    RECORD_NAME = 1,
    RECORD_MODULE,
    RECORD_STACK,
    RECORD_COMMAND,
    RECORD_NOTE,
    RECORD_DEVICE,
    RECORD_STREAM,
    RECORD_CUDA_ENTER,
    RECORD_CUDA_EXIT,
    RECORD_CUDA_ALIAS,
    RECORD_CUDA_MEMORY,
    RECORD_CUDA_SYNC,
    RECORD_CUDA_ADDRESSES,
    RECORD_KERNEL,
    RECORD_COPY,
    RECORD_MEMSET,
    RECORD_ACC_BEGIN,
    RECORD_ACC_END,
    RECORD_NVTX,
    RECORD_RESOURCE_NAME,
    RECORD_MPI_WORLD,
    RECORD_MPI_COMM,
    RECORD_MPI_ENTER,
    RECORD_MPI_EXIT,
    RECORD_MPI_POLLS,
    RECORD_MPI_AGAIN,
    RECORD_MPI_REQUEST,
    RECORD_MPI_DONE,
    RECORD_CUBIN,
    RECORD_SAMPLE,
    RECORD_ACCESS,
    RECORD_WINDOW,
    RECORD_MANAGED,
    RECORD_RETRACTION,
    RECORD_MPI_PERSISTENT,
    RECORD_MPI_POLLS_SO_FAR,
    RECORD_HOST_SAMPLE,
    RECORD_CORES,
    RECORD_HASH,
    RECORD_ENDING,
    RECORD_SIGHTING,
    RECORD_MPI_AWAITS,
    RECORD_CUDA_LAUNCH,
    RECORD_CUDA_REFUSAL,
    RECORD_STRAY,
    RECORD_MPI_CALLBACK,
    RECORD_LAUNCHER,
    RECORD_TYPE_COUNT
};

/* What a size cap does with a record. */
enum record_life {
    LIFE_DETAIL,     /* goes with the event that it is part of */
    LIFE_EVENT,      /* goes when it is old; its body starts with its time */
    LIFE_DEFINITION, /* stays while there is room, and can be repeated */
    LIFE_STATE       /* stays */
};

static inline enum record_life record_life(enum record_type type)
{
    switch (type) {
    case RECORD_CUDA_ENTER:
    case RECORD_KERNEL:
    case RECORD_COPY:
    case RECORD_MEMSET:
    case RECORD_MANAGED:
    case RECORD_ACC_BEGIN:
    case RECORD_NVTX:
    case RECORD_MPI_ENTER:
    case RECORD_MPI_AGAIN:
    case RECORD_MPI_POLLS:
    case RECORD_HOST_SAMPLE:
    case RECORD_HASH:
        return LIFE_EVENT;
    case RECORD_NAME:
    case RECORD_MODULE:
    case RECORD_STACK:
        return LIFE_DEFINITION;
    case RECORD_COMMAND:
    case RECORD_CORES:
    case RECORD_LAUNCHER:
    case RECORD_NOTE:
    case RECORD_DEVICE:
    case RECORD_STREAM:
    case RECORD_RESOURCE_NAME:
    case RECORD_MPI_WORLD:
    case RECORD_MPI_COMM:
    case RECORD_MPI_PERSISTENT:
        return LIFE_STATE;
    default:
        return LIFE_DETAIL;
    }
}

#endif
