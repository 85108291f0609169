/* Reads the rows of one process for the analyses that look for faults. No filter applies to them.
 * A reader belongs to one thread. Declare it with g_auto(ProcessReader). */
#ifndef WARPTRACE_ANALYSES_DEBUG_PROCESS_READER_H
#define WARPTRACE_ANALYSES_DEBUG_PROCESS_READER_H

#include "libtrace/format/records.h"
#include "tools/analyses/analysis.h"
#include "tools/base/arrays.h"
#include "tools/trace/lookup.h"

typedef struct process_reader {
    const struct process *process;
    struct db *db;
    int64_t base; /* of the process's ids */
    struct lookup *lookup;
    GArray *warnings; /* NULL if the database belongs to the engine */
} ProcessReader;

/* The reader sees all events of the process, so an analysis reads only in the last batch. */
struct process_reader reader_of_batch(const struct batch *batch);

/* Opens a process again after all batches, for the evidence of a fault that involves several
 * processes. If reading fails, the document gets a warning. */
struct process_reader reader_reopen(const struct process *process, struct document *document);

void reader_clear(struct process_reader *reader);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ProcessReader, reader_clear)

/* The text of a string, or "(no name)". It is interned. */
const char *reader_name(struct process_reader *reader, int64_t string);

/* Each takes the id of a call. The row of a call that is missing has the id 0. */
struct api_call_row reader_call(struct process_reader *reader, int64_t call);
const struct function *reader_call_function(struct process_reader *reader, int64_t call);
const struct site *reader_call_site(struct process_reader *reader, int64_t call);

/* True if the process has called a function of that API with one of the flags, or any with 0. */
bool reader_uses(struct process_reader *reader, enum domain domain, uint64_t flags);

enum caller {
    CALLER_PROGRAM,
    CALLER_UNKNOWN, /* there is no stack, or it runs through a library without source lines */
    CALLER_RUNTIME  /* OpenACC, MPI, cuBLAS, PyTorch and the like */
};

/* Says whether the program itself made the CUDA call with this stack, or a library did. */
enum caller reader_caller(struct process_reader *reader, int64_t stack);

/* True if the stack has frames of the MPI library and none of the user's code. */
bool reader_is_mpi_stack(struct process_reader *reader, int64_t stack);

#endif
