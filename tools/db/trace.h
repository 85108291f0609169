/* A trace as the commands see it: runs, each made of processes, each stored in some file. */
#ifndef WARPTRACE_DB_TRACE_H
#define WARPTRACE_DB_TRACE_H

#include "libtrace/format/spool.h"
#include "tools/db/db.h"

#define TRACE_MAX_DEPTH 32 /* of directories */

/* All texts are interned. */
struct process {
    const char *file; /* the database */
    int64_t base;     /* of its ids in that file */
    int64_t process_id, pid;
    int rank, world_size; /* -1 and 0 outside MPI */
    const char *host, *boot_id, *command, *build_id;
    int64_t arguments_hash;
    int64_t start, end, realtime_offset;
    bool exited;
    bool may_be_live; /* read from a spool that is perhaps still growing */
    int64_t dropped;
};

/* In nanoseconds since 1970. */
static inline int64_t process_start_date(const struct process *process)
{
    return process->start + process->realtime_offset;
}

static inline int64_t process_end_date(const struct process *process)
{
    return process->end + process->realtime_offset;
}

struct run {
    const char *name;
    enum pass pass;
    int number;         /* from 1, in order of start */
    GArray *processes;  /* struct process, by rank */
    int64_t start, end; /* nanoseconds since 1970 */
};

struct trace {
    const char *path;
    GPtrArray *runs;     /* struct run, by number */
    GPtrArray *warnings; /* texts, about files that were passed over */
    char *scratch;       /* a directory for spools that cannot be imported in place, or NULL */
};

/* Finds the databases under a directory, or takes one file, and imports leftover spools. A trace
 * with no process is an error. */
struct trace *trace_open(const char *path, GError **error);
void trace_close(struct trace *trace);

#endif
