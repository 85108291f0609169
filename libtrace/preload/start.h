/* The start of libwarptrace.so in a program, and of each library beside it. */
#ifndef WARPTRACE_PRELOAD_START_H
#define WARPTRACE_PRELOAD_START_H

#include <link.h>

/* Call it for each object that the loader has relocated. It may be repeated. */
void start_note_object(const struct dl_phdr_info *object);

#endif
