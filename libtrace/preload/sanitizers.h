/* Hides the recorder from ThreadSanitizer and MemorySanitizer.
 *
 * They check the arguments of libc's functions, but cannot see our own stores and atomics, so they
 * would report faults that are none. Our calls therefore go past them, straight to libc. */
#ifndef WARPTRACE_PRELOAD_SANITIZERS_H
#define WARPTRACE_PRELOAD_SANITIZERS_H

#include <link.h>

/* Does nothing unless the object is part of the recorder, and one of those sanitizers is there. */
void sanitizers_bypass(const struct dl_phdr_info *object);

#endif
