/* Masks the passwords, tokens and keys on a command line. Uses libc alone and allocates nothing. */
#ifndef WARPTRACE_FORMAT_SECRETS_H
#define WARPTRACE_FORMAT_SECRETS_H

#include <stddef.h>

#define SECRET_MASK "***"

/* `words` holds `length` bytes of arguments, each ended by a NUL, and one more NUL follows. Copies
 * as much as fits into `masked`, and returns how many bytes that is. */
size_t secrets_mask(const char *words, size_t length, char *masked, size_t room);

#endif
