/* Formats quantities with three significant digits. Units are decimal: a kB is 1,000 bytes. */
#ifndef WARPTRACE_BASE_UNITS_H
#define WARPTRACE_BASE_UNITS_H

#include <stdint.h>

/* Returned by value, so `words_ns(t).text` can be an argument of printf. */
struct words {
    char text[48];
};

struct words words_ns(double ns);
struct words words_bytes(double bytes);
struct words words_rate(double bytes_per_second);
struct words words_count(int64_t count);
struct words words_share(double part, double whole);
struct words words_change(double share); /* "+4.2%", "-70%" */

/* "1 copy", "1,200 copies" */
struct words words_of(int64_t count, const char *one, const char *many);

#endif
