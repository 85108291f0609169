/* Reads the sizes, rates, times and counts that users type after a flag. Errors name the flag. */
#ifndef WARPTRACE_CMD_QUANTITIES_H
#define WARPTRACE_CMD_QUANTITIES_H

#include "tools/analyses/model/model.h"

/* Reads a size such as 512^3 or 100x100x400, or a number of elements. */
bool quantity_size(const char *flag, const char *text, struct size *size, GError **error);

/* These leave their result as it is if `text` is NULL. */
bool quantity_rate(const char *flag, const char *text, double *bytes_per_second, GError **error);
bool quantity_time(const char *flag, const char *text, double *ns, GError **error);
bool quantity_count(const char *flag, const char *text, int64_t most, int64_t *count,
                    GError **error);

/* Reads "0,4-7". Adds struct rank_span to `*ranks`, which is made if it is NULL. */
bool quantity_ranks(const char *flag, const char *text, GArray **ranks, GError **error);

/* Reads "200ms-1.5s", "1-2s", "2s-" or "-500ms". Times without any unit are seconds. */
bool quantity_stretch(const char *flag, const char *text, int64_t *from_ns, int64_t *until_ns,
                      GError **error);

enum quantity {
    QUANTITY_SHARE = 1 << 0, /* "10%", as 0.1 */
    QUANTITY_NS = 1 << 1,
    QUANTITY_BYTES = 1 << 2,
    QUANTITY_FACTOR = 1 << 3, /* "1.5x" */
    QUANTITY_PLAIN = 1 << 4,
    QUANTITY_RATE = 1 << 5 /* in bytes per second */
};

/* Reads a number of 0 or more with a unit of one of these kinds. Returns its kind, or 0. */
enum quantity quantity_of(const char *text, unsigned kinds, double *value);

#endif
