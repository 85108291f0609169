/* Records the properties of a GPU. Both the CUDA probe and the memory probe use this. */
#ifndef WARPTRACE_PROBES_CUDA_DEVICE_H
#define WARPTRACE_PROBES_CUDA_DEVICE_H

/* Writes the device's record on the first call for its ordinal. Calls the CUDA driver. */
void device_describe(int ordinal);

#endif
