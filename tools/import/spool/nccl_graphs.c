/* A kernel of a graph names only its node, and a captured launch does not name the node that it
 * has made. But CUDA numbers a graph's nodes in the order of their making. So once a launch of the
 * graph has run all of NCCL's kernels, the n-th of them belongs to the n-th captured launch. */
#include "tools/import/spool/nccl_graphs.h"

#include "libtrace/format/records.h"
#include "tools/base/texts.h"

#define CAPTURED_LAUNCH (-1) /* beside the values of enum graph_op */

struct change { /* a row of the query in nccl_graphs_add_replays */
    int64_t call, op, thread, stream, graph, original;
};

struct node {
    const char *name; /* of the kernel, interned */
    GArray *ops;      /* struct nccl_op_row */
};

struct capture {
    int64_t thread, stream;
    GArray *nodes;
    GHashTable *numbers; /* of the nodes, from 1, by CUDA's id */
    int64_t launches;
};

struct run { /* of one kernel */
    int64_t kernel, graph_node;
    const char *name; /* interned */
};

struct graphs {
    struct writer *writer;
    bool is_whole;
    GPtrArray *pool;
    GPtrArray *open;      /* captures, the latest last */
    GHashTable *captures; /* by the handle of a graph */
};

/* A capture spreads to other streams through events, and any thread may launch into those. */
static struct capture *capture_around(const struct graphs *graphs, const struct change *change)
{
    struct capture *best = NULL;
    int best_fit = 0;
    EACH_POINTER (struct capture, capture, graphs->open) {
        const int fit =
            2 * (capture->stream == change->stream) + (capture->thread == change->thread);
        if (fit >= best_fit) {
            best = capture;
            best_fit = fit;
        }
    }
    return best;
}

/* Returns NULL if the stream has no open capture. */
static struct capture *end_capture(struct graphs *graphs, int64_t stream)
{
    for (guint i = 0; i < graphs->open->len; i++)
        if (((const struct capture *)graphs->open->pdata[i])->stream == stream)
            return g_ptr_array_remove_index(graphs->open, i);
    return NULL;
}

static void begin_capture(struct graphs *graphs, const struct change *change)
{
    end_capture(graphs, change->stream); /* one that has failed */
    g_ptr_array_add(graphs->open, POOL_STRUCT(graphs->pool, struct capture, change->thread,
                                              change->stream, POOL_ARRAY(graphs->pool, struct node),
                                              pool_table(graphs->pool, NULL), 0));
}

static void add_node(struct graphs *graphs, const struct change *launch, const char *name)
{
    struct db *db = graphs->writer->db;
    struct capture *capture = capture_around(graphs, launch);
    if (!capture)
        return;
    const struct node node = {name, POOL_ARRAY(graphs->pool, struct nccl_op_row)};
    sqlite3_stmt *row =
        DB_QUERY(db, "SELECT op FROM nccl_captured WHERE call = ? ORDER BY op", INT(launch->call));
    for (struct nccl_op_row op; db_next(db, row);)
        if (DB_GET(db, nccl_op, db_int(row, 0), &op))
            g_array_append_val(node.ops, op);
    g_array_append_val(capture->nodes, node);
}

static GArray *runs_of(struct db *db, int64_t call)
{
    GArray *runs = ARRAY_OF(struct run);
    sqlite3_stmt *row = DB_QUERY(
        db, "SELECT id, graph_node, name FROM nccl_kernel WHERE call = ? ORDER BY 2", INT(call));
    while (db_next(db, row))
        ARRAY_ADD(runs, ((struct run){db_int(row, 0), db_int(row, 1), intern(db_text(row, 2))}));
    return runs;
}

/* Returns false if the graph has other kernels than were captured. */
static bool learn_nodes(struct capture *capture, const GArray *runs)
{
    if (runs->len != capture->nodes->len)
        return runs->len < capture->nodes->len;
    for (guint i = 0; i < runs->len; i++)
        if (g_array_index(runs, struct run, i).name !=
            g_array_index(capture->nodes, struct node, i).name)
            return false;
    for (guint i = 0; i < runs->len; i++)
        TABLE_SET(capture->numbers, g_array_index(runs, struct run, i).graph_node, i + 1);
    return true;
}

static void add_launch(struct graphs *graphs, struct capture *capture, int64_t call)
{
    g_autoptr(GArray) runs = runs_of(graphs->writer->db, call);
    capture->launches++;
    if (!learn_nodes(capture, runs))
        return;
    int64_t *kernels = g_new0(int64_t, capture->nodes->len + 1); /* by number */
    EACH (const struct run, run, runs)
        kernels[TABLE_NUMBER(capture->numbers, run->graph_node)] = run->kernel;
    for (guint i = 0; i < capture->nodes->len; i++) {
        if (!kernels[i + 1] && !graphs->is_whole)
            continue;
        EACH (const struct nccl_op_row, op, g_array_index(capture->nodes, struct node, i).ops) {
            struct nccl_op_row replay = *op;
            replay.id = 0;
            replay.kernel = kernels[i + 1];
            replay.launch_call = call;
            replay.replay = capture->launches;
            writer_put(graphs->writer, TABLE_nccl_op, &replay);
        }
    }
    g_free(kernels);
}

static void apply(struct graphs *graphs, const struct change *change)
{
    struct capture *capture = TABLE_GET(graphs->captures, change->graph);
    switch (change->op) {
    case GRAPH_BEGIN_CAPTURE:
        begin_capture(graphs, change);
        break;
    case GRAPH_END_CAPTURE:
        capture = end_capture(graphs, change->stream);
        TABLE_SET(graphs->captures, change->graph, capture);
        break;
    case GRAPH_COPY:
        capture = change->original ? TABLE_GET(graphs->captures, change->original) : NULL;
        TABLE_SET(graphs->captures, change->graph, capture);
        break;
    case GRAPH_LAUNCH:
        if (capture && capture->nodes->len)
            add_launch(graphs, capture, change->call);
        break;
    default:
        break;
    }
}

void nccl_graphs_add_replays(struct writer *writer, bool is_whole)
{
    struct db *db = writer->db;
    g_autoptr(GPtrArray) pool = POOL_NEW();
    g_autoptr(GPtrArray) open = g_ptr_array_new();
    struct graphs graphs = {writer, is_whole, pool, open, pool_table(pool, NULL)};
    db_execute(db, "CREATE TEMP TABLE nccl_captured AS "
                   "SELECT id AS op, launch_call AS call FROM nccl_op WHERE is_captured; "
                   "CREATE INDEX nccl_captured_by_call ON nccl_captured (call)");
    sqlite3_stmt *row =
        DB_QUERY(db,
                 "SELECT call, op, thread, stream, graph, original, NULL FROM graph_change "
                 "WHERE EXISTS (SELECT 1 FROM nccl_captured) UNION ALL "
                 "SELECT call, ?, thread, stream, 0, 0, (SELECT text FROM string WHERE id = name) "
                 "FROM pending_launch JOIN api_call c ON c.id = call "
                 "WHERE call IN (SELECT call FROM nccl_captured) ORDER BY 1",
                 INT(CAPTURED_LAUNCH));
    while (db_next(db, row)) {
        const struct change change = {db_int(row, 0), db_int(row, 1), db_int(row, 2),
                                      db_int(row, 3), db_int(row, 4), db_int(row, 5)};
        if (change.op == CAPTURED_LAUNCH)
            add_node(&graphs, &change, intern(db_text(row, 6)));
        else
            apply(&graphs, &change);
    }
}
