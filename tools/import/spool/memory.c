/* Imports the memory pass. Instructions get their source lines at the end, from the cubins. */
#include "tools/import/spool/importer.h"
#include "tools/import/symbols/cubin.h"

struct image {
    GByteArray *bytes;
    uint64_t size; /* when whole */
    bool was_opened;
    struct cubin *cubin;
};

struct pending_access {
    int64_t sample;
    struct access_record record;
};

struct memory_part {
    GHashTable *images;  /* by hash */
    GHashTable *samples; /* each thread's latest */
    GArray *accesses, *strays;
    int64_t last_sample;
};

static void free_image(gpointer data)
{
    struct image *image = data;
    g_clear_pointer(&image->cubin, cubin_close);
    g_byte_array_unref(image->bytes);
    g_free(image);
}

static void start(struct importer *importer)
{
    importer->memory = g_new(struct memory_part, 1);
    *importer->memory = (struct memory_part){
        g_hash_table_new_full(NULL, NULL, NULL, free_image), g_hash_table_new(NULL, NULL),
        ARRAY_OF(struct pending_access), ARRAY_OF(struct stray_record), 0};
}

static void on_cubin(struct importer *importer, const struct record *record)
{
    const struct cubin_record *piece = record->body;
    struct image *image = g_hash_table_lookup(importer->memory->images, AS_POINTER(piece->cubin));
    if (!image) {
        image = g_new(struct image, 1);
        *image = (struct image){.bytes = g_byte_array_new(), .size = piece->size};
        g_hash_table_insert(importer->memory->images, AS_POINTER(piece->cubin), image);
    }
    if (piece->offset == image->bytes->len)
        g_byte_array_append(image->bytes, (const guint8 *)record->tail, record->head.tail_size);
}

static void on_sample(struct importer *importer, const struct record *record)
{
    const struct sample_record *sample = record->body;
    int64_t id = ++importer->memory->last_sample;
    g_hash_table_insert(importer->memory->samples, AS_POINTER(record->thread), AS_POINTER(id));
    DB_RUN(importer->db, "INSERT INTO sample VALUES (?,?,?,?,?,?)", INT(id),
           INT(shape_id(importer, &sample->shape)), INT(sample->blocks),
           INT(sample->sampled_blocks), REF(stack_of_key(importer, sample->stack)),
           INT(sample->ordinal));
}

static void on_access(struct importer *importer, const struct record *record)
{
    struct pending_access access = {
        AS_NUMBER(g_hash_table_lookup(importer->memory->samples, AS_POINTER(record->thread))),
        *(const struct access_record *)record->body};
    if (access.sample)
        g_array_append_val(importer->memory->accesses, access);
}

static void on_stray(struct importer *importer, const struct record *record)
{
    g_array_append_vals(importer->memory->strays, record->body, 1);
}

static struct cubin *cubin_of(struct importer *importer, uint64_t hash)
{
    struct image *image = g_hash_table_lookup(importer->memory->images, AS_POINTER(hash));
    if (image && !image->was_opened && image->size && image->bytes->len == image->size) {
        image->was_opened = true;
        image->cubin = cubin_open(image->bytes->data, image->size);
    }
    return image ? image->cubin : NULL;
}

struct instruction {
    uint64_t cubin, function, offset;
};

#define INSTRUCTION_OF(record) \
    ((struct instruction){(record)->cubin, (record)->function, (record)->offset})

static int64_t instruction_stack(struct importer *importer, struct instruction instruction,
                                 GHashTable *known)
{
    gpointer key = AS_POINTER(XXH3_64bits(&instruction, sizeof instruction));
    gpointer id;
    if (g_hash_table_lookup_extended(known, key, NULL, &id))
        return AS_NUMBER(id);
    g_autoptr(GArray) frames = ARRAY_OF(struct frame);
    struct cubin *cubin = cubin_of(importer, instruction.cubin);
    const char *function = text_of_key(importer, instruction.function);
    if (cubin && function)
        cubin_resolve(cubin, function, instruction.offset, frames);
    id = AS_POINTER(frames->len ? stack_of_frames(importer, frames) : 0);
    g_hash_table_insert(known, key, id);
    return AS_NUMBER(id);
}

static void write_stray(struct importer *importer, const struct stray_record *stray,
                        GHashTable *stacks)
{
    const struct stray_access *access = &stray->access;
    DB_RUN(importer->db,
           "INSERT INTO stray VALUES (NULL, ?,?,?, ?,?,?, ?,?,?, ?,?,?, ?,?,?,?, ?,?,?,?)",
           INT(shape_id(importer, &stray->shape)), REF(stack_of_key(importer, stray->launch_stack)),
           REF(instruction_stack(importer, INSTRUCTION_OF(stray), stacks)), INT(access->op),
           INT(access->width), INT(access->address), INT(access->block[0]), INT(access->block[1]),
           INT(access->block[2]), INT(access->thread[0]), INT(access->thread[1]),
           INT(access->thread[2]), REF(stack_of_key(importer, stray->array.stack)),
           REF((int64_t)stray->array.address), REF((int64_t)stray->array.bytes),
           INT(stray->is_freed != 0), REF((int64_t)stray->accesses),
           INT_IF(stray->accesses, stray->lowest), INT_IF(stray->accesses, stray->highest),
           REF(stray->error));
}

static void finish(struct importer *importer)
{
    struct memory_part *memory = importer->memory;
    g_autoptr(GHashTable) stacks = g_hash_table_new(NULL, NULL);
    EACH (const struct pending_access, pending, memory->accesses) {
        const struct access_record *access = &pending->record;
        DB_RUN(importer->db, "INSERT INTO access VALUES (NULL, ?,?, ?,?,?, ?,?,?,?,?,?, ?,?,?, ?)",
               INT(pending->sample),
               REF(instruction_stack(importer, INSTRUCTION_OF(access), stacks)), INT(access->space),
               INT(access->op), INT(access->width), INT(access->requests), INT(access->lanes),
               INT(access->bytes), INT(access->sectors), INT(access->ideal_sectors),
               INT(access->excess_sectors), REF(stack_of_key(importer, access->array.stack)),
               REF((int64_t)access->array.address), REF((int64_t)access->array.bytes),
               BLOB(access->space == SPACE_LOCAL ? NULL : &access->footprint,
                    sizeof access->footprint));
    }
    EACH (const struct stray_record, stray, memory->strays)
        write_stray(importer, stray, stacks);
    g_array_unref(memory->strays);
    g_hash_table_destroy(memory->images);
    g_hash_table_destroy(memory->samples);
    g_array_unref(memory->accesses);
    g_free(memory);
}

static const struct handler handlers[] = {
    {RECORD_CUBIN, sizeof(struct cubin_record), on_cubin},
    {RECORD_SAMPLE, sizeof(struct sample_record), on_sample},
    {RECORD_ACCESS, sizeof(struct access_record), on_access},
    {RECORD_STRAY, sizeof(struct stray_record), on_stray},
    {0},
};

const struct part memory_part = {start, finish, handlers};
