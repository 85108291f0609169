/* Encodes characters as UTF-8. libc's functions would follow the program's locale, which is often
 * ASCII, and they are not safe in a signal handler. */
#ifndef WARPTRACE_FORMAT_UTF8_H
#define WARPTRACE_FORMAT_UTF8_H

#include <stddef.h>
#include <stdint.h>

#define UTF8_BYTES_MAX 4

/* Returns the number of bytes that it has written. */
static inline size_t utf8_encode(uint32_t code, char out[UTF8_BYTES_MAX])
{
    static const unsigned char lead[] = {0x00, 0xc0, 0xe0, 0xf0};
    code = code <= 0x10ffff ? code : 0xfffd;
    const size_t following = (size_t)(code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    out[0] = (char)(lead[following] | code >> 6 * following);
    for (size_t i = 1; i <= following; i++)
        out[i] = (char)(0x80 | (code >> 6 * (following - i) & 0x3f));
    return following + 1;
}

#endif
