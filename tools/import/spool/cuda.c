/* Imports CUDA calls and what ran on the GPU. A kernel's record comes from another thread than the
 * records of its launch, so either may be read first. */
#include "tools/import/spool/importer.h"
#include "tools/import/symbols/demangle.h"

struct called_function {
    uint64_t name; /* key */
    int64_t id, successes;
};

struct open_call {
    struct api_call_row row; /* its id is 0 between calls */
    struct called_function *function;
    struct last_launch last_launch; /* of the thread */
};

struct launch {
    struct cuda_launch_record record;
    int64_t call;
};

struct cuda_part {
    GHashTable *calls;         /* struct open_call, by thread */
    GHashTable *functions;     /* struct called_function, by name */
    GHashTable *launches;      /* struct launch whose kernel has not ended, by correlation id */
    GHashTable *early_kernels; /* the correlation ids of kernels whose launch is still to be read */
    int64_t untimed;
};

static void start(struct importer *importer)
{
    GPtrArray *pool = importer->pool;
    importer->cuda =
        POOL_STRUCT(pool, struct cuda_part, pool_table(pool, g_free), pool_table(pool, g_free),
                    pool_table(pool, g_free), .early_kernels = pool_table(pool, NULL));
    db_execute(importer->writer->db,
               "CREATE TEMP TABLE alias (id INTEGER PRIMARY KEY, call INTEGER); "
               "CREATE TEMP TABLE retraction (time_sum INTEGER, call INTEGER, "
               "PRIMARY KEY (time_sum, call)); "
               "CREATE TEMP TABLE graph_change (call, op, thread, stream, graph, original)");
}

static struct open_call *call_of(struct importer *importer, const struct record *record)
{
    return table_entry(importer->cuda->calls, record->thread, sizeof(struct open_call));
}

const struct api_call_row *cuda_open_call(struct importer *importer, uint32_t thread)
{
    const struct open_call *call = table_entry(importer->cuda->calls, thread, sizeof *call);
    return &call->row;
}

struct last_launch cuda_last_launch(struct importer *importer, uint32_t thread)
{
    const struct open_call *call = TABLE_GET(importer->cuda->calls, thread);
    return call ? call->last_launch : (struct last_launch){0};
}

/* `exit` is NULL if the call never returned. */
static void close_call(struct importer *importer, struct open_call *call,
                       const struct cuda_exit_record *exit)
{
    struct api_call_row *row = &call->row;
    if (!row->id)
        return;
    call->function->successes += exit && !exit->result;
    row->duration_ns = import_duration(importer, row->start_ns, exit ? exit->time : 0);
    row->result = exit ? exit->result : DB_NULL;
    calls_add(importer, row);
    row->id = 0;
}

static void on_enter(struct importer *importer, const struct record *record)
{
    const struct cuda_enter_record *enter = record->body;
    struct open_call *call = call_of(importer, record);
    close_call(importer, call, NULL);
    call->function = table_entry(importer->cuda->functions, enter->name, sizeof *call->function);
    if (!call->function->id)
        *call->function = (struct called_function){
            enter->name, function_of_key(importer, DOMAIN_CUDA, enter->name), 0};
    call->row = (struct api_call_row){cuda_call_id(importer, enter->correlation),
                                      call->function->id,
                                      stack_of_call(importer, record->thread, enter->stack),
                                      .thread = record->thread,
                                      .start_ns = enter->time,
                                      .acc_event = acc_open_event(importer, record->thread),
                                      .inside_ns = DB_NULL,
                                      .source = DB_NULL,
                                      .destination = DB_NULL};
}

static void on_exit_call(struct importer *importer, const struct record *record)
{
    const struct cuda_exit_record *exit = record->body;
    struct open_call *call = call_of(importer, record);
    if (call->row.id == cuda_call_id(importer, exit->correlation))
        close_call(importer, call, exit);
}

static void on_alias(struct importer *importer, const struct record *record)
{
    const struct cuda_alias_record *alias = record->body;
    DB_RUN(importer->writer->db, "INSERT OR IGNORE INTO alias (id, call) VALUES (?, ?)",
           INT(cuda_call_id(importer, alias->correlation)), REF(call_of(importer, record)->row.id));
}

static void on_addresses(struct importer *importer, const struct record *record)
{
    const struct cuda_addresses_record *addresses = record->body;
    struct api_call_row *call = &call_of(importer, record)->row;
    call->source = null_if_zero(addresses->source);
    call->destination = null_if_zero(addresses->destination);
}

static void on_memory(struct importer *importer, const struct record *record)
{
    const struct cuda_memory_record *memory = record->body;
    if (!memory->is_free)
        labels_note_allocation(importer, record->thread, &call_of(importer, record)->row,
                               memory->address);
    WRITE(importer->writer, allocation, .call = call_of(importer, record)->row.id,
          .is_free = memory->is_free != 0, .kind = memory->kind, .address = memory->address,
          .bytes = db_if(!memory->is_free, memory->bytes),
          .device = device_or_null(MEMBER_OR(record, memory, device, NO_DEVICE)));
}

