/* Gives each combination of kernel, grid, block and resources one row of `shape`. */
#include "tools/import/spool/importer.h"
#include "tools/import/symbols/demangle.h"

struct shapes {
    GHashTable *ids; /* by struct launch_shape */
    GPtrArray *all;
};

static guint hash_shape(gconstpointer shape)
{
    return (guint)XXH3_64bits(shape, sizeof(struct launch_shape));
}

static gboolean same_shape(gconstpointer a, gconstpointer b)
{
    return memcmp(a, b, sizeof(struct launch_shape)) == 0;
}

static void start(struct importer *importer)
{
    importer->shapes = g_new(struct shapes, 1);
    *importer->shapes = (struct shapes){g_hash_table_new(hash_shape, same_shape),
                                        g_ptr_array_new_with_free_func(g_free)};
}

int64_t shape_id(struct importer *importer, const struct launch_shape *shape)
{
    struct shapes *shapes = importer->shapes;
    int64_t id = AS_NUMBER(g_hash_table_lookup(shapes->ids, shape));
    if (!id) {
        struct launch_shape *copy = g_new(struct launch_shape, 1);
        *copy = *shape;
        g_ptr_array_add(shapes->all, copy);
        id = shapes->all->len;
        g_hash_table_insert(shapes->ids, copy, AS_POINTER(id));
    }
    return id;
}

static void write_shape(struct importer *importer, int64_t id, const struct launch_shape *shape)
{
    const char *mangled = text_of_key(importer, shape->name);
    g_autofree char *name = demangle(mangled ? mangled : LOST_NAME);
    g_autofree char *brief = name_in_short(name);
    DB_RUN(importer->db, "INSERT INTO shape VALUES (?, ?,?,?, ?,?,?, ?,?,?, ?,?,?,?)", INT(id),
           REF(string_of_text(importer, name)), REF(string_of_text(importer, brief)),
           REF(string_of_key(importer, shape->name)), INT(shape->grid[0]), INT(shape->grid[1]),
           INT(shape->grid[2]), INT(shape->block[0]), INT(shape->block[1]), INT(shape->block[2]),
           INT(shape->registers), INT(shape->static_shared_bytes), INT(shape->dynamic_shared_bytes),
           INT(shape->local_bytes));
}

static void finish(struct importer *importer)
{
    struct shapes *shapes = importer->shapes;
    for (guint i = 0; i < shapes->all->len; i++)
        write_shape(importer, i + 1, shapes->all->pdata[i]);
    g_hash_table_destroy(shapes->ids);
    g_ptr_array_unref(shapes->all);
    g_free(shapes);
}

static const struct handler no_handlers[] = {{0}};

const struct part shapes_part = {start, finish, no_handlers};
