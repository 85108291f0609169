#include "tools/import/spool/nccl_kernels.h"

#include "tools/import/spool/nccl_graphs.h"

/* Fills the table nccl_shape. Returns false if the process has run no kernel of NCCL. */
static bool list_shapes(struct db *db)
{
    bool has_shapes = false;
    db_execute(db, "CREATE TEMP TABLE nccl_shape (id INTEGER PRIMARY KEY, name)");
    DB_EACH (db, shape, shape, 0) {
        const char *name = db_string(db, shape.short_name);
        if (name && kernel_is_communication(name)) {
            DB_RUN(db, "INSERT INTO nccl_shape (id, name) VALUES (?, ?)", INT(shape.id),
                   TEXT(name));
            has_shapes = true;
        }
    }
    return has_shapes;
}

void nccl_kernels_join(struct writer *writer, bool is_whole)
{
    struct db *db = writer->db;
    if (!list_shapes(db) && !writer->last_ids[TABLE_nccl_op])
        return;
    if (!writer->last_ids[TABLE_nccl_member]) {
        writer_note(writer, NOTE_NCCL_MISSING, "nccl",
                    "NCCL's kernels are recorded, but not its operations; that takes NCCL 2.27 or "
                    "later, the probe nccl, and an NCCL_PROFILER_PLUGIN that is unset or can be "
                    "loaded");
        return;
    }
    db_execute(db, "CREATE TEMP TABLE nccl_kernel AS SELECT k.id, call, graph_node, name "
                   "FROM kernel k JOIN nccl_shape s ON s.id = k.shape; "
                   "CREATE INDEX nccl_kernel_by_call ON nccl_kernel (call); "
                   "UPDATE nccl_op SET kernel = (SELECT id FROM nccl_kernel "
                   "WHERE call = launch_call AND graph_node IS NULL)");
    nccl_graphs_add_replays(writer, is_whole);
    const int64_t left =
        db_number(db, DB_QUERY(db,
                               "SELECT count(*) FROM nccl_kernel WHERE (? OR graph_node) AND "
                               "id NOT IN (SELECT kernel FROM nccl_op WHERE kernel NOT NULL)",
                               INT(is_whole)));
    if (left)
        writer_note(writer, NOTE_NCCL_MISSING, "nccl",
                    "%" G_GINT64_FORMAT " kernels of NCCL have no known operation, as when a graph "
                    "was captured outside the window, or is a part of another graph",
                    left);
}
