/* Imports CUDA calls and what ran on the GPU. A call's row id is its correlation id, so a kernel
 * can point at its call before that has been read. */
#include "tools/import/spool/importer.h"

struct open_call {
    bool is_open;
    uint32_t thread;
    struct cuda_enter_record enter;
    int64_t acc_event;
    struct cuda_addresses_record addresses;
};

struct cuda_part {
    GHashTable *calls; /* struct open_call, by thread */
    GHashTable *names; /* how many calls succeeded, by the key of their name */
    uint64_t untimed, kernels;
};

static void start(struct importer *importer)
{
    importer->cuda = g_new(struct cuda_part, 1);
    *importer->cuda = (struct cuda_part){g_hash_table_new_full(NULL, NULL, NULL, g_free),
                                         g_hash_table_new(NULL, NULL), 0, 0};
    db_execute(importer->db, "CREATE TEMP TABLE alias (id INTEGER PRIMARY KEY, call INTEGER); "
                             "CREATE TEMP TABLE retraction (time_sum INTEGER, call INTEGER, "
                             "PRIMARY KEY (time_sum, call))");
}

static struct open_call *call_of(struct importer *importer, const struct record *record)
{
    return thread_state(importer->cuda->calls, record, sizeof(struct open_call));
}

static int64_t call_id(const struct open_call *call)
{
    return call->is_open ? (uint32_t)call->enter.correlation : 0;
}

int64_t cuda_open_call(struct importer *importer, const struct record *record)
{
    return call_id(call_of(importer, record));
}

static void write_call(struct importer *importer, struct open_call *call,
                       const struct cuda_exit_record *exit)
{
    int64_t start_time = call->enter.time;
    int64_t duration = import_duration(importer, start_time, exit ? exit->time : start_time);
    gpointer name = AS_POINTER(call->enter.name);
    int64_t successes = AS_NUMBER(g_hash_table_lookup(importer->cuda->names, name));
    g_hash_table_insert(importer->cuda->names, name,
                        AS_POINTER(successes + (exit && !exit->result)));
    DB_RUN(importer->db, "INSERT OR IGNORE INTO cuda_call VALUES (?, ?,?,?, ?,?,?, ?,?,?)",
           INT(call_id(call)), REF(string_of_key(importer, call->enter.name)),
           REF(stack_of_key(importer, call->enter.stack)), INT(call->thread), INT(start_time),
           INT_IF(exit, duration), INT_IF(exit, exit ? exit->result : 0), REF(call->acc_event),
           REF((int64_t)call->addresses.source), REF((int64_t)call->addresses.destination));
    importer->lost += sqlite3_changes(db_handle(importer->db)) == 0;
    call->is_open = false;
}

static void on_enter(struct importer *importer, const struct record *record)
{
    struct open_call *call = call_of(importer, record);
    if (call->is_open)
        write_call(importer, call, NULL);
    *call = (struct open_call){.is_open = true,
                               .thread = record->thread,
                               .enter = *(const struct cuda_enter_record *)record->body,
                               .acc_event = acc_open_event(importer, record)};
}

static void on_exit_call(struct importer *importer, const struct record *record)
{
    const struct cuda_exit_record *exit = record->body;
    struct open_call *call = call_of(importer, record);
    if (call->is_open && call_id(call) == exit->correlation)
        write_call(importer, call, exit);
}

static void on_alias(struct importer *importer, const struct record *record)
{
    const struct cuda_alias_record *alias = record->body;
    DB_RUN(importer->db, "INSERT OR IGNORE INTO alias VALUES (?, ?)", INT(alias->correlation),
           REF(cuda_open_call(importer, record)));
}

static void on_addresses(struct importer *importer, const struct record *record)
{
    call_of(importer, record)->addresses = *(const struct cuda_addresses_record *)record->body;
}

static void on_memory(struct importer *importer, const struct record *record)
{
    static const char *const kinds[] = {
        [MEMORY_PINNED] = "pinned", [MEMORY_DEVICE] = "device", [MEMORY_MANAGED] = "managed"};
    const struct cuda_memory_record *memory = record->body;
    DB_RUN(importer->db, "INSERT INTO cuda_memory VALUES (NULL, ?,?,?,?,?)",
           REF(cuda_open_call(importer, record)), INT(memory->is_free != 0),
           TEXT(memory->kind < G_N_ELEMENTS(kinds) ? kinds[memory->kind] : NULL),
           INT(memory->address), INT_IF(!memory->is_free, memory->bytes));
}

static void on_refusal(struct importer *importer, const struct record *record)
{
    DB_RUN(importer->db, "INSERT INTO refusal VALUES (NULL, ?,?)",
           REF(cuda_open_call(importer, record)),
           INT(((const struct cuda_refusal_record *)record->body)->bytes));
}

