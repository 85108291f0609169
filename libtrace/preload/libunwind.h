/* Keeps libunwind from using the program's file descriptors.
 *
 * libunwind tests whether memory is readable by writing a byte of it into a pipe. That pipe would
 * take two descriptor numbers that the program expects to get. If the program closed and reused
 * those numbers, libunwind would read, write and close the program's files. So libunwind gets a
 * fake pipe that has no descriptor. */
#ifndef WARPTRACE_PRELOAD_LIBUNWIND_H
#define WARPTRACE_PRELOAD_LIBUNWIND_H

#include <link.h>
#include <stdbool.h>

bool libunwind_is(const struct dl_phdr_info *object);

/* Call it before libunwind's first use. */
void libunwind_replace_pipe(const struct dl_phdr_info *object);

#endif
