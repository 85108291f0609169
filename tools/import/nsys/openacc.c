/* Converts OpenACC events, and finds the directive for which each CUDA call was made.
 *
 * Nsight has such events only from NVIDIA's compilers. For GCC's, see gcc_directives.c. */
#include "tools/import/nsys/openacc.h"

#define NESTING_MAX 16
#define DEVICE_HOST 2

static const char *const kind_names[] = {"unknown",
                                         "device_init",
                                         "device_shutdown",
                                         "runtime_shutdown",
                                         "enqueue_launch",
                                         "enqueue_upload",
                                         "enqueue_download",
                                         "wait",
                                         "wait",
                                         "compute_construct",
                                         "update",
                                         "enter_data",
                                         "exit_data",
                                         "create",
                                         "delete",
                                         "alloc",
                                         "free"};

struct reader {
    struct converter *converter;
    GHashTable *threads; /* their stacks of open events */
    guint next_call;     /* the index of the first call that has not been assigned */
};

const struct directive *openacc_share(GHashTable *known, struct directive directive)
{
    struct directive *shared = table_entry(known, HASH_OF(directive), sizeof directive);
    *shared = directive;
    return shared;
}

void openacc_write(struct converter *converter, struct acc_event *event)
{
    struct writer *writer = converter->writer;
    const struct directive *at = event->directive ? event->directive : &(const struct directive){0};
    event->id = (uint32_t)RESERVE_ID(writer, acc_event);
    if (!event->root) {
        event->root = event->id;
        event->maps_data =
            event->kind == COMPUTE || event->kind == ENTER_DATA || event->kind == EXIT_DATA;
    }
    WRITE(writer, acc_event, event->id, .kind = writer_string(writer, kind_names[event->kind]),
          .construct = writer_string(writer, event->construct), .parent = event->parent,
          .root = event->root, .thread = event->thread, .start_ns = event->start,
          .duration_ns = event->end - event->start, .function = writer_string(writer, at->function),
          .file = writer_string(writer, at->file), .line = at->line,
          .variable = writer_string(writer, event->variable),
          .kernel = writer_string(writer, event->kernel), .bytes = null_if_zero(event->bytes),
          .queue = DB_NULL, .is_implicit = DB_NULL, .on_host = event->on_host);
}

void openacc_assign(const struct acc_event *event, struct api_call *call)
{
    call->acc_event = event->id;
    call->directive = event->directive;
    call->maps_data = event->maps_data;
}

static const struct acc_event *open_event(struct reader *reader, uint32_t thread, int64_t time)
{
    const GArray *open = open_intervals(reader->threads, thread, sizeof(struct acc_event), time);
    return open->len ? &g_array_index(open, struct acc_event, open->len - 1) : NULL;
}

static void assign_calls(struct reader *reader, int64_t before)
{
    for (; reader->next_call < reader->converter->cuda_calls; reader->next_call++) {
        struct api_call *call = call_with_id(reader->converter, reader->next_call + 1);
        if (call->start >= before)
            return;
        const struct acc_event *event = open_event(reader, call->thread, call->start);
        if (event)
            openacc_assign(event, call);
    }
}

#define EVENTS "SELECT start, end, thread, eventKind, DeviceType, funcName, srcFile, lineNo, "

void openacc_convert(struct converter *converter)
{
    struct reader reader = {converter, POOL_ARRAY_TABLE(converter->pool), 0};
    GHashTable *directives = pool_table(converter->pool, g_free);
    EACH_ROW (
        converter, row,
        EVENTS "NULL, NULL, NULL FROM acc_others WHERE process = ?1 UNION ALL "   //
        EVENTS "bytes, varName, NULL FROM acc_data WHERE process = ?1 UNION ALL " //
        EVENTS "NULL, NULL, kernelName FROM acc_launches WHERE process = ?1 ORDER BY 1, 2 DESC") {
        const char *file = db_int(row, 7) > 0 ? convert_text(converter, row, 6) : NULL;
        const struct directive directive = {convert_text(converter, row, 5), file,
                                            .line = file ? (int)db_int(row, 7) : 0};
        struct acc_event event = {
            .start = convert_time(converter, row, 0),
            .directive = openacc_share(directives, directive),
            .thread = (uint32_t)db_int(row, 2),
            .kind = (uint64_t)db_int(row, 3) < G_N_ELEMENTS(kind_names) ? (int)db_int(row, 3) : 0,
            .variable = convert_text(converter, row, 9),
            .kernel = convert_text(converter, row, 10),
            .bytes = db_int(row, 8),
            .on_host = db_int(row, 4) == DEVICE_HOST};
        converter->writer->process.dropped += !event.start;
        if (!event.start)
            continue;
        event.end = MAX(event.start, convert_time(converter, row, 1));
        assign_calls(&reader, event.start);
        const struct acc_event *parent = open_event(&reader, event.thread, event.start);
        if (parent) {
            event.parent = parent->id;
            event.root = parent->root;
            event.maps_data = parent->maps_data;
        }
        openacc_write(converter, &event);
        GArray *open = TABLE_GET(reader.threads, event.thread);
        if (open->len < NESTING_MAX)
            g_array_append_val(open, event);
    }
    if (converter->writer->last_ids[TABLE_acc_event])
        assign_calls(&reader, INT64_MAX);
    else
        gcc_directives_infer(converter);
}
