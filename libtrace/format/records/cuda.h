/* The records of the CUDA timeline. ../records.h has the rules. */
#ifndef WARPTRACE_FORMAT_RECORDS_CUDA_H
#define WARPTRACE_FORMAT_RECORDS_CUDA_H

#include <stdint.h>

#define NO_DEVICE UINT32_MAX

enum gpu_sharing { /* how processes on one GPU get to run */
    SHARING_UNKNOWN,
    SHARING_TIME_SLICES,
    SHARING_MPS
};

struct device_record { /* tail: the name */
    uint8_t uuid[16];
    uint64_t memory_bytes;
    uint64_t memory_bandwidth; /* bytes per second, at the nominal clock */
    uint64_t link_bandwidth;   /* bytes per second each way over PCIe, or 0 if unknown */
    uint64_t clock_hz;
    uint32_t device;
    uint32_t major, minor;
    uint32_t multiprocessors;
    uint32_t threads_per_multiprocessor, blocks_per_multiprocessor;
    uint32_t registers_per_multiprocessor, shared_bytes_per_multiprocessor;
    uint32_t l2_bytes;
    uint32_t copy_engines;
    uint64_t visible_devices; /* how many GPUs this process can see */
    uint64_t sharing;         /* enum gpu_sharing */
};

struct calibration_record { /* tail: lines with a name of ../calibration.h, a space and a number */
    uint64_t device;
};

#define LEGACY_STREAM_HANDLE 1 /* the default stream, which the program did not create */

struct stream_record {
    uint64_t handle;
    uint32_t stream;
    uint32_t non_blocking;
    uint64_t device;        /* or NO_DEVICE */
    uint64_t green_context; /* its handle, or 0 */
};

/* The records between an enter and an exit on one thread describe that call. */
struct cuda_enter_record {
    int64_t time;
    uint64_t name, stack; /* keys */
    uint64_t correlation; /* unique to the call; its kernels and copies repeat it */
};

struct cuda_exit_record {
    int64_t time;
    uint32_t correlation;
    int32_t result;
};

struct cuda_alias_record { /* an inner driver call has a correlation id of its own */
    uint64_t correlation;
};

enum memory_kind {
    MEMORY_UNKNOWN,
    MEMORY_PAGEABLE,
    MEMORY_PINNED,
    MEMORY_DEVICE,
    MEMORY_MANAGED
};

struct cuda_memory_record {
    uint64_t address;
    uint64_t bytes; /* 0 when freeing */
    uint32_t kind;  /* enum memory_kind; unknown when freeing */
    uint32_t is_free;
    uint64_t device; /* that owns the memory; NO_DEVICE for host memory */
};

enum mapping_op {    /* with the members that it sets */
    MAPPING_CREATE,  /* handle, bytes, device */
    MAPPING_RETAIN,  /* handle */
    MAPPING_RELEASE, /* handle */
    MAPPING_MAP,     /* handle, address, bytes */
    MAPPING_UNMAP    /* address, bytes */
};

struct cuda_mapping_record { /* a call of CUDA's virtual memory management has succeeded */
    int64_t time;
    uint64_t handle, address, bytes;
    uint32_t op;     /* enum mapping_op */
    uint32_t device; /* NO_DEVICE for host memory */
};

struct cuda_out_of_memory_record { /* an allocation has failed for lack of memory */
    uint64_t bytes;
};

enum sync_kind {
    SYNC_DEVICE,
    SYNC_STREAM,
    SYNC_EVENT,
    SYNC_EVENT_RECORD,
    SYNC_STREAM_WAIT_EVENT,
    SYNC_CONTEXT_EVENT_RECORD, /* these two act on all streams of a device or a green context */
    SYNC_CONTEXT_WAIT_EVENT
};

#define NO_STREAM UINT32_MAX

