#include "tools/trace/callees.h"

#include <fnmatch.h>

#include "tools/base/arrays.h"

/* The recorder times these only where they empty or fill their buffer, or not at all. */
static const char printing[] =
    "?(__|_IO_)@(?(v)?(f)printf|?(f)putc|putchar|?(f)puts|fwrite)?(_chk|_unlocked)";
static const char scanning[] = "?(__|_IO_|__isoc99_|__isoc23_)@(?(v)?(f)scanf|?(f)getc|getchar|"
                               "fgets|fread|getline|getdelim)?(_chk|_unlocked)";

static const char data_loaders[] =
    "*-packages/@(torch/utils/data|torchdata|webdataset|grain|nvidia/dali|tensorflow/python/data)/"
    "*";

/* A library that prints a warning or a log message does not spend its time on output. */
static const char messengers[] = "*/python3*/@(warnings.py|_py_warnings.py|logging/*)";

static bool matches(const char *pattern, const char *text)
{
    return text && fnmatch(pattern, text, FNM_EXTMATCH) == 0;
}

struct callee callee_of(const GPtrArray *frames, int64_t blamed_depth)
{
    struct callee callee = {0};
    EACH_POINTER (const struct stack_frame, frame, frames) {
        if (frame->kind == FRAME_INTERPRETER && matches(data_loaders, frame->file)) {
            callee.is_in_data_loader = true;
            callee.loader = framework_at(frame->file);
        }
    }
    if (blamed_depth < 0 || blamed_depth >= frames->len)
        return callee;
    const struct stack_frame *blamed = frames->pdata[blamed_depth];
    for (int64_t depth = blamed_depth; depth-- > 0;) {
        const struct stack_frame *frame = frames->pdata[depth];
        const bool is_native = frame->kind == FRAME_NATIVE;
        if (frame->kind != blamed->kind)
            break;
        if (is_native && frame->module == blamed->module)
            continue; /* it was inlined from a header */
        callee.library = is_native ? frame->module : frame->file;
        callee.prints = is_native && matches(printing, frame->function);
        callee.scans = is_native && matches(scanning, frame->function);
        break;
    }
    for (int64_t depth = 0; depth < blamed_depth; depth++) {
        const struct stack_frame *frame = frames->pdata[depth];
        if (frame->kind == FRAME_INTERPRETER && matches(messengers, frame->file))
            callee.library = frame->file;
    }
    return callee;
}
