#include "tools/db/stacks.h"

#include "tools/base/arrays.h"

struct callsite {
    int64_t parent;
    const struct stack_frame *frame;
};

struct stack_reader {
    struct db *db;
    GHashTable *callsites, *frames, *strings; /* by id */
    GPtrArray *result;
};

struct stack_reader *stack_reader_new(struct db *db)
{
    struct stack_reader reader = {db, g_hash_table_new_full(NULL, NULL, NULL, g_free),
                                  g_hash_table_new_full(NULL, NULL, NULL, g_free),
                                  g_hash_table_new(NULL, NULL), g_ptr_array_new()};
    return copy_of(&reader, sizeof reader);
}

void stack_reader_free(struct stack_reader *reader)
{
    g_hash_table_destroy(reader->callsites);
    g_hash_table_destroy(reader->frames);
    g_hash_table_destroy(reader->strings);
    g_ptr_array_unref(reader->result);
    g_free(reader);
}

const char *stack_reader_string(struct stack_reader *reader, int64_t id)
{
    const char *text = g_hash_table_lookup(reader->strings, AS_POINTER(id));
    if (!text && (text = db_string(reader->db, id)))
        g_hash_table_insert(reader->strings, AS_POINTER(id), (gpointer)text);
    return text;
}

static const struct stack_frame *frame_of(struct stack_reader *reader, int64_t id)
{
    struct stack_frame *frame = g_hash_table_lookup(reader->frames, AS_POINTER(id));
    if (frame)
        return frame;
    struct frame_row row;
    DB_GET(reader->db, frame, id, &row);
    frame = g_new(struct stack_frame, 1);
    *frame = (struct stack_frame){.kind = (enum frame_kind)row.kind,
                                  .function = stack_reader_string(reader, row.function),
                                  .file = stack_reader_string(reader, row.file),
                                  .module = stack_reader_string(reader, row.module),
                                  .source = stack_reader_string(reader, row.source),
                                  .line = (int)row.line,
                                  .address = row.address,
                                  .is_user = row.is_user};
    g_hash_table_insert(reader->frames, AS_POINTER(id), frame);
    return frame;
}

/* NULL if there is no such row. */
static const struct callsite *callsite_of(struct stack_reader *reader, int64_t id)
{
    struct callsite *callsite = g_hash_table_lookup(reader->callsites, AS_POINTER(id));
    struct callsite_row row;
    if (callsite || !id || !DB_GET(reader->db, callsite, id, &row))
        return callsite;
    callsite = g_new(struct callsite, 1);
    *callsite = (struct callsite){row.parent < id ? row.parent : 0, frame_of(reader, row.frame)};
    g_hash_table_insert(reader->callsites, AS_POINTER(id), callsite);
    return callsite;
}

const GPtrArray *stack_reader_frames(struct stack_reader *reader, const struct stack_row *stack)
{
    g_ptr_array_set_size(reader->result, 0);
    for (const struct callsite *callsite = callsite_of(reader, stack->callsite);
         callsite && reader->result->len < STACK_FRAMES_MAX;
         callsite = callsite_of(reader, callsite->parent))
        g_ptr_array_add(reader->result, (gpointer)callsite->frame);
    return reader->result;
}
