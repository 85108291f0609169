/* Converts OpenACC events, and tells each CUDA call the directive that it was made for.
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
    GHashTable *directives;
    GHashTable *threads; /* arrays of their open events */
};

const struct acc_place *openacc_share(struct converter *converter, GHashTable *known,
                                      struct acc_place directive)
{
    g_autofree char *key = g_strdup_printf("%p %p %d %p", (const void *)directive.function,
                                           (const void *)directive.file, directive.line,
                                           (const void *)directive.description);
    struct acc_place *shared = g_hash_table_lookup(known, key);
    if (!shared) {
        shared = copy_of(&directive, sizeof directive);
        g_ptr_array_add(converter->directives, shared);
        g_hash_table_insert(known, g_steal_pointer(&key), shared);
    }
    return shared;
}

void openacc_write(struct converter *converter, struct event *event)
{
    const struct acc_place *at = event->directive;
    event->number = (uint32_t)(convert_id(converter, "acc_event") - converter->base);
    if (!event->root) {
        event->root = event->number;
        event->maps_data =
            event->kind == COMPUTE || event->kind == ENTER_DATA || event->kind == EXIT_DATA;
    }
    DB_RUN(converter->out,
           "INSERT INTO acc_event VALUES (?,?,?, ?,?, NULL,?,?,?, ?,?,?, ?,?, ?,NULL,NULL,?)",
           ROW(converter, event->number), INT(convert_string(converter, kind_names[event->kind])),
           REF(convert_string(converter, event->construct)), ROW(converter, event->parent),
           ROW(converter, event->root), INT(event->thread), INT(event->start),
           INT(event->end - event->start), REF(convert_string(converter, at ? at->function : NULL)),
           REF(convert_string(converter, at ? at->file : NULL)), REF(at ? at->line : 0),
           REF(convert_string(converter, event->variable)),
           REF(convert_string(converter, event->kernel)), REF(event->bytes), INT(event->on_host));
}

void openacc_adopt(const struct event *event, struct api_call *call)
{
    call->acc_event = event->number;
    call->directive = event->directive;
    call->maps_data = event->maps_data;
}

static GArray *open_events(struct reader *reader, uint32_t thread)
{
    GArray *array = g_hash_table_lookup(reader->threads, AS_POINTER(thread));
    if (!array)
        g_hash_table_insert(reader->threads, AS_POINTER(thread), array = ARRAY_OF(struct event));
    return array;
}

static const struct event *open_event(struct reader *reader, uint32_t thread, int64_t time)
{
    GArray *open = open_events(reader, thread);
    while (open->len && g_array_index(open, struct event, open->len - 1).end <= time)
        g_array_set_size(open, open->len - 1);
    return open->len ? &g_array_index(open, struct event, open->len - 1) : NULL;
}

static void adopt_calls(struct reader *reader, guint *next, int64_t before)
{
    for (; *next < reader->converter->cuda->len; ++*next) {
        struct api_call *call = &g_array_index(reader->converter->cuda, struct api_call, *next);
        if (call->start >= before)
            return;
        const struct event *event = open_event(reader, call->thread, call->start);
        if (event)
            openacc_adopt(event, call);
    }
}

#define EVENTS "SELECT start, end, thread, eventKind, DeviceType, funcName, srcFile, lineNo, "

/* False if there are none. */
static bool convert_events(struct reader *reader)
{
    struct converter *converter = reader->converter;
    guint next_call = 0;
    bool has_any = false;
    sqlite3_stmt *row = ROWS(
        converter, EVENTS "NULL, NULL, NULL FROM acc_others WHERE process = ?1 UNION ALL " //
        EVENTS "bytes, varName, NULL FROM acc_data WHERE process = ?1 UNION ALL "          //
        EVENTS "NULL, NULL, kernelName FROM acc_launches WHERE process = ?1 ORDER BY 1, 2 DESC");
    while (db_next(converter->in, row)) {
        const char *file = db_int(row, 7) > 0 ? convert_text(converter, row, 6) : NULL;
        struct event event = {
            convert_time(converter, row, 0),
            convert_time(converter, row, 1),
            openacc_share(converter, reader->directives,
                          (struct acc_place){convert_text(converter, row, 5), file,
                                             file ? (int)db_int(row, 7) : 0, NULL}),
            .thread = (uint32_t)db_int(row, 2),
            .kind = (uint64_t)db_int(row, 3) < G_N_ELEMENTS(kind_names) ? (int)db_int(row, 3) : 0,
            .variable = convert_text(converter, row, 9),
            .kernel = convert_text(converter, row, 10),
            .bytes = db_int(row, 8),
            .on_host = db_int(row, 4) == DEVICE_HOST};
        converter->dropped += !event.start;
        if (!event.start)
            continue;
        has_any = true;
        event.end = MAX(event.start, event.end);
        adopt_calls(reader, &next_call, event.start);
        const struct event *parent = open_event(reader, event.thread, event.start);
        if (parent) {
            event.parent = parent->number;
            event.root = parent->root;
            event.maps_data = parent->maps_data;
        }
        openacc_write(converter, &event);
        GArray *open = open_events(reader, event.thread);
        if (open->len < NESTING_MAX)
            g_array_append_val(open, event);
    }
    if (has_any)
        adopt_calls(reader, &next_call, INT64_MAX);
    return has_any;
}

void openacc_convert(struct converter *converter)
{
    struct reader reader = {converter, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                            g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref)};
    if (!convert_events(&reader))
        gcc_directives_infer(converter);
    g_hash_table_destroy(reader.directives);
    g_hash_table_destroy(reader.threads);
}
