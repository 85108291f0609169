/* Reads single calls and stacks from a batch's tables, for the analyses that look for faults.
 * Those analyses ignore the filter, and read all rows of a process in its last batch. */
#ifndef WARPTRACE_ANALYSES_DEBUG_CALLS_H
#define WARPTRACE_ANALYSES_DEBUG_CALLS_H

#include "libtrace/format/records.h"
#include "tools/analyses/analysis.h"

struct reopened {
    struct batch batch;
    GArray *warnings;
};

/* Opens a process again after all batches, for the evidence of a fault. Declare the result with
 * SCOPED(reopened). If reading fails, the document gets a warning. */
struct reopened process_reopen(const struct process *process, struct document *document);
void reopened_clear(struct reopened *reopened);

/* The text of a string, or "(no name)". It is interned. */
const char *batch_name(const struct batch *batch, int64_t string);

/* Each takes the id of a call. The row of a call that is missing has the id 0. */
struct api_call_row batch_call(const struct batch *batch, int64_t call);
const struct function *batch_call_function(const struct batch *batch, int64_t call);
const struct site *batch_call_site(const struct batch *batch, int64_t call);

/* True if the process has called a function of that API with one of the flags, or any with 0. */
bool batch_uses(const struct batch *batch, enum domain domain, uint64_t flags);

/* True if a call that communicates has returned an error. */
bool batch_has_failed_mpi(const struct batch *batch);

enum caller {
    CALLER_PROGRAM,
    CALLER_UNKNOWN, /* there is no stack, or it runs through a library without source lines */
    CALLER_RUNTIME  /* OpenACC, MPI, cuBLAS, PyTorch and the like */
};

/* Says whether the program itself made the CUDA call with this stack, or a library did. */
enum caller batch_caller(const struct batch *batch, int64_t stack);

struct stack_owners { /* whose code a stack has frames of */
    bool has_user, has_mpi;
};

struct stack_owners batch_stack_owners(const struct batch *batch, int64_t stack);

#endif
