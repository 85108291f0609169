/* The records that probes write and the importer reads.
 *
 * A record is a head, a body (one of the structs in records/) and an optional tail, padded to 8
 * bytes. Times are nanoseconds of CLOCK_MONOTONIC. A *key* is the hash of a name or of a call
 * stack, which another record defines; the key 0 means none. The records of one thread arrive in
 * order. The records of different threads do not, so a definition may arrive after its first use.
 *
 * Every later release must read today's spools. So append types, enumerators and body fields, and
 * never renumber them. */
#ifndef WARPTRACE_FORMAT_RECORDS_H
#define WARPTRACE_FORMAT_RECORDS_H

#include <stdbool.h>
#include <stdint.h>

#include "libtrace/format/records/cuda.h"
#include "libtrace/format/records/kernels.h"
#include "libtrace/format/records/labels.h"
#include "libtrace/format/records/memory.h"
#include "libtrace/format/records/mpi.h"
#include "libtrace/format/records/nccl.h"
#include "libtrace/format/records/nvtx.h"
#include "libtrace/format/records/openacc.h"
#include "libtrace/format/records/process.h"
#include "libtrace/format/records/steps.h"

#define RECORD_MAX_TAIL 32000 /* longer names are cut */

struct record_head {
    uint8_t type;
    uint8_t sample; /* under --always-on: 0 between samples, and else differs from the last one's */
    uint16_t body_size;
    uint32_t tail_size;
};

static inline uint64_t record_size(uint64_t body_size, uint64_t tail_size)
{
    return (sizeof(struct record_head) + body_size + tail_size + 7) & ~(uint64_t)7;
}

/* What happens to a record when a size cap deletes the oldest piece of the log. */
enum record_life {
    LIFE_DETAIL,     /* is deleted with the event that it describes */
    LIFE_EVENT,      /* is deleted and counted; its body starts with its time */
    LIFE_DEFINITION, /* is kept while there is room, and can be written again */
    LIFE_STATE       /* is kept */
};

