/* TRANSITION: this whole file serves the readers that still use SQL. */
#include "tools/base/arrays.h"
#include "tools/trace/lookup.h"
#include "tools/trace/process_filter.h"

GHashTable *shapes_read(struct db *db, const struct process *process)
{
    GHashTable *shapes = g_hash_table_new(NULL, NULL);
    DB_EACH (db, shape, row, process->base) {
        const struct shape *shape = shape_of_row(db, &row);
        if (shape)
            g_hash_table_insert(shapes, AS_POINTER(row.id), (gpointer)shape);
    }
    return shapes;
}

GHashTable *sites_read(struct db *db, const struct process *process)
{
    GHashTable *sites = g_hash_table_new(NULL, NULL);
    g_autoptr(Lookup) lookup = lookup_new(db, process);
    DB_EACH (db, stack, row, process->base)
        g_hash_table_insert(sites, AS_POINTER(row.id), (gpointer)lookup_site(lookup, row.id, 0));
    return sites;
}

const struct site *site_of(GHashTable *sites, int64_t stack)
{
    const struct site *site = sites ? g_hash_table_lookup(sites, AS_POINTER(stack)) : NULL;
    return site ? site : site_unknown();
}

struct filter_times filter_times_read(const struct filter *filter, struct db *db,
                                      const struct process *process)
{
    g_autoptr(ProcessFilter) own = process_filter_new(filter, db, process);
    struct filter_times times = {own->from, own->until, own->ranges};
    own->ranges = (struct spans){0};
    return times;
}
