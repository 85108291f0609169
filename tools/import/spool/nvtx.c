/* Imports NVTX events. Pushes nest per thread and domain. A start may end on any thread, so its
 * end may be read first. */
#include "tools/import/spool/importer.h"

struct half {
    struct nvtx_record record;
    uint32_t thread;
    int64_t id; /* 0 for an end */
};

struct nvtx_part {
    GHashTable *pushed;  /* arrays of struct half, by thread and domain */
    GHashTable *started; /* struct half, by range */
    int64_t last_id;
};

static void start(struct importer *importer)
{
    importer->nvtx = g_new(struct nvtx_part, 1);
    *importer->nvtx =
        (struct nvtx_part){g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref),
                           g_hash_table_new_full(NULL, NULL, NULL, g_free), 0};
}

/* `end` is 0 if there is none, and `depth` -1 outside the push/pop stack. */
static void write_event(struct importer *importer, const struct half *begin, int64_t end,
                        int64_t depth)
{
    const struct nvtx_record *event = &begin->record;
    int64_t duration = import_duration(importer, event->time, end ? end : event->time);
    DB_RUN(importer->db, "INSERT INTO nvtx_event VALUES (?,?, ?,?,?, ?,?, ?,?)", INT(begin->id),
           INT(event->kind == NVTX_MARK), REF(string_of_key(importer, event->domain)),
           REF(string_of_key(importer, event->name)), REF(event->category), INT(begin->thread),
           INT_IF(depth >= 0, depth), INT(event->time), INT_IF(end, duration));
}

static void push_or_pop(struct importer *importer, const struct half *half)
{
    gpointer key = AS_POINTER(half->record.domain ^ half->thread); /* the domain is a hash */
    GArray *stack = g_hash_table_lookup(importer->nvtx->pushed, key);
    if (!stack) {
        stack = ARRAY_OF(struct half);
        g_hash_table_insert(importer->nvtx->pushed, key, stack);
    }
    if (half->record.kind == NVTX_PUSH) {
        g_array_append_val(stack, *half);
    } else if (stack->len > 0) {
        guint top = stack->len - 1;
        write_event(importer, &g_array_index(stack, struct half, top), half->record.time, top);
        g_array_set_size(stack, top);
    }
}

static void start_or_end(struct importer *importer, const struct half *half)
{
    gpointer key = AS_POINTER(half->record.range);
    const struct half *other = g_hash_table_lookup(importer->nvtx->started, key);
    if (!other) {
        struct half *kept = g_new(struct half, 1);
        *kept = *half;
        g_hash_table_insert(importer->nvtx->started, key, kept);
    } else if (!half->id != !other->id) {
        write_event(importer, half->id ? half : other, (half->id ? other : half)->record.time, -1);
        g_hash_table_remove(importer->nvtx->started, key);
    }
}

static void on_event(struct importer *importer, const struct record *record)
{
    struct half half = {*(const struct nvtx_record *)record->body, record->thread, 0};
    enum nvtx_kind kind = half.record.kind;
    if (kind != NVTX_POP && kind != NVTX_END)
        half.id = ++importer->nvtx->last_id;
    if (kind == NVTX_PUSH || kind == NVTX_POP)
        push_or_pop(importer, &half);
    else if (kind == NVTX_START || kind == NVTX_END)
        start_or_end(importer, &half);
    else
        write_event(importer, &half, 0, -1);
}

static void on_resource_name(struct importer *importer, const struct record *record)
{
    const struct resource_name_record *name = record->body;
    DB_RUN(importer->db, "INSERT INTO resource_name VALUES (NULL, ?,?,?,?)",
           REF(string_of_key(importer, name->kind)), REF(string_of_key(importer, name->domain)),
           INT(name->handle), REF(string_of_key(importer, name->name)));
}

static void finish(struct importer *importer)
{
    GHashTableIter open;
    g_hash_table_iter_init(&open, importer->nvtx->pushed);
    for (gpointer value; g_hash_table_iter_next(&open, NULL, &value);) {
        const GArray *stack = value;
        for (guint depth = 0; depth < stack->len; depth++)
            write_event(importer, &g_array_index(stack, struct half, depth), 0, depth);
    }
    g_hash_table_iter_init(&open, importer->nvtx->started);
    for (gpointer half; g_hash_table_iter_next(&open, NULL, &half);)
        if (((struct half *)half)->id)
            write_event(importer, half, 0, -1);
    g_hash_table_destroy(importer->nvtx->pushed);
    g_hash_table_destroy(importer->nvtx->started);
    g_free(importer->nvtx);
}

static const struct handler handlers[] = {
    {RECORD_NVTX, sizeof(struct nvtx_record), on_event},
    {RECORD_RESOURCE_NAME, sizeof(struct resource_name_record), on_resource_name},
    {0},
};

const struct part nvtx_part = {start, finish, handlers};
