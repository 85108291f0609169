#include "tools/output/events.h"

#include "libtrace/format/records.h"
#include "tools/base/arrays.h"
#include "tools/base/texts.h"

#define TIES_MAX 65536 /* events that are sorted in memory at once */

union row {
    struct nvtx_event_row nvtx;
    struct acc_event_row acc;
    struct api_call_row call;
    struct ending_row ending;
    struct host_sample_row sample;
    struct kernel_row kernel;
    struct copy_row copy;
    struct memset_row memset;
    struct pending_launch_row pending;
    struct managed_event_row managed;
};

static struct event event_of(enum event_kind kind, const char *category, const char *name,
                             int64_t start, int64_t duration)
{
    duration = duration == UNFINISHED ? UNFINISHED : CLAMP(duration, 0, DURATION_MAX);
    return (struct event){
        kind, start, duration, category, name, .bytes = DB_NULL, .busy_ns = MAX(duration, 0)};
}

static struct event_argument unless_zero(const char *key, int64_t number)
{
    return (struct event_argument){key, NULL, db_if(number, number)};
}

/* Each of the following functions makes an event of a row, and returns whether it is shown. */

static bool of_nvtx(const struct event_reader *reader, const union row *any, struct event *event)
{
    const struct nvtx_event_row *row = &any->nvtx;
    *event = event_of(row->depth == DB_NULL ? EVENT_START_END_RANGE : EVENT_RANGE, "nvtx",
                      lookup_string(reader->lookup, row->name), row->start_ns, row->duration_ns);
    event->scope = lookup_string(reader->lookup, row->domain);
    event->thread = row->thread;
    if (row->is_mark) {
        event->kind = EVENT_MARK;
        event->duration = INSTANT;
    } else {
        event->arguments[0] = unless_zero("category", row->category);
    }
    if (event->kind == EVENT_START_END_RANGE)
        event->arguments[1] = (struct event_argument){"thread", NULL, row->thread};
    return filter_shows_time(reader->filter, row->start_ns);
}

static bool of_openacc(const struct event_reader *reader, const union row *any, struct event *event)
{
    const struct acc_event_row *row = &any->acc;
    *event = event_of(EVENT_OPENACC, "openacc", lookup_string(reader->lookup, row->kind),
                      row->start_ns, row->duration_ns);
    event->scope = lookup_string(reader->lookup, row->construct);
    event->thread = row->thread;
    event->stack = row->stack;
    event->bytes = row->bytes;
    event->is_outermost = row->root == row->id;
    event->arguments[0] =
        (struct event_argument){"variable", lookup_string(reader->lookup, row->variable), DB_NULL};
    return filter_shows_acc_event(reader->filter, row);
}

static bool of_call(const struct event_reader *reader, const union row *any, struct event *event)
{
    const struct api_call_row *row = &any->call;
    const struct function *function = lookup_function(reader->lookup, row->function);
    const bool is_mpi = function->domain == DOMAIN_MPI;
    *event = event_of(is_mpi ? EVENT_MPI_CALL : EVENT_CUDA_CALL, is_mpi ? "mpi" : "cuda",
                      *function->name ? function->name : NULL, row->start_ns, row->duration_ns);
    event->thread = row->thread;
    event->stack = row->stack;
    event->context = row->context;
    event->arguments[0] = unless_zero("result", row->result);
    if (row->inside_ns != DB_NULL) {
        event->kind = EVENT_POLLS;
        event->busy_ns = row->inside_ns;
        event->arguments[0] = (struct event_argument){"calls", NULL, row->polls};
        event->arguments[1] = (struct event_argument){"inside_ns", NULL, row->inside_ns};
    } else if (event->duration == UNFINISHED && time_is_valid(reader->process, event->start)) {
        event->busy_ns = MAX(reader->process->end, event->start) - event->start;
    }
    return filter_shows_call(reader->filter, row);
}

static bool of_ending(const struct event_reader *reader G_GNUC_UNUSED, const union row *any,
                      struct event *event)
{
    const struct ending_row *row = &any->ending;
    *event = (struct event){EVENT_SIGNAL,
                            row->time_ns,
                            INSTANT,
                            "signal",
                            row->signal,
                            .thread = row->thread,
                            .stack = row->stack,
                            .context = row->context,
                            .bytes = DB_NULL};
    return row->signal && row->thread;
}

static bool of_sample(const struct event_reader *reader, const union row *any, struct event *event)
{
    const struct host_sample_row *row = &any->sample;
    *event = (struct event){EVENT_SAMPLE,
                            row->time_ns,
                            INSTANT,
                            "sample",
                            .thread = row->thread,
                            .stack = row->stack,
                            .context = row->context,
                            .bytes = DB_NULL,
                            .busy_ns = row->cpu_ns};
    return filter_shows_time(reader->filter, row->time_ns);
}

