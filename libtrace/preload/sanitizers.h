/* Hides the recorder from ThreadSanitizer and MemorySanitizer.
 *
 * These sanitizers check the arguments of libc's functions, but cannot see our own stores and
 * atomics. They would report errors that do not exist. So our calls are bound directly to libc. */
#ifndef WARPTRACE_PRELOAD_SANITIZERS_H
#define WARPTRACE_PRELOAD_SANITIZERS_H

#include <link.h>

/* Does nothing unless the object is part of the recorder, and the process has one of those
 * sanitizers. */
void sanitizers_bypass(const struct dl_phdr_info *object);

#endif
