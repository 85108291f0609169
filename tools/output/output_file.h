/* Writes a file that a command makes from a trace: under another name first, so that a failure
 * leaves what was there, and never over a trace. */
#ifndef WARPTRACE_OUTPUT_OUTPUT_FILE_H
#define WARPTRACE_OUTPUT_OUTPUT_FILE_H

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

/* Before long work: whether `path` can be written and may be replaced. "-" is stdout. A file that
 * holds anything is replaced only if its name has one of the `suffixes`, a list that ends with
 * NULL, and never if it is a database. */
bool draft_check(const char *path, const char *const *suffixes, GError **error);

struct draft {
    FILE *out;
    const char *path;
    char *target, *name; /* NULL for stdout, a pipe or a device, which are written in place */
};

bool draft_open(struct draft *draft, const char *path, GError **error);

/* Closes it, and gives it its name if all was written. */
bool draft_publish(struct draft *draft, GError **error);

void draft_abandon(struct draft *draft);

#endif
