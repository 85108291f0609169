/* NVTX ranges, which vanish in a build without NVTX. */
#ifndef FDTD_BASE_RANGES_H
#define FDTD_BASE_RANGES_H

#include "config.h"

#if HAVE_NVTX
#include <nvtx3/nvToolsExt.h>
#define RANGE_PUSH(name) nvtxRangePushA(name)
#define RANGE_POP() nvtxRangePop()
#else
#define RANGE_PUSH(name) (void)(name)
#define RANGE_POP() (void)0
#endif

#endif
