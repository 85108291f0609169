/* Starts libwarptrace.so in a program, and prepares each library that the program loads. */
#ifndef WARPTRACE_PRELOAD_START_H
#define WARPTRACE_PRELOAD_START_H

#include <link.h>

/* Call it for each object that the loader has relocated. A second call for the same object does no
 * harm. */
void start_note_object(const struct dl_phdr_info *object);

#endif