static void add_launch(const struct event_reader *reader, int64_t id, struct event *event)
{
    struct api_call_row call;
    if (!id || !DB_GET(reader->db, api_call, id, &call))
        return;
    event->stack = call.stack;
    event->context = call.context;
    event->launch.name = lookup_function(reader->lookup, call.function)->name;
    event->launch.start = call.start_ns;
    event->launch.duration = call.duration_ns;
    event->launch.thread = call.thread;
    event->launch.is_hidden = !filter_shows_call(reader->filter, &call);
}

/* The rows of kernels, copies and memsets begin with the same columns. Work without a known end
 * becomes an instant. */
static void of_work(const struct event_reader *reader, const union row *any, enum event_kind kind,
                    const char *category, const char *name, struct event *event)
{
    const struct memset_row *row = &any->memset;
    *event = event_of(kind, category, name, row->start_ns, row->duration_ns);
    event->duration = db_or(event->duration, INSTANT);
    event->device = row->device;
    event->stream = row->stream;
    add_launch(reader, row->call, event);
}
_Static_assert(DB_COLUMN(memset, duration_ns) == DB_COLUMN(kernel, duration_ns) &&
                   DB_COLUMN(memset, duration_ns) == DB_COLUMN(copy, duration_ns),
               "of_work reads all three tables alike");

static bool of_kernel(const struct event_reader *reader, const union row *any, struct event *event)
{
    const struct shape *shape = lookup_shape(reader->lookup, any->kernel.shape);
    of_work(reader, any, EVENT_KERNEL, "kernel", shape ? shape->short_name : NULL, event);
    event->shape = shape;
    return filter_shows_kernel(reader->filter, &any->kernel);
}

static bool of_copy(const struct event_reader *reader, const union row *any, struct event *event)
{
    static const char *const names[] = {[COPY_HTOD] = "copy HtoD",
                                        [COPY_DTOH] = "copy DtoH",
                                        [COPY_DTOD] = "copy DtoD",
                                        [COPY_PTOP] = "copy PtoP",
                                        [COPY_HTOH] = "copy HtoH"};
    const struct copy_row *row = &any->copy;
    of_work(reader, any, EVENT_COPY, "copy", names[MIN((uint64_t)row->direction, COPY_HTOH)],
            event);
    event->bytes = row->bytes;
    event->arguments[0] = (struct event_argument){"pageable", NULL,
                                                  row->source_kind == MEMORY_PAGEABLE ||
                                                      row->destination_kind == MEMORY_PAGEABLE};
    return filter_shows_transfer(reader->filter, row->call, row->start_ns);
}

static bool of_memset(const struct event_reader *reader, const union row *any, struct event *event)
{
    of_work(reader, any, EVENT_MEMSET, "memset", "memset", event);
    event->bytes = any->memset.bytes;
    return filter_shows_transfer(reader->filter, any->memset.call, event->start);
}

static bool of_pending(const struct event_reader *reader, const union row *any, struct event *event)
{
    const struct pending_launch_row *row = &any->pending;
    *event = event_of(EVENT_PENDING_KERNEL, "kernel", lookup_string(reader->lookup, row->name), 0,
                      UNFINISHED);
    add_launch(reader, row->call, event);
    event->start = MIN(event->launch.start, TIME_MAX) + 1;
    event->arguments[0] = (struct event_argument){"stream", NULL, row->stream};
    return event->launch.name && !event->launch.is_hidden;
}

static bool of_managed(const struct event_reader *reader, const union row *any, struct event *event)
{
    static const char *const names[] = {[MANAGED_HTOD] = "migration HtoD",
                                        [MANAGED_DTOH] = "migration DtoH",
                                        [MANAGED_DTOD] = "migration DtoD"};
    const struct managed_event_row *row = &any->managed;
    if (row->kind < 0 || row->kind > MANAGED_GPU_FAULT)
        return false;
    const bool migrates = row->kind <= MANAGED_DTOD;
    *event = event_of(migrates ? EVENT_MIGRATION : EVENT_PAGE_FAULT, "managed",
                      migrates ? names[row->kind] : "page fault", row->start_ns,
                      db_or(row->duration_ns, 0));
    event->duration = row->kind == MANAGED_CPU_FAULT ? INSTANT : event->duration;
    event->device = row->kind == MANAGED_CPU_FAULT ? -1 : db_or(row->device, 0);
    event->stack = row->stack;
    event->bytes = db_if(migrates, row->amount);
    event->managed_kind = (int)row->kind;
    return filter_shows_time(reader->filter, row->start_ns);
}

#define BY_START(table) TABLE_##table, .query.order_by = DB_COLUMN(table, start_ns)
#define WHERE(table, column, value, is_other) \
    .query.where = DB_COLUMN(table, column), .query.equals = (value), .query.differs = (is_other)

