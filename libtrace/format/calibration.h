/* The costs and rates that are measured on the recording host. The calibration program, the
 * recorder and the tools share this table. */
#ifndef WARPTRACE_FORMAT_CALIBRATION_H
#define WARPTRACE_FORMAT_CALIBRATION_H

/* VALUE(name, default, least, most). Traces store the name, so it must not change. A default stands
 * in where nothing was measured. A value outside its limits is damage, and is not used. */
#define CALIBRATION_VALUES(VALUE)                                                             \
    /* Nanoseconds that recording adds to: */                                                 \
    VALUE(launch_overhead_ns, 1400, 0, 6e4) /* a launch, or a copy that does not block */     \
    VALUE(blocking_copy_overhead_ns, 2400, 0, 6e4)                                            \
    VALUE(sync_overhead_ns, 1000, 0, 6e4)                                                     \
    VALUE(call_overhead_ns, 400, 0, 6e4) /* any other CUDA call */                            \
    VALUE(mpi_overhead_ns, 60, 0, 6e4)                                                        \
    VALUE(work_overhead_ns, 800, 0, 6e4) /* the start of GPU work outside a CUDA graph */     \
    /* The share of a recorded wait for managed memory that recording has caused: */          \
    VALUE(paging_overhead_share, 0.38, 0, 0.9)                                                \
    /* Bytes per second of large copies. The host's pages have been touched before. */        \
    VALUE(pinned_upload_rate, 25e9, 1e7, 1e13)                                                \
    VALUE(pinned_download_rate, 25e9, 1e7, 1e13)                                              \
    VALUE(pageable_upload_rate, 10e9, 1e7, 1e13)                                              \
    VALUE(pageable_download_rate, 10e9, 1e7, 1e13)                                            \
    VALUE(prefetch_rate, 20e9, 1e7, 1e13) /* of managed memory, to the GPU */                 \
    /* Nanoseconds for each byte: */                                                          \
    VALUE(register_ns_per_byte, 0.1, 0, 100)    /* cudaHostRegister and cudaHostUnregister */ \
    VALUE(host_alloc_ns_per_byte, 0.5, 0, 100)  /* cudaMallocHost and cudaFreeHost */         \
    VALUE(first_touch_ns_per_byte, 0.4, 0, 100) /* the page faults of fresh host memory */    \
    /* Nanoseconds for each empty kernel, without recording: */                               \
    VALUE(launch_ns, 2500, 1, 1e6)     /* of the launch call */                               \
    VALUE(graph_node_ns, 1000, 1, 1e6) /* from start to start, in a CUDA graph */

#endif
