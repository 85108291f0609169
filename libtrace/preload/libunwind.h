/* Keeps libunwind off the program's descriptors.
 *
 * It learns whether memory can be read by writing a byte of it into a pipe. That pipe would take
 * two numbers that the program expects. And if the program closed and reused them, libunwind would
 * read, write and close the program's files. So it gets a pretended pipe. */
#ifndef WARPTRACE_PRELOAD_LIBUNWIND_H
#define WARPTRACE_PRELOAD_LIBUNWIND_H

#include <link.h>
#include <stdbool.h>

bool libunwind_is(const struct dl_phdr_info *object);

/* Call it before libunwind's first use. */
void libunwind_replace_pipe(const struct dl_phdr_info *object);

#endif
