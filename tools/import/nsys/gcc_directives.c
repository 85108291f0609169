/* Infers OpenACC directives from the driver calls of GCC's runtime, which come in a fixed order. */
#include "tools/base/functions.h"
#include "tools/base/texts.h"
#include "tools/import/nsys/openacc.h"
#include "tools/import/symbols/demangle.h"

/* One thread's calls. */
struct sequence {
    struct api_call **calls;
    int count;
};

static bool is_unassigned(struct sequence row, int at, enum call_flag flag)
{
    return at >= 0 && at < row.count && !row.calls[at]->acc_event &&
           row.calls[at]->type->flags & flag;
}

/* The index of an allocation that only uploads separate from `end`, or -1. */
static int mapping_before(struct sequence row, int end)
{
    int at = end - 1;
    while (is_unassigned(row, at, DRIVER_UPLOAD))
        at--;
    return is_unassigned(row, at, DRIVER_ALLOC) ? at : -1;
}

/* The index after a free that only downloads separate from `from`, or -1. */
static int unmapping_after(struct sequence row, int from)
{
    int at = from;
    while (is_unassigned(row, at, DRIVER_DOWNLOAD))
        at++;
    return is_unassigned(row, at, DRIVER_FREE) ? at + 1 : -1;
}

static int64_t bytes_between(struct sequence row, int from, int end)
{
    int64_t bytes = 0;
    for (int at = from; at < end; at++)
        bytes += MIN(row.calls[at]->bytes, INT64_MAX - bytes);
    return bytes;
}

static void infer(struct converter *converter, struct sequence row, int from, int end,
                  enum acc_kind kind, const struct directive *directive)
{
    struct acc_event event = {MAX(row.calls[from]->start, row.calls[end - 1]->end),
                              row.calls[from]->start,
                              directive,
                              .thread = row.calls[from]->thread,
                              .kind = (int)kind,
                              .construct = "inferred",
                              .bytes = kind == COMPUTE ? 0 : bytes_between(row, from, end)};
    openacc_write(converter, &event);
    for (int at = from; at < end; at++)
        openacc_assign(&event, row.calls[at]);
}

/* GCC allocates and uploads the arrays that are not on the GPU, and then the arguments. It
 * launches, waits, and unmaps both. With `async` it does not wait, and frees before its next
 * allocation. */
static void infer_construct(struct converter *converter, GHashTable *directives,
                            struct sequence row, int launch)
{
    const char *kernel = row.calls[launch]->kernel;
    const bool waits = is_unassigned(row, launch + 1, DRIVER_WAIT);
    if (!kernel || !strstr(kernel, GCC_KERNEL_MARK) ||
        !(waits || is_unassigned(row, launch + 1, DRIVER_CALLBACK)))
        return;
    g_autofree char *function =
        g_strndup(kernel, (gsize)(strstr(kernel, GCC_KERNEL_MARK) - kernel));
    const char *words = interned("the OpenACC construct %s", kernel);
    const struct directive *directive = openacc_share(
        directives, (struct directive){callchain_function(function), .description = words});
    int from = launch;
    int end = launch + 2;
    while (!waits && is_unassigned(row, end, DRIVER_CALLBACK))
        end++;
    for (int level = 0; level < 2; level++) {
        const int before = mapping_before(row, from);
        const int after = waits ? unmapping_after(row, end) : end;
        if (before < 0 || after < 0)
            break;
        if (bytes_between(row, before, from) + bytes_between(row, end, after) >=
            ARGUMENT_BLOCK_BYTES) {
            if (!waits)
                break;
            infer(converter, row, before, from, ENTER_DATA, directive);
            infer(converter, row, from, end, COMPUTE, directive);
            infer(converter, row, end, after, EXIT_DATA, directive);
            for (int at = before; at < from; at++) /* scalars are uploaded with the arrays */
                if (row.calls[at]->bytes && row.calls[at]->bytes < ARGUMENT_BLOCK_BYTES)
                    row.calls[at]->acc_event = row.calls[from]->acc_event;
            return;
        }
        from = before;
        end = after;
    }
    while (!waits && from < launch && is_unassigned(row, from - 1, DRIVER_FREE))
        from--;
    infer(converter, row, from, end, COMPUTE, directive);
}

static void infer_data_directives(struct converter *converter, struct sequence row)
{
    for (int at = 0, end; at < row.count; at = end) {
        end = at + 1;
        if (is_unassigned(row, at, DRIVER_ALLOC)) {
            while (is_unassigned(row, end, DRIVER_UPLOAD))
                end++;
            infer(converter, row, at, end, ENTER_DATA, NULL);
        } else if (unmapping_after(row, at) >= 0) {
            infer(converter, row, at, end = unmapping_after(row, at), EXIT_DATA, NULL);
        } else if (is_unassigned(row, at, DRIVER_COPY)) {
            while (is_unassigned(row, at, DRIVER_DOWNLOAD) &&
                   is_unassigned(row, end, DRIVER_DOWNLOAD))
                end++;
            for (int copy = at; copy < end; copy++)
                infer(converter, row, copy, copy + 1, UPDATE, NULL);
        }
    }
}

void gcc_directives_infer(struct converter *converter)
{
    GHashTable *by_thread = POOL_ARRAY_TABLE(converter->pool);
    g_autoptr(GPtrArray) threads = g_ptr_array_new(); /* in the order of their first calls */
    EACH (struct api_call, call, converter->calls) {
        GArray *calls = table_array(by_thread, call->thread, sizeof(struct api_call *));
        if (g_array_append_val(calls, call)->len == 1)
            g_ptr_array_add(threads, calls);
    }
    EACH_POINTER (GArray, calls, threads) {
        const struct sequence row = {(struct api_call **)(void *)calls->data, (int)calls->len};
        GHashTable *directives = pool_table(converter->pool, g_free);
        for (int at = 0; at < row.count; at++)
            infer_construct(converter, directives, row, at);
        if (g_hash_table_size(directives))
            infer_data_directives(converter, row);
    }
    g_hash_table_remove_all(by_thread);
    if (converter->writer->last_ids[TABLE_acc_event])
        CONVERT_NOTE(converter, "Nsight Systems does not see GCC's OpenACC runtime, so its "
                                "directives are inferred from the order of the driver's calls");
}
