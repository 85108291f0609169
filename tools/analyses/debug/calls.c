#include "tools/analyses/debug/calls.h"

#include "tools/base/texts.h"
#include "tools/import/symbols/frames.h"

struct reopened process_reopen(const struct process *process, struct document *document)
{
    struct db *db = db_open(process->file);
    return (struct reopened){{.process = process, .db = db, .lookup = lookup_new(db, process)},
                             document->warnings};
}

void reopened_clear(struct reopened *reopened)
{
    g_autoptr(GError) error = NULL;
    lookup_free(reopened->batch.lookup);
    if (!db_close(reopened->batch.db, &error))
        warnings_add(reopened->warnings, WARNING_FAULTS_UNCHECKED,
                     "faults may have been missed: %s", error->message);
}

const char *batch_name(const struct batch *batch, int64_t string)
{
    const char *text = lookup_string(batch->lookup, string);
    return text ? text : intern("(no name)");
}

struct api_call_row batch_call(const struct batch *batch, int64_t call)
{
    struct api_call_row row;
    DB_GET(batch->db, api_call, call, &row);
    return row;
}

const struct function *batch_call_function(const struct batch *batch, int64_t call)
{
    return lookup_function(batch->lookup, batch_call(batch, call).function);
}

const struct site *batch_call_site(const struct batch *batch, int64_t call)
{
    struct api_call_row row = batch_call(batch, call);
    return lookup_site(batch->lookup, row.stack);
}

bool batch_uses(const struct batch *batch, enum domain domain, uint64_t flags)
{
    DB_EACH (batch->db, function, row, batch->process->base)
        if (row.domain == domain && (!flags || function_is(function_of(domain, row.name), flags)))
            return true;
    return false;
}

bool batch_has_failed_mpi(const struct batch *batch)
{
    DB_EACH (batch->db, api_call, call, batch->process->base, .where = DB_COLUMN(api_call, result),
             .differs = true)
        if (lookup_function(batch->lookup, call.function)->role == FUNCTION_COMMUNICATION)
            return true;
    return false;
}

/* These modules only pass a call on: CUDA itself, and the library that Python's ctypes uses. */
static bool only_forwards(const char *module)
{
    return strstr(module, "/libcuda.so") || strstr(module, "/libcudart") ||
           strstr(module, "/libffi");
}

enum caller batch_caller(const struct batch *batch, int64_t stack)
{
    struct stack_row row;
    if (!DB_GET(batch->db, stack, stack, &row))
        return CALLER_UNKNOWN;
    enum caller caller = row.blamed_depth == DB_NULL ? CALLER_RUNTIME : CALLER_UNKNOWN;
    struct stack_reader *stacks = stack_reader_new(batch->db);
    const GPtrArray *frames = stack_reader_frames(stacks, &row);
    for (int64_t depth = 0; depth <= row.blamed_depth && depth < frames->len; depth++) {
        const struct stack_frame *frame = frames->pdata[depth];
        if (!frame->module || only_forwards(frame->module))
            continue;
        if (module_is_runtime(frame->module))
            caller = CALLER_RUNTIME;
        else if (frame->is_user && (frame->file || !strstr(frame->module, ".so")))
            caller = CALLER_PROGRAM;
        if (caller != CALLER_UNKNOWN || frame->is_user)
            break;
    }
    stack_reader_free(stacks);
    return caller;
}

struct stack_owners batch_stack_owners(const struct batch *batch, int64_t stack)
{
    struct stack_row row;
    DB_GET(batch->db, stack, stack, &row);
    struct stack_reader *stacks = stack_reader_new(batch->db);
    const GPtrArray *frames = stack_reader_frames(stacks, &row);
    struct stack_owners owners = {0};
    EACH_POINTER (const struct stack_frame, frame, frames) {
        owners.has_user |= frame->is_user;
        owners.has_mpi |= frame->module && strstr(frame->module, "/libmpi");
    }
    stack_reader_free(stacks);
    return owners;
}
