/* The numbers of system calls that old headers lack. They are the same on all processors. */
#ifndef WARPTRACE_CORE_BASE_SYSTEM_CALLS_H
#define WARPTRACE_CORE_BASE_SYSTEM_CALLS_H

#include <sys/syscall.h>

#ifndef SYS_clone3
#define SYS_clone3 435
#endif
#ifndef SYS_close_range
#define SYS_close_range 436
#endif
#ifndef SYS_landlock_restrict_self
#define SYS_landlock_restrict_self 446
#endif

#endif