/* ROW(enumerator, number, body, life). Spools store the number, so a new row gets the next one. */
#define RECORD_TYPES(ROW)                                                             \
    ROW(RECORD_NAME, 1, struct name_record, LIFE_DEFINITION)                          \
    ROW(RECORD_MODULE, 2, struct module_record, LIFE_DEFINITION)                      \
    ROW(RECORD_STACK, 3, struct stack_record, LIFE_DEFINITION)                        \
    ROW(RECORD_COMMAND, 4, struct command_record, LIFE_STATE)                         \
    ROW(RECORD_NOTE, 5, struct note_record, LIFE_STATE)                               \
    ROW(RECORD_DEVICE, 6, struct device_record, LIFE_STATE)                           \
    ROW(RECORD_STREAM, 7, struct stream_record, LIFE_STATE)                           \
    ROW(RECORD_CUDA_ENTER, 8, struct cuda_enter_record, LIFE_EVENT)                   \
    ROW(RECORD_CUDA_EXIT, 9, struct cuda_exit_record, LIFE_DETAIL)                    \
    ROW(RECORD_CUDA_ALIAS, 10, struct cuda_alias_record, LIFE_DETAIL)                 \
    ROW(RECORD_CUDA_MEMORY, 11, struct cuda_memory_record, LIFE_DETAIL)               \
    ROW(RECORD_CUDA_SYNC, 12, struct cuda_sync_record, LIFE_DETAIL)                   \
    ROW(RECORD_CUDA_ADDRESSES, 13, struct cuda_addresses_record, LIFE_DETAIL)         \
    ROW(RECORD_KERNEL, 14, struct kernel_record, LIFE_EVENT)                          \
    ROW(RECORD_COPY, 15, struct copy_record, LIFE_EVENT)                              \
    ROW(RECORD_MEMSET, 16, struct memset_record, LIFE_EVENT)                          \
    ROW(RECORD_ACC_BEGIN, 17, struct acc_begin_record, LIFE_EVENT)                    \
    ROW(RECORD_ACC_END, 18, struct acc_end_record, LIFE_DETAIL)                       \
    ROW(RECORD_NVTX, 19, struct nvtx_record, LIFE_EVENT)                              \
    ROW(RECORD_RESOURCE_NAME, 20, struct resource_name_record, LIFE_STATE)            \
    ROW(RECORD_MPI_WORLD, 21, struct mpi_world_record, LIFE_STATE)                    \
    ROW(RECORD_MPI_COMM, 22, struct mpi_comm_record, LIFE_STATE)                      \
    ROW(RECORD_MPI_ENTER, 23, struct mpi_enter_record, LIFE_EVENT)                    \
    ROW(RECORD_MPI_EXIT, 24, struct mpi_exit_record, LIFE_DETAIL)                     \
    ROW(RECORD_MPI_POLLS, 25, struct mpi_polls_record, LIFE_EVENT)                    \
    ROW(RECORD_MPI_REPEAT, 26, struct mpi_repeat_record, LIFE_EVENT)                  \
    ROW(RECORD_MPI_REQUEST, 27, struct mpi_request_record, LIFE_DETAIL)               \
    ROW(RECORD_MPI_DONE, 28, struct mpi_done_record, LIFE_DETAIL)                     \
    ROW(RECORD_CUBIN, 29, struct cubin_record, LIFE_DEFINITION)                       \
    ROW(RECORD_SAMPLE, 30, struct sample_record, LIFE_DETAIL)                         \
    ROW(RECORD_ACCESS, 31, struct access_record, LIFE_DETAIL)                         \
    ROW(RECORD_WINDOW, 32, struct window_record, LIFE_DETAIL)                         \
    ROW(RECORD_MANAGED, 33, struct managed_record, LIFE_EVENT)                        \
    ROW(RECORD_RETRACTION, 34, struct retraction_record, LIFE_DETAIL)                 \
    ROW(RECORD_MPI_PERSISTENT, 35, struct mpi_persistent_record, LIFE_STATE)          \
    ROW(RECORD_MPI_POLLS_SO_FAR, 36, struct mpi_polls_record, LIFE_DETAIL)            \
    ROW(RECORD_HOST_SAMPLE, 37, struct host_sample_record, LIFE_EVENT)                \
    ROW(RECORD_CORES, 38, struct cores_record, LIFE_STATE)                            \
    ROW(RECORD_HASH, 39, struct hash_record, LIFE_EVENT)                              \
    ROW(RECORD_ENDING, 40, struct ending_record, LIFE_DETAIL)                         \
    ROW(RECORD_LATEST_SAMPLE, 41, struct latest_sample_record, LIFE_DETAIL)           \
    ROW(RECORD_MPI_AWAITS, 42, void, LIFE_DETAIL)                                     \
    ROW(RECORD_CUDA_LAUNCH, 43, struct cuda_launch_record, LIFE_DETAIL)               \
    ROW(RECORD_CUDA_OUT_OF_MEMORY, 44, struct cuda_out_of_memory_record, LIFE_DETAIL) \
    ROW(RECORD_OUT_OF_BOUNDS, 45, struct out_of_bounds_record, LIFE_DETAIL)           \
    ROW(RECORD_MPI_CALLBACK, 46, struct mpi_callback_record, LIFE_DETAIL)             \
    ROW(RECORD_LAUNCHER, 47, struct launcher_record, LIFE_STATE)                      \
    ROW(RECORD_THREAD_STATES, 48, struct thread_states_record, LIFE_DETAIL)           \
    ROW(RECORD_MPI_ERROR, 49, struct mpi_error_record, LIFE_DETAIL)                   \
    ROW(RECORD_PEER_COPY, 50, struct peer_copy_record, LIFE_EVENT)                    \
    ROW(RECORD_HOST_LAUNCH, 51, struct host_launch_record, LIFE_DETAIL)               \
    ROW(RECORD_HOST_FUNCTION, 52, struct host_function_record, LIFE_EVENT)            \
    ROW(RECORD_CALIBRATION, 53, struct calibration_record, LIFE_STATE)                \
    ROW(RECORD_PYTHON_FRAME, 54, struct python_frame_record, LIFE_DEFINITION)         \
    ROW(RECORD_CODE, 55, struct code_record, LIFE_DEFINITION)                         \
    ROW(RECORD_PC_SAMPLES, 56, struct pc_samples_record, LIFE_EVENT)                  \
    ROW(RECORD_WORK_LABEL, 57, struct work_label_record, LIFE_DETAIL)                 \
    ROW(RECORD_ARRAY_LABEL, 58, struct array_label_record, LIFE_DETAIL)               \
    ROW(RECORD_HOST_WAIT, 59, struct host_wait_record, LIFE_EVENT)                    \
    ROW(RECORD_OPEN_WAIT, 60, struct host_wait_record, LIFE_DETAIL)                   \
    ROW(RECORD_NCCL_MEMBER, 61, struct nccl_member_record, LIFE_STATE)                \
    ROW(RECORD_NCCL_POST, 62, struct nccl_post_record, LIFE_EVENT)                    \
    ROW(RECORD_NCCL_TASK, 63, struct nccl_task_record, LIFE_DETAIL)                   \
    ROW(RECORD_NCCL_GROUP_END, 64, struct nccl_group_end_record, LIFE_EVENT)          \
    ROW(RECORD_NCCL_RETURN, 65, struct nccl_return_record, LIFE_DETAIL)               \
    ROW(RECORD_ALWAYS_ON, 66, void, LIFE_STATE)                                       \
    ROW(RECORD_STEP, 67, struct step_record, LIFE_STATE)                              \
    ROW(RECORD_SAMPLED_STEP, 68, struct step_record, LIFE_EVENT)                      \
    ROW(RECORD_CUDA_MAPPING, 69, struct cuda_mapping_record, LIFE_DETAIL)             \
    ROW(RECORD_CUDA_GRAPH, 70, struct cuda_graph_record, LIFE_DETAIL)

enum record_type {
#define RECORD_ENUMERATOR(type, number, body, life) type = (number),
    RECORD_TYPES(RECORD_ENUMERATOR)
#undef RECORD_ENUMERATOR
    RECORD_TYPE_COUNT
};

/* RECORD_BODY(RECORD_KERNEL) is struct kernel_record, and so on. */
#define RECORD_BODY(type) type##_body
#define RECORD_TYPEDEF(type, number, body, life) typedef body RECORD_BODY(type);
RECORD_TYPES(RECORD_TYPEDEF)
#undef RECORD_TYPEDEF

#ifndef __cplusplus
/* An unknown type counts as a detail. */
static inline enum record_life record_life(enum record_type type)
{
#define RECORD_LIFE(type, number, body, life) [type] = (life),
    static const enum record_life record_lives[RECORD_TYPE_COUNT] = {RECORD_TYPES(RECORD_LIFE)};
#undef RECORD_LIFE
    return (unsigned)type < RECORD_TYPE_COUNT ? record_lives[type] : LIFE_DETAIL;
}

static inline bool record_is_gpu_work(enum record_type type)
{
    return type == RECORD_KERNEL || type == RECORD_COPY || type == RECORD_PEER_COPY ||
           type == RECORD_MEMSET;
}
#endif

#endif
