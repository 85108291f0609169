/* Sets the environment variables through which CUDA, NVTX and other APIs load a tool. An API reads
 * its variable when the program first uses it, also if its runtime is linked statically. The table
 * in format/probes.h names the variables. */
#ifndef WARPTRACE_PRELOAD_HOOKS_H
#define WARPTRACE_PRELOAD_HOOKS_H

#include <stdbool.h>

/* Call it once, while the preload starts. `is_late` means that the constructors of the program's
 * libraries may have run already. */
void hooks_install(bool is_late);

/* Takes our probes out of the environment, so that no runtime loads a probe from now on. */
void hooks_remove(void);

#endif
