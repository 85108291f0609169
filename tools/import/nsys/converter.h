/* The conversion of one process, and its steps in their order.
 *
 * The calls stay in memory until the last step, since the others add to them. Everything else goes
 * from row to row. Texts are interned, or NULL. */
#ifndef WARPTRACE_IMPORT_NSYS_CONVERTER_H
#define WARPTRACE_IMPORT_NSYS_CONVERTER_H

#include "libtrace/format/records.h"
#include "libtrace/format/spool.h"
#include "tools/base/arrays.h"
#include "tools/import/nsys/survey.h"
#include "tools/import/nsys/tables.h"
#include "tools/import/sources.h"
#include "tools/import/symbols/frames.h"

#define NO_CHAIN (-1)
#define STAND_IN (INT64_C(1) << 61) /* no real address is as high; see stand_ins.c */

struct api_call {
    int64_t start, end;
    const char *name;
    const char *kernel; /* the first that it launched */
    int64_t chain;      /* Nsight's id of its backtrace */
    int64_t bytes;      /* of the one copy that it made between host and GPU, or 0 */
    int64_t source, destination;
    const struct acc_place *directive; /* or NULL */
    uint32_t thread;
    uint32_t stack, acc_event; /* numbers of rows, or 0 */
    int result;
    bool is_upload : 1, launches_graph : 1, is_unfinished : 1;
    bool maps_data : 1; /* for an OpenACC construct or data region */
};

/* Where an OpenACC directive stands, or else what it did. */
struct acc_place {
    const char *function, *file;
    int line;
    const char *description;
};

struct nvtx_range {
    int64_t start, end;
    const char *name; /* its numbers blanked, so that "step 1" and "step 2" are one place */
    uint32_t thread;
};

struct mpi_end { /* of a message */
    int64_t comm, tag, bytes, buffer;
    uint32_t post, done; /* numbers of calls; `done` may be 0 */
    int peer;            /* negative, like `comm` and `tag`, if it is unknown */
    bool is_send;
};

struct converter {
    struct db *in, *out;
    const struct export *export;
    const struct subject *subject;
    int64_t base;             /* of the ids */
    GHashTable *counts;       /* of rows, by table */
    GHashTable *texts;        /* by Nsight's id */
    GHashTable *strings;      /* our ids, by text */
    GArray *cuda, *mpi;       /* struct api_call, by start; a row's number is its index + 1 */
    GHashTable *correlations; /* numbers of CUDA calls */
    GArray *ranges;           /* that were pushed, by start */
    GArray *messages;
    GPtrArray *directives;
    unsigned lacks; /* enum lack */
    int64_t dropped;
    bool is_partial;
};

/* A query on the export, with the process as ?1. */
#define ROWS(converter, sql) DB_QUERY((converter)->in, sql, INT((converter)->subject->key))

/* Of a row of `nvtx`. Older versions record some or all MPI calls as ranges of a domain "MPI". */
#define NVTX_NAME "coalesce(text, (SELECT value FROM strings WHERE id = textId))"
#define NVTX_IS_MPI                                                                           \
    "(eventType IS 59 AND coalesce(domainId, 0) IN (SELECT coalesce(domainId, -1) FROM nvtx " \
    "WHERE process = ?1 AND eventType = 75 AND " NVTX_NAME " = 'MPI'))"

/* The id of a row that has this number, or NULL for 0. */
#define ROW(converter, number) INT_IF(number, (converter)->base + (number))

/* convert.c */

/* Adds a scratch database for each export, or a warning if the export has no events. The exports of
 * one job become one run. */
bool convert_exports(struct import_context *context, const GPtrArray *paths, GError **error);

/* The id for a table's next row. The name must be a literal or interned. */
int64_t convert_id(struct converter *converter, const char *table);
int64_t convert_string(struct converter *converter, const char *text); /* 0 for NULL */

/* The text whose id in StringIds stands in the column. */
const char *convert_text(struct converter *converter, sqlite3_stmt *row, int column);

/* The time in the column. 0 if there is none or it is impossible. */
int64_t convert_time(const struct converter *converter, sqlite3_stmt *row, int column);

/* The calls of both APIs (struct api_call), by start. The caller frees the array. */
GPtrArray *convert_all_calls(const struct converter *converter);

/* process.c: adds a note, which reports show as a warning */
void convert_note(struct converter *converter, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The steps, each in the file of its name */

void nvtx_convert(struct converter *converter);
void cuda_calls_read(struct converter *converter);
void gpu_convert(struct converter *converter);
void openacc_convert(struct converter *converter);
void mpi_read(struct converter *converter);
void places_convert(struct converter *converter);
void stand_ins_assign(struct converter *converter);
void cuda_calls_write(struct converter *converter);
void mpi_write(struct converter *converter);
void samples_convert(struct converter *converter);
void process_write(struct converter *converter);

/* cuda_calls.c: the number of the outermost call that the correlation id in the column is part of
 */
uint32_t cuda_calls_number(const struct converter *converter, sqlite3_stmt *row, int column);

/* chains.c */

/* Reads backtraces from a table, and gives equal ones the same array of frames, which it owns. */
struct chains *chains_new(struct converter *converter, const char *table);
GArray *chains_read(struct chains *chains, int64_t id);
void chains_free(struct chains *chains);

/* Writes a stack, and returns its number. `description` goes with the blamed frame. */
uint32_t chains_write(struct converter *converter, const GArray *frames, int blamed,
                      const char *library, const char *description);

/* The same for frames as chains_read gives them. */
uint32_t chains_write_plain(struct converter *converter, GArray *frames);

/* A function's name as Nsight gives it, without its signature. */
const char *chains_function(const char *symbol);

#endif
