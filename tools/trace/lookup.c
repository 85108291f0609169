#include "tools/trace/lookup.h"

#include "tools/base/arrays.h"
#include "tools/base/groups.h"

struct lookup {
    struct db *db;
    int64_t recorded;                       /* in nanoseconds since 1970 */
    GHashTable *functions, *shapes, *sites; /* by id */
    struct stack_reader *stacks;
};

struct lookup *lookup_new(struct db *db, const struct process *process)
{
    struct lookup lookup = {.db = db,
                            .recorded = process_start_date(process),
                            .functions = g_hash_table_new(NULL, NULL),
                            .shapes = g_hash_table_new(NULL, NULL),
                            .sites = g_hash_table_new(NULL, NULL),
                            .stacks = stack_reader_new(db)};
    return copy_of(&lookup, sizeof lookup);
}

void lookup_free(struct lookup *lookup)
{
    g_hash_table_destroy(lookup->functions);
    g_hash_table_destroy(lookup->shapes);
    g_hash_table_destroy(lookup->sites);
    stack_reader_free(lookup->stacks);
    g_free(lookup);
}

const char *lookup_string(struct lookup *lookup, int64_t id)
{
    return stack_reader_string(lookup->stacks, id);
}

const struct function *lookup_function(struct lookup *lookup, int64_t id)
{
    const struct function *function = g_hash_table_lookup(lookup->functions, AS_POINTER(id));
    if (function)
        return function;
    struct function_row row;
    DB_GET(lookup->db, function, id, &row);
    function = (uint64_t)row.domain < DOMAIN_COUNT ? function_of(row.domain, row.name)
                                                   : function_of(DOMAIN_CUDA, NULL);
    g_hash_table_insert(lookup->functions, AS_POINTER(id), (gpointer)function);
    return function;
}

const struct shape *lookup_shape(struct lookup *lookup, int64_t id)
{
    const struct shape *shape = g_hash_table_lookup(lookup->shapes, AS_POINTER(id));
    struct shape_row row;
    if (!shape && DB_GET(lookup->db, shape, id, &row) && (shape = shape_of_row(lookup->db, &row)))
        g_hash_table_insert(lookup->shapes, AS_POINTER(id), (gpointer)shape);
    return shape;
}

static const struct site *read_site(struct lookup *lookup, int64_t stack)
{
    struct stack_row row;
    if (!stack || !DB_GET(lookup->db, stack, stack, &row))
        return site_unknown();
    const GPtrArray *frames = stack_reader_frames(lookup->stacks, &row);
    g_autoptr(GPtrArray) own = g_ptr_array_new();
    for (guint depth = 0; depth < frames->len; depth++) {
        struct stack_frame *frame = frames->pdata[depth];
        if ((frame->is_user && row.blamed_depth >= 0 && depth >= row.blamed_depth) ||
            sites_blame_frame(frame))
            g_ptr_array_add(own, frame);
    }
    return site_of_frames(own, row.library, lookup->recorded);
}

const struct site *lookup_site(struct lookup *lookup, int64_t stack)
{
    const struct site *site = g_hash_table_lookup(lookup->sites, AS_POINTER(stack));
    if (!site)
        g_hash_table_insert(lookup->sites, AS_POINTER(stack),
                            (gpointer)(site = read_site(lookup, stack)));
    return site;
}
