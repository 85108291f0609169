#include "tools/trace/shape.h"

#include "tools/base/arrays.h"
#include "tools/base/groups.h"
#include "tools/db/schema.h"

G_LOCK_DEFINE_STATIC(shapes);

static guint hash_shape(gconstpointer shape)
{
    return (guint)XXH3_64bits(shape, sizeof(struct shape));
}

static gboolean same_shape(gconstpointer a, gconstpointer b)
{
    return memcmp(a, b, sizeof(struct shape)) == 0;
}

const struct shape *shape_share(const struct shape *shape)
{
    static GHashTable *all;
    G_LOCK(shapes);
    if (!all)
        all = g_hash_table_new(hash_shape, same_shape);
    shape = intern_value(all, shape, sizeof *shape);
    G_UNLOCK(shapes);
    return shape;
}

GHashTable *shapes_read(struct db *db, const struct process *process)
{
    static const char query[] =
        "SELECT h.id, n.text, s.text, coalesce(m.text, n.text), grid_x, grid_y, grid_z, "
        "block_x, block_y, block_z, registers, static_shared_bytes + dynamic_shared_bytes, "
        "local_bytes FROM shape h JOIN string n ON n.id = h.name "
        "JOIN string s ON s.id = h.short_name LEFT JOIN string m ON m.id = h.mangled_name "
        "WHERE n.text NOTNULL AND s.text NOTNULL AND " OF_PROCESS("h.id");
    GHashTable *shapes = g_hash_table_new(NULL, NULL);
    for (sqlite3_stmt *row = DB_QUERY(db, query, INT(process->base)); db_next(db, row);) {
        struct shape shape = {db_text(row, 1),
                              db_text(row, 2),
                              db_text(row, 3),
                              .registers = db_int(row, 10),
                              .shared_bytes = db_int(row, 11),
                              .local_bytes = db_int(row, 12)};
        for (int axis = 0; axis < 3; axis++) {
            shape.grid[axis] = CLAMP(db_int(row, 4 + axis), 1, INT32_MAX);
            shape.block[axis] = CLAMP(db_int(row, 7 + axis), 1, UINT16_MAX);
        }
        g_hash_table_insert(shapes, AS_POINTER(db_int(row, 0)), (gpointer)shape_share(&shape));
    }
    return shapes;
}