static void on_failed_allocation(struct importer *importer, const struct record *record)
{
    const RECORD_BODY(RECORD_CUDA_OUT_OF_MEMORY) *failure = record->body;
    WRITE(importer->writer, failed_allocation, .call = call_of(importer, record)->row.id,
          .bytes = failure->bytes);
}

static void on_sync(struct importer *importer, const struct record *record)
{
    const struct cuda_sync_record *sync = record->body;
    WRITE(importer->writer, synchronization, .call = call_of(importer, record)->row.id,
          .kind = sync->kind, .stream = stream_or_null(sync->stream), .event = sync->event,
          .device = device_or_null(MEMBER_OR(record, sync, device, NO_DEVICE)),
          .green_context = MEMBER_OR(record, sync, green_context, 0));
}

static void on_launch(struct importer *importer, const struct record *record)
{
    const struct cuda_launch_record *body = record->body;
    struct open_call *call = call_of(importer, record);
    const struct launch launch = {*body, call->row.id};
    if (body->name) {
        call->last_launch =
            (struct last_launch){call->row.id, call->row.start_ns, call->last_launch.count + 1};
        nccl_note_launch(importer, record->thread, body->name);
    }
    if (!g_hash_table_remove(importer->cuda->early_kernels, AS_POINTER(body->correlation)) &&
        launch.call)
        TABLE_SET(importer->cuda->launches, body->correlation, copy_of(&launch, sizeof launch));
}

static void on_graph(struct importer *importer, const struct record *record)
{
    const struct cuda_graph_record *change = record->body;
    DB_RUN(importer->writer->db,
           "INSERT INTO graph_change (call, op, thread, stream, graph, original) "
           "VALUES (?, ?, ?, ?, ?, ?)",
           INT(call_of(importer, record)->row.id), INT(change->op), INT(record->thread),
           INT(change->stream), INT((int64_t)change->graph), INT((int64_t)change->original));
}

/* Work with missing or reversed times is kept, so that counts stay right, but has no duration. */
static int64_t span_duration(struct importer *importer, const struct gpu_span *span)
{
    const bool is_timed = span->start > 0 && span->end >= span->start;
    importer->cuda->untimed += !is_timed;
    return is_timed ? import_duration(importer, span->start, span->end) : DB_NULL;
}

/* The columns that kernels, copies and memsets share. */
#define SPAN_COLUMNS(span, duration)                                                       \
    .call = (uint32_t)(span).correlation ? cuda_call_id(importer, (span).correlation) : 0, \
    .device = (span).device, .stream = (span).stream,                                      \
    .start_ns = db_if((span).start > 0, (span).start), .duration_ns = (duration),          \
    .graph_node = (span).graph_node

static void on_kernel(struct importer *importer, const struct record *record)
{
    const struct kernel_record *kernel = record->body;
    const int64_t duration = span_duration(importer, &kernel->span);
    gpointer correlation = AS_POINTER((uint32_t)kernel->span.correlation);
    if (duration >= 0 && !kernel->span.graph_node &&
        !g_hash_table_remove(importer->cuda->launches, correlation))
        g_hash_table_add(importer->cuda->early_kernels, correlation);
    WRITE(importer->writer, kernel, SPAN_COLUMNS(kernel->span, duration),
          .shape = shape_id(importer, &kernel->shape));
}

static void write_copy(struct importer *importer, const struct copy_record *copy,
                       uint32_t source_device, uint32_t destination_device)
{
    WRITE(importer->writer, copy, SPAN_COLUMNS(copy->span, span_duration(importer, &copy->span)),
          .bytes = copy->bytes, .direction = copy->direction, .source_kind = copy->source_kind,
          .destination_kind = copy->destination_kind,
          .source_device = device_or_null(source_device),
          .destination_device = device_or_null(destination_device));
}

static void on_copy(struct importer *importer, const struct record *record)
{
    write_copy(importer, record->body, NO_DEVICE, NO_DEVICE);
}

static void on_peer_copy(struct importer *importer, const struct record *record)
{
    const struct peer_copy_record *peer = record->body;
    write_copy(importer, &peer->copy, peer->source_device, peer->destination_device);
}

static void on_memset(struct importer *importer, const struct record *record)
{
    const struct memset_record *set = record->body;
    WRITE(importer->writer, memset, SPAN_COLUMNS(set->span, span_duration(importer, &set->span)),
          .bytes = set->bytes);
}

static void on_hash(struct importer *importer, const struct record *record)
{
    const struct hash_record *data = record->body;
    WRITE(importer->writer, copy_hash, cuda_call_id(importer, data->correlation),
          .hash = data->hash, .thread = record->thread, .start_ns = data->start,
          .duration_ns = db_or(import_duration(importer, data->start, data->end), 0));
}