struct cuda_sync_record {
    uint64_t event; /* the handle, or 0 */
    uint32_t stream;
    uint32_t kind;          /* enum sync_kind */
    uint64_t device;        /* of a call that acts on a context; otherwise NO_DEVICE */
    uint64_t green_context; /* its handle, if the call names one */
};

struct cuda_launch_record { /* CUPTI writes no record for work that never ends */
    uint64_t name;          /* key, mangled; 0 for a graph */
    uint32_t stream;
    uint32_t correlation; /* the id that the launch's kernels will have */
};

enum graph_op {          /* with the members that it sets */
    GRAPH_BEGIN_CAPTURE, /* stream */
    GRAPH_END_CAPTURE,   /* stream, graph */
    GRAPH_COPY,          /* graph, which now has the nodes of `original`, or none if that is 0 */
    GRAPH_LAUNCH         /* graph */
};

struct cuda_graph_record {    /* a call has succeeded */
    uint64_t graph, original; /* handles, also of executable graphs */
    uint32_t op;              /* enum graph_op */
    uint32_t stream;
};

/* A host function is timed by a *wrapper*, and CUDA passes it `data`. Launches and runs that agree
 * in both come in the same order. */
struct host_launch_record {
    uint64_t data;
    uint32_t wrapper;
    uint32_t device, stream, unused;
};

struct host_function_record { /* written by the thread that ran it */
    int64_t start, end;
    uint64_t data;
    uint64_t stack; /* key: the function */
    uint32_t wrapper;
    uint32_t is_in_graph; /* then it has no launch */
};

struct cuda_addresses_record {
    uint64_t source, destination;
};

struct hash_record {    /* a hash of the data that a copy has moved */
    int64_t start, end; /* the time spent on hashing, which is our overhead on this thread */
    uint64_t correlation;
    uint64_t hash;
};

struct gpu_span {
    int64_t start, end; /* 0 if the GPU never reported them */
    uint32_t device, stream;
    uint64_t correlation;
    uint64_t graph_node; /* or 0 */
};

/* Cancels GPU work whose times were read too early. A later record has the right times. */
struct retraction_record {
    int64_t time_sum; /* the start plus the end of the cancelled record */
    uint64_t correlation;
};

struct launch_shape {
    uint64_t name; /* key, mangled */
    uint32_t grid[3], block[3];
    uint32_t registers;
    uint32_t static_shared_bytes, dynamic_shared_bytes, local_bytes;
};

struct kernel_record {
    struct gpu_span span;
    struct launch_shape shape;
};

enum copy_direction {
    COPY_HTOD,
    COPY_DTOH,
    COPY_DTOD,
    COPY_PTOP,
    COPY_HTOH,
    COPY_DIRECTION_COUNT
};

struct copy_record {
    struct gpu_span span;
    uint64_t bytes;
    uint32_t direction;                     /* enum copy_direction */
    uint16_t source_kind, destination_kind; /* enum memory_kind */
};

struct peer_copy_record {
    struct copy_record copy;
    uint32_t source_device, destination_device;
};

struct memset_record {
    struct gpu_span span;
    uint64_t bytes;
};

enum managed_kind { /* the first three values equal those of enum copy_direction */
    MANAGED_HTOD,
    MANAGED_DTOH,
    MANAGED_DTOD,
    MANAGED_CPU_FAULT,
    MANAGED_GPU_FAULT
};

enum migration_cause {
    CAUSE_UNKNOWN,
    CAUSE_REQUEST, /* cudaMemPrefetchAsync */
    CAUSE_FAULT,
    CAUSE_PREFETCH, /* the driver prefetches around a fault */
    CAUSE_EVICTION,
    CAUSE_ACCESS_COUNTERS
};

struct managed_record {
    int64_t start, end;
    uint64_t address;
    uint64_t amount; /* bytes, or groups of faults */
    uint64_t stack;  /* key: the instruction of a CPU fault */
    uint32_t device;
    uint16_t kind, cause; /* enum managed_kind, enum migration_cause */
};

#endif