/* A source without `order_by` has few rows, which are sorted in memory. */
static const struct source {
    unsigned kinds;
    bool (*convert)(const struct event_reader *reader, const union row *row, struct event *event);
    enum table_id table;
    struct db_query query;
} sources[] = {
    {EVENT_RANGE, of_nvtx, BY_START(nvtx_event), WHERE(nvtx_event, depth, DB_NULL, true)},
    {EVENT_START_END_RANGE, of_nvtx, BY_START(nvtx_event),
     WHERE(nvtx_event, depth, DB_NULL, false)},
    {EVENT_MARK, of_nvtx, BY_START(nvtx_event), WHERE(nvtx_event, is_mark, 0, true)},
    {EVENT_OPENACC, of_openacc, BY_START(acc_event)},
    {EVENT_MPI_CALL | EVENT_CUDA_CALL, of_call, BY_START(api_call)},
    {EVENT_POLLS, of_call, BY_START(api_call), WHERE(api_call, inside_ns, DB_NULL, true)},
    {EVENT_SIGNAL, of_ending, TABLE_ending, .query.order_by = DB_COLUMN(ending, time_ns)},
    {EVENT_SAMPLE, of_sample, TABLE_host_sample, .query.order_by = DB_COLUMN(host_sample, time_ns)},
    {EVENT_KERNEL, of_kernel, BY_START(kernel)},
    {EVENT_COPY, of_copy, BY_START(copy)},
    {EVENT_MEMSET, of_memset, BY_START(memset)},
    {EVENT_PENDING_KERNEL, of_pending, TABLE_pending_launch, WHERE(pending_launch, name, 0, true)},
    {EVENT_MIGRATION | EVENT_PAGE_FAULT, of_managed, BY_START(managed_event)},
};

struct stream { /* an open source */
    const struct source *source;
    unsigned kinds;
    db_cursor cursor;
    struct event next;
    int64_t position; /* by which streams are merged; INT64_MAX at the end */
};

static void advance(const struct event_reader *reader, struct stream *stream)
{
    for (union row row; db_cursor_next(&stream->cursor, &row);) {
        if (stream->source->convert(reader, &row, &stream->next) &&
            stream->next.kind & stream->kinds &&
            time_is_valid(reader->process, stream->next.start)) {
            stream->position = stream->source->query.order_by ? stream->next.start : 0;
            return;
        }
    }
    stream->position = INT64_MAX;
}

static int by_nesting(gconstpointer a, gconstpointer b)
{
    const struct event *left = a;
    const struct event *right = b;
    int order = COMPARE(left->start, right->start);
    order = order ? order
                  : COMPARE(db_or(right->duration, INT64_MAX), db_or(left->duration, INT64_MAX));
    return order ? order : COMPARE(left->kind, right->kind);
}

void events_each(const struct event_reader *reader, unsigned kinds, bool is_sorted,
                 void (*take)(void *state, const struct event *event), void *state)
{
    struct stream streams[G_N_ELEMENTS(sources)];
    struct stream *end = streams;
    for (const struct source *source = sources; source < sources + G_N_ELEMENTS(sources);
         source++) {
        if (!(source->kinds & kinds))
            continue;
        struct db_query query = source->query;
        query.base = reader->process->base;
        query.order_by = is_sorted ? query.order_by : 0;
        *end = (struct stream){source, source->kinds & kinds,
                               .cursor = db_cursor_open(reader->db, source->table, query)};
        for (advance(reader, end); !is_sorted && end->position < INT64_MAX; advance(reader, end))
            take(state, &end->next);
        end++;
    }
    g_autoptr(GArray) ties = ARRAY_OF(struct event);
    for (;; g_array_set_size(ties, 0)) {
        int64_t first = INT64_MAX;
        for (const struct stream *stream = streams; stream < end; stream++)
            first = MIN(first, stream->position);
        if (first == INT64_MAX)
            break;
        for (struct stream *stream = streams; stream < end; stream++)
            for (; stream->position == first && ties->len < TIES_MAX; advance(reader, stream))
                g_array_append_val(ties, stream->next);
        if (ties->len > 1)
            g_array_sort(ties, by_nesting);
        EACH (const struct event, event, ties)
            take(state, event);
    }
    while (end > streams)
        db_cursor_close(&(--end)->cursor);
}

/* The last name counts. The recorder stores `kind` as a string. */
static const char *resource_name(const struct event_reader *reader, const char *kind,
                                 int64_t handle)
{
    const char *name = NULL;
    DB_EACH (reader->db, resource_name, row, reader->process->base,
             .where = DB_COLUMN(resource_name, handle), .equals = handle)
        if (lookup_string(reader->lookup, row.kind) == intern(kind))
            name = lookup_string(reader->lookup, row.name);
    return name;
}

const char *events_thread_name(const struct event_reader *reader, int64_t thread)
{
    return resource_name(reader, "thread", thread);
}

const char *events_stream_name(const struct event_reader *reader, int64_t stream)
{
    DB_EACH (reader->db, stream, row, reader->process->base, .where = DB_COLUMN(stream, stream),
             .equals = stream)
        return resource_name(reader, "stream", row.handle);
    return NULL;
}