static void on_sync(struct importer *importer, const struct record *record)
{
    const struct cuda_sync_record *sync = record->body;
    DB_RUN(importer->db, "INSERT INTO cuda_sync VALUES (NULL, ?,?,?,?)",
           REF(cuda_open_call(importer, record)), INT(sync->kind),
           INT_IF(sync->stream != NO_STREAM, sync->stream), REF((int64_t)sync->event));
}

static void on_stream(struct importer *importer, const struct record *record)
{
    const struct stream_record *stream = record->body;
    DB_RUN(importer->db, "INSERT INTO stream VALUES (NULL, ?,?,?)",
           INT_IF(stream->stream != NO_STREAM, stream->stream), INT(stream->handle),
           INT(stream->non_blocking));
}

static void on_device(struct importer *importer, const struct record *record)
{
    const struct device_record *device = record->body;
    g_autofree char *name = record_text(record);
    g_autoptr(GString) uuid = g_string_new("GPU");
    for (int i = 0; i < (int)sizeof device->uuid; i++)
        g_string_append_printf(uuid, i == 0 || (i >= 4 && i <= 10 && i % 2 == 0) ? "-%02x" : "%02x",
                               device->uuid[i]);
    DB_RUN(importer->db, "INSERT INTO device VALUES (NULL, ?,?,?,?,?, ?,?,?, ?,?,?,?,?, ?,?,?, ?)",
           INT(device->device), TEXT(name), TEXT(uuid->str), INT(device->major), INT(device->minor),
           INT(device->memory_bytes), REF((int64_t)device->memory_bandwidth),
           REF((int64_t)device->link_bandwidth), INT(device->multiprocessors),
           INT(device->threads_per_multiprocessor), INT(device->blocks_per_multiprocessor),
           INT(device->registers_per_multiprocessor), INT(device->shared_bytes_per_multiprocessor),
           INT(device->l2_bytes), INT(device->copy_engines), INT(device->clock_hz),
           INT(device->visible_devices));
}

/* Work with missing or reversed times is kept, so that counts stay right, but has no end. */
static int64_t span_duration(struct importer *importer, const struct gpu_span *span)
{
    if (span->start > 0 && span->end >= span->start)
        return import_duration(importer, span->start, span->end);
    importer->cuda->untimed++;
    return -1;
}

#define SPAN_VALUES(span, duration)                                            \
    REF((uint32_t)(span).correlation), INT((span).device), INT((span).stream), \
        INT_IF((span).start > 0, (span).start), INT_IF((duration) >= 0, duration)

static void on_kernel(struct importer *importer, const struct record *record)
{
    const struct kernel_record *kernel = record->body;
    int64_t duration = span_duration(importer, &kernel->span);
    importer->cuda->kernels++;
    if (duration >= 0 && !kernel->span.graph_node)
        launch_finished(importer, (uint32_t)kernel->span.correlation);
    DB_RUN(importer->db, "INSERT INTO kernel VALUES (NULL, ?,?,?,?,?, ?,?)",
           SPAN_VALUES(kernel->span, duration), INT(shape_id(importer, &kernel->shape)),
           REF((int64_t)kernel->span.graph_node));
}

static void on_copy(struct importer *importer, const struct record *record)
{
    const struct copy_record *copy = record->body;
    int64_t duration = span_duration(importer, &copy->span);
    DB_RUN(importer->db, "INSERT INTO copy VALUES (NULL, ?,?,?,?,?, ?,?,?,?,?)",
           SPAN_VALUES(copy->span, duration), INT(copy->bytes), INT(copy->direction),
           INT(copy->source_kind), INT(copy->destination_kind),
           REF((int64_t)copy->span.graph_node));
}

static void on_hash(struct importer *importer, const struct record *record)
{
    const struct hash_record *data = record->body;
    DB_RUN(importer->db, "INSERT OR IGNORE INTO fingerprint VALUES (?, ?,?,?,?)",
           INT((uint32_t)data->correlation), INT(data->hash), INT(record->thread), INT(data->start),
           INT(import_duration(importer, data->start, data->end)));
}

static void on_memset(struct importer *importer, const struct record *record)
{
    const struct memset_record *set = record->body;
    int64_t duration = span_duration(importer, &set->span);
    DB_RUN(importer->db, "INSERT INTO memset VALUES (NULL, ?,?,?,?,?, ?,?)",
           SPAN_VALUES(set->span, duration), INT(set->bytes), REF((int64_t)set->span.graph_node));
}

static void on_managed(struct importer *importer, const struct record *record)
{
    const struct managed_record *event = record->body;
    int64_t duration = import_duration(importer, event->start, event->end);
    DB_RUN(importer->db, "INSERT INTO managed_event VALUES (NULL, ?,?,?, ?,?, ?,?,?)",
           INT(event->kind), REF(event->cause),
           INT_IF(event->kind != MANAGED_CPU_FAULT, event->device), INT(event->start),
           INT(duration), INT(event->address), INT(event->amount),
           REF(stack_of_key(importer, event->stack)));
}