static void on_managed(struct importer *importer, const struct record *record)
{
    const struct managed_record *event = record->body;
    WRITE(importer->writer, managed_event, .kind = event->kind, .cause = event->cause,
          .device = db_if(event->kind != MANAGED_CPU_FAULT, event->device),
          .start_ns = event->start,
          .duration_ns = db_or(import_duration(importer, event->start, event->end), 0),
          .address = event->address, .amount = event->amount,
          .stack = stack_of_key(importer, event->stack));
}

static void on_retraction(struct importer *importer, const struct record *record)
{
    const struct retraction_record *early = record->body;
    DB_RUN(importer->writer->db, "INSERT OR IGNORE INTO retraction (time_sum, call) VALUES (?, ?)",
           INT(early->time_sum), INT(cuda_call_id(importer, early->correlation)));
}

static void write_pending_launches(struct importer *importer)
{
    g_autoptr(GPtrArray) launches = table_values(importer->cuda->launches);
    EACH_POINTER (const struct launch, launch, launches) {
        const char *mangled = text_of_key(importer, launch->record.name);
        g_autofree char *name = mangled ? demangle(mangled) : NULL;
        g_autofree char *brief = name ? name_in_short(name) : NULL;
        WRITE(importer->writer, pending_launch, launch->record.correlation, .call = launch->call,
              .name = writer_string(importer->writer, brief),
              .stream = stream_or_null(launch->record.stream));
    }
}

/* A launch during graph capture starts no kernel, so a process that captures is not judged. */
static void note_missing_kernels(struct importer *importer)
{
    int64_t missing = -importer->writer->last_ids[TABLE_kernel];
    g_autoptr(GPtrArray) functions = table_values(importer->cuda->functions);
    EACH_POINTER (const struct called_function, called, functions) {
        const struct function *function =
            function_of(DOMAIN_CUDA, text_of_key(importer, called->name));
        if (function_is(function, FN_BEGINS_CAPTURE | FN_ENDS_CAPTURE))
            return;
        if (function_is(function, FN_LAUNCHES) &&
            !function_is(function, FN_GRAPH | FN_HOST_FUNCTION))
            missing += called->successes; /* of a kernel, and not of a graph or a host function */
    }
    if (missing > 0 && importer->outcome.exited && !import_is_partial(importer))
        writer_note(importer->writer, NOTE_EVENTS_MISSING, "cuda",
                    "%" G_GINT64_FORMAT " launches have no kernel, as when another profiler has "
                    "taken CUPTI's buffers or an earlier kernel has faulted",
                    missing);
}

static void forget(struct importer *importer, uint32_t thread)
{
    call_of(importer, &(struct record){.thread = thread})->row.id = 0;
}

static void finish(struct importer *importer)
{
    static const char *const gpu_tables[] = {"kernel", "copy", "memset"};
    g_autoptr(GPtrArray) calls = table_values(importer->cuda->calls);
    EACH_POINTER (struct open_call, call, calls)
        close_call(importer, call, NULL);
    calls_flush(importer);
    for (size_t i = 0; i < G_N_ELEMENTS(gpu_tables); i++)
        db_execute(importer->writer->db,
                   "DELETE FROM %s WHERE EXISTS (SELECT 1 FROM retraction) AND "
                   "(2 * start_ns + duration_ns, call) IN (SELECT * FROM retraction); "
                   "UPDATE %s AS x SET call = (SELECT call FROM alias WHERE alias.id = x.call) "
                   "WHERE EXISTS (SELECT 1 FROM alias) AND call IN (SELECT id FROM alias)",
                   gpu_tables[i], gpu_tables[i]);
    write_pending_launches(importer);
    note_missing_kernels(importer);
    if (importer->cuda->untimed)
        writer_note(importer->writer, NOTE_EVENTS_MISSING, "cuda",
                    "%" G_GINT64_FORMAT " kernels or copies have no valid times, as when a program "
                    "exits without waiting for them or one faults; the analyses leave them out",
                    importer->cuda->untimed);
}

static const struct handler handlers[] = {
    HANDLER(RECORD_CUDA_ENTER, on_enter),
    HANDLER(RECORD_CUDA_EXIT, on_exit_call),
    HANDLER(RECORD_CUDA_ALIAS, on_alias),
    HANDLER(RECORD_CUDA_ADDRESSES, on_addresses),
    HANDLER_UNTIL(RECORD_CUDA_MEMORY, device, on_memory),
    HANDLER(RECORD_CUDA_OUT_OF_MEMORY, on_failed_allocation),
    HANDLER_UNTIL(RECORD_CUDA_SYNC, device, on_sync),
    HANDLER(RECORD_CUDA_LAUNCH, on_launch),
    HANDLER(RECORD_CUDA_GRAPH, on_graph),
    HANDLER(RECORD_KERNEL, on_kernel),
    HANDLER(RECORD_COPY, on_copy),
    HANDLER(RECORD_PEER_COPY, on_peer_copy),
    HANDLER(RECORD_HASH, on_hash),
    HANDLER(RECORD_MEMSET, on_memset),
    HANDLER(RECORD_MANAGED, on_managed),
    HANDLER(RECORD_RETRACTION, on_retraction),
    {0},
};

const struct part cuda_part = {start, finish, handlers, forget};
