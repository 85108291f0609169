/* Infers OpenACC directives from the driver calls of GCC's runtime, which come in a fixed order. */
#include "tools/base/texts.h"
#include "tools/import/nsys/openacc.h"
#include "tools/timeline/timeline.h"

/* One thread's calls. */
struct sequence {
    struct api_call **calls;
    int count;
};

static bool is_unclaimed(struct sequence row, int at, const char *prefix)
{
    return at >= 0 && at < row.count && !row.calls[at]->acc_event &&
           g_str_has_prefix(row.calls[at]->name, prefix);
}

/* Where the allocation is that has only uploads between it and `end`, or -1. */
static int mapping_before(struct sequence row, int end)
{
    int at = end - 1;
    while (is_unclaimed(row, at, "cuMemcpyHtoD"))
        at--;
    return is_unclaimed(row, at, "cuMemAlloc") ? at : -1;
}

/* What follows the free that has only downloads between `from` and it, or -1. */
static int unmapping_after(struct sequence row, int from)
{
    int at = from;
    while (is_unclaimed(row, at, "cuMemcpyDtoH"))
        at++;
    return is_unclaimed(row, at, "cuMemFree") ? at + 1 : -1;
}

static int64_t bytes_between(struct sequence row, int from, int end)
{
    int64_t bytes = 0;
    for (int at = from; at < end; at++)
        bytes += MIN(row.calls[at]->bytes, INT64_MAX - bytes);
    return bytes;
}

static void infer(struct converter *converter, struct sequence row, int from, int end,
                  enum kind kind, const struct acc_place *directive)
{
    struct event event = {row.calls[from]->start,
                          MAX(row.calls[from]->start, row.calls[end - 1]->end),
                          directive,
                          .thread = row.calls[from]->thread,
                          .kind = (int)kind,
                          .construct = "inferred",
                          .bytes = kind == COMPUTE ? 0 : bytes_between(row, from, end)};
    openacc_write(converter, &event);
    for (int at = from; at < end; at++)
        openacc_adopt(&event, row.calls[at]);
}

/* GCC allocates and uploads the arrays that are absent, then the arguments. It launches, waits, and
 * undoes both. With `async` it does not wait, and frees before its next allocation. */
static void infer_construct(struct converter *converter, GHashTable *directives,
                            struct sequence row, int launch)
{
    const char *kernel = row.calls[launch]->kernel;
    const bool waits = is_unclaimed(row, launch + 1, "cuStreamSynchronize");
    if (!kernel || !strstr(kernel, GCC_KERNEL_MARK) ||
        !(waits || is_unclaimed(row, launch + 1, "cuStreamAddCallback")))
        return;
    g_autofree char *function =
        g_strndup(kernel, (gsize)(strstr(kernel, GCC_KERNEL_MARK) - kernel));
    const char *words = interned("the OpenACC construct %s", kernel);
    const struct acc_place *directive = openacc_share(
        converter, directives, (struct acc_place){chains_function(function), .description = words});
    int from = launch;
    int end = launch + 2;
    while (!waits && is_unclaimed(row, end, "cuStreamAddCallback"))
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
            for (int at = before; at < from; at++) /* scalars travel with the arrays */
                if (row.calls[at]->bytes && row.calls[at]->bytes < ARGUMENT_BLOCK_BYTES)
                    row.calls[at]->acc_event = row.calls[from]->acc_event;
            return;
        }
        from = before;
        end = after;
    }
    while (!waits && from < launch && is_unclaimed(row, from - 1, "cuMemFree"))
        from--;
    infer(converter, row, from, end, COMPUTE, directive);
}

static void infer_data_directives(struct converter *converter, struct sequence row)
{
    for (int at = 0, end; at < row.count; at = end) {
        end = at + 1;
        if (is_unclaimed(row, at, "cuMemAlloc")) {
            while (is_unclaimed(row, end, "cuMemcpyHtoD"))
                end++;
            infer(converter, row, at, end, ENTER_DATA, NULL);
        } else if (is_unclaimed(row, at, "cuMem") && unmapping_after(row, at) >= 0) {
            infer(converter, row, at, end = unmapping_after(row, at), EXIT_DATA, NULL);
        } else if (is_unclaimed(row, at, "cuMemcpy")) {
            while (is_unclaimed(row, at, "cuMemcpyDtoH") && is_unclaimed(row, end, "cuMemcpyDtoH"))
                end++;
            for (int copy = at; copy < end; copy++)
                infer(converter, row, copy, copy + 1, UPDATE, NULL);
        }
    }
}

static void infer_in_thread(struct converter *converter, struct sequence row)
{
    g_autoptr(GHashTable) directives = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (int at = 0; at < row.count; at++)
        infer_construct(converter, directives, row, at);
    if (g_hash_table_size(directives))
        infer_data_directives(converter, row);
}

void gcc_directives_infer(struct converter *converter)
{
    g_autoptr(GHashTable) by_thread = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) rows = /* in a fixed order, unlike the table's */
        g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    EACH (struct api_call, call, converter->cuda) {
        GPtrArray *calls = g_hash_table_lookup(by_thread, AS_POINTER(call->thread));
        if (!calls) {
            g_hash_table_insert(by_thread, AS_POINTER(call->thread), calls = g_ptr_array_new());
            g_ptr_array_add(rows, calls);
        }
        g_ptr_array_add(calls, call);
    }
    EACH_POINTER (GPtrArray, calls, rows)
        infer_in_thread(converter,
                        (struct sequence){(struct api_call **)calls->pdata, (int)calls->len});
    if (converter->directives->len)
        convert_note(converter, "Nsight Systems does not see GCC's OpenACC runtime, so its "
                                "directives are inferred from the order of the driver's calls");
}
