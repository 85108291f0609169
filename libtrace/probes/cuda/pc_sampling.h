/* Samples the program counters of running kernels, beside the timeline.
 *
 * pc_sampling.c decides which contexts are sampled and when they are read. pc_sampler.c drives
 * CUPTI for one context. Call the functions of pc_sampling.c only if `pc_sampling_is_on`, and with
 * the thread's CUDA calls hidden. */
#ifndef WARPTRACE_PROBES_CUDA_PC_SAMPLING_H
#define WARPTRACE_PROBES_CUDA_PC_SAMPLING_H

#include "libtrace/probes/cuda/probe.h"

/* pc_sampling.c */

extern bool pc_sampling_is_on;

/* Sets `pc_sampling_is_on` if the user has asked for samples, and CUPTI has the functions. */
void pc_sampling_start(void *cupti_library);
void pc_sampling_context_created(CUcontext context, uint32_t device);

/* Takes the callbacks for the end of a context, and for the loading and unloading of a module. */
void pc_sampling_resource(CUpti_CallbackId id, const CUpti_ResourceData *resource);

/* These are for the flusher thread. The last read ends all sampling. */
void pc_sampling_read(void);
void pc_sampling_read_last(void);

/* pc_sampler.c. One thread may use a sampler at a time. */

struct pc_sampler;

/* Warns and returns false if this CUPTI cannot sample for us. */
bool pc_sampler_load(void *cupti_library);

/* Warns and returns NULL on failure. */
struct pc_sampler *pc_sampler_open(CUcontext context, uint32_t device);

/* Takes the samples that are ready, and records them if `keeps`. Warns and returns false if the
 * sampler has failed. */
bool pc_sampler_read(struct pc_sampler *sampler, bool keeps);

/* Ends the sampling, records the rest if `keeps`, and frees the sampler. */
void pc_sampler_close(struct pc_sampler *sampler, bool keeps);

#endif
