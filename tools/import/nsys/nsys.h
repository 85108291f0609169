/* Reads what Nsight Systems has recorded, by converting its SQLite exports to our schema. */
#ifndef WARPTRACE_IMPORT_NSYS_NSYS_H
#define WARPTRACE_IMPORT_NSYS_NSYS_H

#include <glib.h>
#include <stdbool.h>

enum nsys_file {
    NSYS_NOTHING,
    NSYS_EXPORT,
    NSYS_DAMAGED, /* an SQLite file that cannot be read, and so may have been an export */
    NSYS_REPORT,  /* .nsys-rep or .qdrep, which only nsys can read */
    NSYS_STREAM   /* .qdstrm, which is not even a report yet */
};

/* Judges a file by what it holds. Sets `error` for a damaged one and for a stream. */
enum nsys_file nsys_identify(const char *path, GError **error);

/* The shell command that exports these reports, each to a file beside it. To be freed. */
char *nsys_export_command(const GPtrArray *reports);

/* Where that command puts a report's export. To be freed. */
char *nsys_export_path(const char *report);

/* Writes a database for each export into `folder`, and adds their paths to `databases`. The exports
 * of one job become one run. One without events adds a warning instead. Both arrays own their
 * texts. */
bool nsys_convert(const GPtrArray *exports, const char *folder, GPtrArray *databases,
                  GPtrArray *warnings, GError **error);

#endif
