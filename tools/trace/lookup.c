#include "tools/trace/lookup.h"

#include "tools/base/arrays.h"
#include "tools/base/groups.h"

struct lookup {
    struct db *db;
    int64_t recorded;               /* in nanoseconds since 1970 */
    GHashTable *functions, *shapes; /* by id */
    struct groups sites;            /* struct cached_site */
    struct stack_reader *stacks;
};

struct cached_site { /* keyed by the ids of a stack and a context */
    struct group_key key;
    const struct site *site;
};

struct lookup *lookup_new(struct db *db, const struct process *process)
{
    struct lookup lookup = {.db = db,
                            .recorded = process_start_date(process),
                            .functions = g_hash_table_new(NULL, NULL),
                            .shapes = g_hash_table_new(NULL, NULL),
                            .sites = groups_new(sizeof(struct cached_site)),
                            .stacks = stack_reader_new(db)};
    return copy_of(&lookup, sizeof lookup);
}

void lookup_free(struct lookup *lookup)
{
    g_hash_table_destroy(lookup->functions);
    g_hash_table_destroy(lookup->shapes);
    groups_clear(&lookup->sites);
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

/* Appends the user's frames of a stack, from the blamed one outwards. Returns its library. */
static const char *add_user_frames(struct lookup *lookup, int64_t stack, GPtrArray *user_frames)
{
    struct stack_row row;
    if (!stack || !DB_GET(lookup->db, stack, stack, &row))
        return NULL;
    const GPtrArray *frames = stack_reader_frames(lookup->stacks, &row);
    for (int64_t depth = row.blamed_depth; depth >= 0 && depth < frames->len; depth++)
        if (((const struct stack_frame *)frames->pdata[depth])->is_user)
            g_ptr_array_add(user_frames, frames->pdata[depth]);
    return row.library;
}

const struct site *lookup_site(struct lookup *lookup, int64_t stack, int64_t context)
{
    struct cached_site *cached =
        groups_get(&lookup->sites, (struct group_key){.kind = stack, .detail = context});
    if (!cached->site) {
        g_autoptr(GPtrArray) frames = g_ptr_array_new();
        add_user_frames(lookup, context, frames);
        const char *library = add_user_frames(lookup, stack, frames);
        cached->site = site_of_frames(frames, library, lookup->recorded);
    }
    return cached->site;
}