static void on_retraction(struct importer *importer, const struct record *record)
{
    const struct retraction_record *early = record->body;
    DB_RUN(importer->db, "INSERT OR IGNORE INTO retraction VALUES (?, ?)", INT(early->time_sum),
           INT((uint32_t)early->correlation));
}

/* Calls get the name that the programmer wrote: cuMemcpyHtoD_v2_ptds is cuMemcpyHtoD. */
static void respell_names(struct importer *importer)
{
    g_autoptr(GRegex) suffix = g_regex_new("(_v[0-9]+|_ptsz|_ptds)+$", 0, 0, NULL);
    GHashTableIter names;
    g_hash_table_iter_init(&names, importer->cuda->names);
    for (gpointer key; g_hash_table_iter_next(&names, &key, NULL);) {
        char *name = text_of_key(importer, (uint64_t)AS_NUMBER(key));
        g_autoptr(GMatchInfo) match = NULL;
        int end;
        if (name && g_regex_match(suffix, name, 0, &match) &&
            g_match_info_fetch_pos(match, 0, &end, NULL))
            name[end] = '\0';
    }
}

/* A launch during graph capture starts no kernel, so such a process is not judged. */
static void note_missing_kernels(struct importer *importer)
{
    int64_t missing = -(int64_t)importer->cuda->kernels;
    GHashTableIter names;
    g_hash_table_iter_init(&names, importer->cuda->names);
    for (gpointer key, successes; g_hash_table_iter_next(&names, &key, &successes);) {
        const char *name = text_of_key(importer, (uint64_t)AS_NUMBER(key));
        if (name && strstr(name, "Capture"))
            return;
        missing +=
            name && g_pattern_match_simple("*Launch*Kernel*", name) ? AS_NUMBER(successes) : 0;
    }
    if (missing > 0 && importer->outcome.exited && !importer->window_changes->len &&
        !importer->outcome.oldest.events_before)
        import_note(importer, "cuda",
                    "%" G_GINT64_FORMAT " launches have no kernel, as when another profiler has "
                    "taken CUPTI's buffers or an earlier kernel has faulted",
                    missing);
}

static void finish(struct importer *importer)
{
    static const char *const gpu_tables[] = {"kernel", "copy", "memset"};
    struct cuda_part *cuda = importer->cuda;
    GHashTableIter threads;
    g_hash_table_iter_init(&threads, cuda->calls);
    for (gpointer call; g_hash_table_iter_next(&threads, NULL, &call);)
        if (((struct open_call *)call)->is_open)
            write_call(importer, call, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(gpu_tables); i++)
        db_execute(importer->db,
                   "DELETE FROM %s WHERE EXISTS (SELECT 1 FROM retraction) AND "
                   "(2 * start_ns + duration_ns, call) IN (SELECT * FROM retraction); "
                   "UPDATE %s AS x SET call = (SELECT call FROM alias WHERE alias.id = x.call) "
                   "WHERE EXISTS (SELECT 1 FROM alias) AND call IN (SELECT id FROM alias)",
                   gpu_tables[i], gpu_tables[i]);
    respell_names(importer);
    note_missing_kernels(importer);
    if (cuda->untimed)
        import_note(importer, "cuda",
                    "%" G_GUINT64_FORMAT
                    " kernels or copies have no valid times, as when a program "
                    "exits without waiting for them or one faults; the analyses leave them out",
                    cuda->untimed);
    g_hash_table_destroy(cuda->calls);
    g_hash_table_destroy(cuda->names);
    g_free(cuda);
}

static const struct handler handlers[] = {
    {RECORD_CUDA_ENTER, sizeof(struct cuda_enter_record), on_enter},
    {RECORD_CUDA_EXIT, sizeof(struct cuda_exit_record), on_exit_call},
    {RECORD_CUDA_ALIAS, sizeof(struct cuda_alias_record), on_alias},
    {RECORD_CUDA_ADDRESSES, sizeof(struct cuda_addresses_record), on_addresses},
    {RECORD_CUDA_MEMORY, sizeof(struct cuda_memory_record), on_memory},
    {RECORD_CUDA_REFUSAL, sizeof(struct cuda_refusal_record), on_refusal},
    {RECORD_CUDA_SYNC, sizeof(struct cuda_sync_record), on_sync},
    {RECORD_STREAM, sizeof(struct stream_record), on_stream},
    {RECORD_DEVICE, sizeof(struct device_record), on_device},
    {RECORD_KERNEL, sizeof(struct kernel_record), on_kernel},
    {RECORD_COPY, sizeof(struct copy_record), on_copy},
    {RECORD_HASH, sizeof(struct hash_record), on_hash},
    {RECORD_MEMSET, sizeof(struct memset_record), on_memset},
    {RECORD_MANAGED, sizeof(struct managed_record), on_managed},
    {RECORD_RETRACTION, sizeof(struct retraction_record), on_retraction},
    {0},
};

const struct part cuda_part = {start, finish, handlers};
