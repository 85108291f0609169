/* TRANSITION: this whole file serves the readers that still use SQL. */
#include "tools/base/arrays.h"
#include "tools/db/schema.h"
#include "tools/trace/filter.h"

static void in_range(sqlite3_context *context, int count, sqlite3_value **values)
{
    (void)count;
    int64_t time = MIN(sqlite3_value_int64(*values), FILTER_OPEN_END);
    sqlite3_result_int(context, spans_within(sqlite3_user_data(context), time, time + 1) > 0);
}

static void free_ranges(void *ranges)
{
    spans_clear(ranges);
    g_free(ranges);
}

static char *kernel_condition(const struct filter *filter, struct db *db,
                              const struct process *process)
{
    g_autoptr(GHashTable) shapes = shapes_read(db, process);
    GString *condition = g_string_new("shape IN (-1");
    GHashTableIter all;
    g_hash_table_iter_init(&all, shapes);
    for (gpointer id, shape; g_hash_table_iter_next(&all, &id, &shape);)
        if (g_hash_table_contains(filter->kernel_names, ((const struct shape *)shape)->name))
            g_string_append_printf(condition, ",%" G_GINT64_FORMAT, AS_NUMBER(id));
    return g_string_free(g_string_append_c(condition, ')'), FALSE);
}

/* What --kernel leaves of a table, besides the kernels themselves, is their launches. */
static const struct table_rule {
    const char *table, *time;
    bool is_launched;
    const char *with_kernels; /* NULL to choose by shape */
} rules[] = {
    {"kernel", "start_ns", true, NULL},
    {"copy", "start_ns", true, "0"},
    {"memset", "start_ns", true, "0"},
    {"cuda_call", "start_ns", false, "id IN (SELECT call FROM temp.kernel)"},
    {"acc_event", "start_ns", false,
     "root IN (SELECT e.root FROM temp.cuda_call c JOIN main.acc_event e ON e.id = c.acc_event)"},
    {"managed_event", "start_ns", false, "0"},
    {"nvtx_event", "start_ns", false, "0"},
    {"mpi_call", "start_ns", false, "0"},
    {"mpi_message", "time_ns", false, "0"},
    {"host_sample", "time_ns", false, "0"},
};

static void shadow(struct db *db, const char *table, const char *condition)
{
    db_execute(db, "CREATE TEMP VIEW %s AS SELECT * FROM main.%s x WHERE %s", table, table,
               condition);
}

static void shadow_events(const struct filter *filter, struct db *db, const struct process *process,
                          const char *kernels)
{
    struct filter_times times = filter_times_read(filter, db, process);
    struct spans *ranges = g_new(struct spans, 1);
    *ranges = times.ranges;
    sqlite3_create_function_v2(db_handle(db), "in_range", 1, SQLITE_UTF8, ranges, in_range, NULL,
                               NULL, free_ranges);
    g_autoptr(GString) condition = g_string_new(NULL);
    for (const struct table_rule *rule = rules; rule < rules + G_N_ELEMENTS(rules); rule++) {
        g_string_assign(condition, !kernels             ? "1"
                                   : rule->with_kernels ? rule->with_kernels
                                                        : kernels);
        if (filter->wish.has_time)
            g_string_append_printf(condition,
                                   " AND %s BETWEEN %" G_GINT64_FORMAT " AND %" G_GINT64_FORMAT,
                                   rule->time, times.from, times.until - 1);
        if (filter->wish.ranges)
            g_string_append_printf(
                condition,
                rule->is_launched
                    ? " AND in_range(coalesce((SELECT start_ns FROM main.cuda_call WHERE id = "
                      "x.call), %s))"
                    : " AND in_range(%s)",
                rule->time);
        shadow(db, rule->table, condition->str);
    }
    shadow(db, "mpi_collective", "EXISTS (SELECT 1 FROM temp.mpi_call WHERE id = x.posted_by)");
}

void filter_rows(const struct filter *filter, struct db *db, const struct process *process)
{
    if (!filter_hides_events(filter) || !db_check(db, NULL))
        return;
    g_autofree char *kernels = filter->kernel_names ? kernel_condition(filter, db, process) : NULL;
    if (process->pass == PASS_TIMELINE) {
        shadow_events(filter, db, process, kernels);
    } else if (kernels) {
        shadow(db, "sample", kernels);
        db_execute(db,
                   "DROP VIEW temp.access; CREATE TEMP VIEW access AS SELECT * FROM "
                   "main.old_access WHERE sample IN (SELECT id FROM temp.sample)"); /* TRANSITION */
    }
}
