/* Reads the sizes, rates, times and counts that users type after a flag. Errors name the flag. */
#ifndef WARPTRACE_CMD_QUANTITIES_H
#define WARPTRACE_CMD_QUANTITIES_H

#include "tools/analysis/model/model.h"

/* 512^3, 100x100x400, or a number of elements. */
bool quantity_size(const char *flag, const char *text, struct size *size, GError **error);

/* These leave their result as it is if `text` is NULL. */
bool quantity_rate(const char *flag, const char *text, double *bytes_per_second, GError **error);
bool quantity_time(const char *flag, const char *text, double *ns, GError **error);
bool quantity_count(const char *flag, const char *text, int64_t most, int64_t *count,
                    GError **error);

#endif
