#include "tools/trace/filter_names.h"

#include "tools/base/arrays.h"
#include "tools/base/units.h"

#define NAMES_LISTED 20
#define NAME_SHOWN 60 /* characters */

/* Lists the first names of a set, for a message. The caller frees the text. */
static char *list_of(GHashTable *names)
{
    g_autoptr(GList) sorted = g_list_sort(g_hash_table_get_keys(names), (GCompareFunc)strcmp);
    GString *list = g_string_new(NULL);
    guint count = 0;
    for (const GList *item = sorted; item && count < NAMES_LISTED; item = item->next, count++) {
        const char *name = item->data;
        bool is_long = g_utf8_strlen(name, -1) > NAME_SHOWN;
        g_autofree char *shown = is_long ? g_utf8_substring(name, 0, NAME_SHOWN) : g_strdup(name);
        g_string_append_printf(list, "%s'%s%s'", count ? ", " : "", shown, is_long ? "*" : "");
    }
    if (count < g_hash_table_size(names))
        g_string_append_printf(list, " and %s more, which `warptrace summary --all` lists",
                               words_count(g_hash_table_size(names) - count).text);
    return g_string_free(list, FALSE);
}

/* Adds a text to `unmatched` for each pattern in `missed`. Fails if those are all of `patterns`. */
static bool report_missed(struct filter *filter, const GPtrArray *patterns, const GPtrArray *missed,
                          const char *what, GHashTable *names, GError **error)
{
    g_autofree char *list = missed->len ? list_of(names) : NULL;
    EACH_POINTER (const char, pattern, missed)
        g_ptr_array_add(filter->unmatched,
                        g_strdup_printf("no %s matches '%s'; %s%s", what, pattern,
                                        *list ? "there are " : "none was recorded", list));
    return missed->len < patterns->len ||
           NO_MATCH(error, "%s", (char *)filter->unmatched->pdata[filter->unmatched->len - 1]);
}

enum closeness {
    IS_THE_NAME, /* perhaps without its namespace or template arguments */
    IS_IN_THE_NAME,
    CLOSENESS_COUNT
};

static bool kernel_matches(const char *pattern, const struct shape *shape, enum closeness closeness)
{
    if (closeness == IS_IN_THE_NAME)
        return strstr(shape->name, pattern);
    g_autofree char *bare = g_strndup(shape->short_name, strcspn(shape->short_name, "<"));
    const char *colon = strrchr(bare, ':');
    return strcmp(pattern, shape->name) == 0 || strcmp(pattern, shape->mangled_name) == 0 ||
           g_pattern_match_simple(pattern, shape->short_name) ||
           g_pattern_match_simple(pattern, bare) ||
           (colon && g_pattern_match_simple(pattern, colon + 1));
}

static bool read_kernels(const struct selection *selection, GHashTable *kernels, GError **error)
{
    g_autoptr(GPtrArray) runs = selection_runs(selection);
    EACH_POINTER (const struct run, run, runs) {
        EACH (const struct process, process, run->processes) {
            struct db *db = db_open(process->file);
            DB_EACH (db, shape, row, process->base) {
                const struct shape *shape = shape_of_row(db, &row);
                if (shape)
                    g_hash_table_insert(kernels, (gpointer)shape->name, (gpointer)shape);
            }
            if (!db_close(db, error))
                return false;
        }
    }
    return true;
}

/* An exact match wins. The pattern `add` means only the kernel `add` if there is one, and otherwise
 * it means `add_rows` and `add_columns`. */
static bool choose_kernels(const char *pattern, const GList *shapes, GHashTable *chosen)
{
    bool found = false;
    for (enum closeness closeness = 0; !found && closeness < CLOSENESS_COUNT; closeness++) {
        for (const GList *item = shapes; item; item = item->next) {
            const struct shape *shape = item->data;
            if (kernel_matches(pattern, shape, closeness)) {
                g_hash_table_add(chosen, (gpointer)shape->name);
                found = true;
            }
        }
    }
    return found;
}

bool filter_find_kernels(struct filter *filter, const struct selection *selection, GError **error)
{
    g_autoptr(GHashTable) kernels = g_hash_table_new(NULL, NULL);
    if (!read_kernels(selection, kernels, error))
        return false;
    g_autoptr(GList) shapes = g_hash_table_get_values(kernels);
    g_autoptr(GHashTable) names = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) missed = g_ptr_array_new();
    for (const GList *item = shapes; item; item = item->next)
        g_hash_table_add(names, (gpointer)((const struct shape *)item->data)->short_name);
    filter->kernel_names = g_hash_table_new(NULL, NULL);
    EACH_POINTER (char, pattern, filter->options.kernels)
        if (!choose_kernels(pattern, shapes, filter->kernel_names))
            g_ptr_array_add(missed, pattern);
    return report_missed(filter, filter->options.kernels, missed, "kernel", names, error);
}

/* `domain` may be NULL. */
static bool range_matches(const char *pattern, const char *domain, const char *name)
{
    if (g_pattern_match_simple(pattern, name))
        return true;
    g_autofree char *both = domain ? g_strconcat(domain, ": ", name, NULL) : NULL;
    return both && g_pattern_match_simple(pattern, both);
}

struct range_name { /* keyed by the ids of a domain and a name */
    struct group_key key;
    const char *domain, *name;
    bool is_chosen;
};

struct groups range_names_new(void)
{
    return groups_new(sizeof(struct range_name));
}

bool range_is_chosen(struct groups *names, struct lookup *lookup, const struct nvtx_event_row *row,
                     const GPtrArray *patterns)
{
    struct range_name *range =
        groups_get(names, (struct group_key){.kind = row->domain, .detail = row->name});
    if (!range->name) {
        const char *name = lookup_string(lookup, row->name);
        range->name = name ? name : "";
        range->domain = lookup_string(lookup, row->domain);
        EACH_POINTER (const char, pattern, patterns)
            range->is_chosen |= range_matches(pattern, range->domain, range->name);
    }
    return range->is_chosen;
}

/* Most often the first process has all the ranges, and the others need not be read. */
bool filter_find_ranges(struct filter *filter, const struct selection *selection, GError **error)
{
    g_autoptr(GHashTable) names = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) missed = g_ptr_array_new();
    EACH_POINTER (char, pattern, filter->options.ranges)
        g_ptr_array_add(missed, pattern);
    EACH (const struct process, process, selection->runs[PASS_TIMELINE]->processes) {
        if (!missed->len)
            break;
        struct db *db = db_open(process->file);
        g_autoptr(Lookup) lookup = lookup_new(db, process);
        struct groups ranges = range_names_new();
        DB_EACH (db, nvtx_event, row, process->base)
            if (!row.is_mark)
                range_is_chosen(&ranges, lookup, &row, missed);
        EACH_POINTER (const struct range_name, range, ranges.all) {
            g_hash_table_add(names, (gpointer)range->name);
            for (guint i = missed->len; range->is_chosen && i-- > 0;)
                if (range_matches(missed->pdata[i], range->domain, range->name))
                    g_ptr_array_remove_index(missed, i);
        }
        groups_clear(&ranges);
        if (!db_close(db, error))
            return false;
    }
    return report_missed(filter, filter->options.ranges, missed, "NVTX range", names, error);
}
