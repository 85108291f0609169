#include "tools/analyses/debug/process_reader.h"

#include "tools/base/texts.h"
#include "tools/import/symbols/frames.h"

struct process_reader reader_of_batch(const struct batch *batch)
{
    return (struct process_reader){batch->process, batch->db, batch->process->base,
                                   lookup_new(batch->db, batch->process), NULL};
}

struct process_reader reader_reopen(const struct process *process, struct document *document)
{
    struct db *db = db_open(process->file);
    return (struct process_reader){process, db, process->base, lookup_new(db, process),
                                   document->warnings};
}

void reader_clear(struct process_reader *reader)
{
    g_autoptr(GError) error = NULL;
    lookup_free(reader->lookup);
    if (reader->warnings && !db_close(reader->db, &error))
        warnings_add(reader->warnings, WARNING_FAULTS_UNCHECKED, "faults may have been missed: %s",
                     error->message);
}

const char *reader_name(struct process_reader *reader, int64_t string)
{
    const char *text = lookup_string(reader->lookup, string);
    return text ? text : intern("(no name)");
}

struct api_call_row reader_call(struct process_reader *reader, int64_t call)
{
    struct api_call_row row;
    DB_GET(reader->db, api_call, call, &row);
    return row;
}

const struct function *reader_call_function(struct process_reader *reader, int64_t call)
{
    return lookup_function(reader->lookup, reader_call(reader, call).function);
}

const struct site *reader_call_site(struct process_reader *reader, int64_t call)
{
    struct api_call_row row = reader_call(reader, call);
    return lookup_site(reader->lookup, row.stack, row.context);
}

bool reader_uses(struct process_reader *reader, enum domain domain, uint64_t flags)
{
    DB_EACH (reader->db, function, row, reader->base)
        if (row.domain == domain && (!flags || function_is(function_of(domain, row.name), flags)))
            return true;
    return false;
}

/* These modules only pass a call on: CUDA itself, and the library that Python's ctypes uses. */
static bool only_forwards(const char *module)
{
    return strstr(module, "/libcuda.so") || strstr(module, "/libcudart") ||
           strstr(module, "/libffi");
}

enum caller reader_caller(struct process_reader *reader, int64_t stack)
{
    struct stack_row row;
    if (!DB_GET(reader->db, stack, stack, &row))
        return CALLER_UNKNOWN;
    enum caller caller = row.blamed_depth == DB_NULL ? CALLER_RUNTIME : CALLER_UNKNOWN;
    struct stack_reader *stacks = stack_reader_new(reader->db);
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

bool reader_is_mpi_stack(struct process_reader *reader, int64_t stack)
{
    struct stack_row row;
    DB_GET(reader->db, stack, stack, &row);
    struct stack_reader *stacks = stack_reader_new(reader->db);
    const GPtrArray *frames = stack_reader_frames(stacks, &row);
    bool has_user = false;
    bool has_mpi = false;
    EACH_POINTER (const struct stack_frame, frame, frames) {
        has_user |= frame->is_user;
        has_mpi |= frame->module && strstr(frame->module, "/libmpi");
    }
    stack_reader_free(stacks);
    return has_mpi && !has_user;
}
