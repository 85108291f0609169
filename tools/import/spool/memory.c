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
    int64_t launch;
    struct access_record record;
};

struct memory_part {
    GHashTable *images;   /* by hash */
    GHashTable *launches; /* the id of each thread's latest measured launch */
    GHashTable *stacks;   /* ids, by the hash of an instruction */
    GArray *accesses, *out_of_bounds;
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
    GPtrArray *pool = importer->pool;
    importer->memory =
        POOL_STRUCT(pool, struct memory_part, pool_table(pool, free_image), pool_table(pool, NULL),
                    pool_table(pool, NULL), POOL_ARRAY(pool, struct pending_access),
                    POOL_ARRAY(pool, RECORD_BODY(RECORD_OUT_OF_BOUNDS)));
}

static void on_cubin(struct importer *importer, const struct record *record)
{
    const struct cubin_record *piece = record->body;
    struct image *image = table_entry(importer->memory->images, piece->cubin, sizeof *image);
    if (!image->bytes)
        *image = (struct image){.bytes = g_byte_array_new(), .size = piece->size};
    if (piece->offset == image->bytes->len)
        g_byte_array_append(image->bytes, (const guint8 *)record->tail, record->head.tail_size);
}

static void on_launch(struct importer *importer, const struct record *record)
{
    const struct sample_record *launch = record->body;
    const int64_t id =
        WRITE(importer->writer, measured_launch, .shape = shape_id(importer, &launch->shape),
              .blocks = launch->blocks, .sampled_blocks = launch->sampled_blocks,
              .stack = stack_of_key(importer, launch->stack), .ordinal = launch->ordinal);
    TABLE_SET(importer->memory->launches, record->thread, id);
}

static void on_access(struct importer *importer, const struct record *record)
{
    struct pending_access access = {TABLE_NUMBER(importer->memory->launches, record->thread),
                                    *(const struct access_record *)record->body};
    if (access.launch)
        g_array_append_val(importer->memory->accesses, access);
}

static void on_out_of_bounds(struct importer *importer, const struct record *record)
{
    g_array_append_vals(importer->memory->out_of_bounds, record->body, 1);
}

static struct cubin *cubin_of(struct importer *importer, uint64_t hash)
{
    struct image *image = TABLE_GET(importer->memory->images, hash);
    if (image && !image->was_opened && image->size && image->bytes->len == image->size) {
        image->was_opened = true;
        image->cubin = cubin_open(image->bytes->data, image->size);
    }
    return image ? image->cubin : NULL;
}

/* `image` is the hash of a cubin, and `function` is a key. Returns 0 if there is no line. */
static int64_t instruction_stack(struct importer *importer, uint64_t image, uint64_t function,
                                 uint64_t offset)
{
    const uint64_t instruction[] = {image, function, offset};
    gpointer id;
    if (g_hash_table_lookup_extended(importer->memory->stacks, AS_POINTER(HASH_OF(instruction)),
                                     NULL, &id))
        return AS_NUMBER(id);
    g_autoptr(GArray) frames = ARRAY_OF(struct frame);
    struct cubin *cubin = cubin_of(importer, image);
    const char *name = text_of_key(importer, function);
    if (cubin && name)
        cubin_resolve(cubin, name, offset, frames);
    id = AS_POINTER(frames->len ? stack_of_frames(importer, frames) : 0);
    TABLE_SET(importer->memory->stacks, HASH_OF(instruction), id);
    return AS_NUMBER(id);
}

/* The columns that accesses inside and outside of allocations share. */
#define PLACE_COLUMNS(record)                                                                    \
    .stack = instruction_stack(importer, (record)->cubin, (record)->function, (record)->offset), \
    .array_stack = stack_of_key(importer, (record)->array.stack),                                \
    .array_address = (record)->array.address, .array_bytes = (record)->array.bytes

static void write_access(struct importer *importer, int64_t launch,
                         const struct access_record *access)
{
    g_autoptr(GBytes) footprint = g_bytes_new_static(&access->footprint, sizeof access->footprint);
    WRITE(importer->writer, access, .launch = launch, PLACE_COLUMNS(access), .space = access->space,
          .op = access->op, .width = access->width, .requests = access->requests,
          .lanes = access->lanes, .bytes = access->bytes, .sectors = access->sectors,
          .ideal_sectors = access->ideal_sectors, .excess_sectors = access->excess_sectors,
          .footprint = access->space == SPACE_LOCAL ? NULL : footprint);
}

static void write_out_of_bounds(struct importer *importer,
                                const RECORD_BODY(RECORD_OUT_OF_BOUNDS) * all)
{
    const struct out_of_bounds_access *one = &all->access;
    WRITE(importer->writer, out_of_bounds, .shape = shape_id(importer, &all->shape),
          PLACE_COLUMNS(all), .launch_stack = stack_of_key(importer, all->launch_stack),
          .op = one->op, .width = one->width, .address = one->address, .block_x = one->block[0],
          .block_y = one->block[1], .block_z = one->block[2], .thread_x = one->thread[0],
          .thread_y = one->thread[1], .thread_z = one->thread[2], .is_freed = all->is_freed != 0,
          .accesses = all->accesses, .lowest = db_if(all->accesses, all->lowest),
          .highest = db_if(all->accesses, all->highest), .error = all->error);
}

static void finish(struct importer *importer)
{
    EACH (const struct pending_access, pending, importer->memory->accesses)
        write_access(importer, pending->launch, &pending->record);
    EACH (const RECORD_BODY(RECORD_OUT_OF_BOUNDS), record, importer->memory->out_of_bounds)
        write_out_of_bounds(importer, record);
    g_hash_table_remove_all(importer->memory->images); /* before the host's debug data is read */
}

static const struct handler handlers[] = {
    HANDLER(RECORD_CUBIN, on_cubin),
    HANDLER(RECORD_SAMPLE, on_launch),
    HANDLER(RECORD_ACCESS, on_access),
    HANDLER(RECORD_OUT_OF_BOUNDS, on_out_of_bounds),
    {0},
};

const struct part memory_part = {start, finish, handlers};
