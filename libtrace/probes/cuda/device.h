/* Records a GPU's properties, for the timeline probe and the memory probe alike. */
#ifndef WARPTRACE_PROBES_CUDA_DEVICE_H
#define WARPTRACE_PROBES_CUDA_DEVICE_H

/* Describes the device on the first call for its ordinal. Calls the CUDA driver. */
void device_describe(int ordinal);

#endif
