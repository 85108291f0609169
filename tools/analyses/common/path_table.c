#include "tools/analyses/common/path_table.h"

#include <math.h>

#include "tools/base/arrays.h"
#include "tools/base/units.h"

#define SHARE_WORTH_NAMING 0.01
#define ROW_SHARE_MIN 0.001

struct share { /* keyed by site without its callers, name and kind */
    struct group_key key;
    double ns;
};

struct path {
    const struct graph *graph;
    double (*ns)[2]; /* by activity, and whether it is a gap */
};

static void add_link(void *state, struct link link)
{
    struct path *path = state;
    path->ns[NODE(path->graph, link.node)->activity][link.is_gap] += link.ns;
}

static int by_time(gconstpointer a, gconstpointer b)
{
    return COMPARE((*(struct share *const *)b)->ns, (*(struct share *const *)a)->ns);
}

static const char *kind_of(const struct share *share)
{
    return path_kind_name((enum path_kind)share->key.kind);
}

static double sum_up(const struct analysis_results *results, uint32_t last, struct groups *places,
                     struct groups *kinds)
{
    const struct graph *graph = results->links->graph;
    struct path path = {graph, g_malloc0_n(graph->activities->len, sizeof *path.ns)};
    double total = 0;
    critical_path_walk(graph, last, 0, UINT32_MAX, add_link, &path);
    for (guint i = 0; i < 2 * graph->activities->len; i++) {
        const struct activity *activity = ACTIVITY(graph, i / 2);
        double ns = path.ns[i / 2][i % 2];
        if (ns <= 0 || !activity->is_steady || (i % 2 && activity->stretch == STRETCH_UNKNOWN))
            continue;
        struct group_key key = {activity->site, activity->name, critical_path_kind(activity, i % 2),
                                0};
        if (i % 2 && activity->stretch != STRETCH_SHORT)
            key.second = NULL;
        if (i % 2 && activity->from) {
            key.first = host_codes_find(results->host_codes, activity->from, activity->site)->site;
            key.second = ((const struct site *)key.first)->place.function;
        }
        key.first = site_alone(key.first);
        ((struct share *)groups_get(places, key))->ns += ns;
        ((struct share *)groups_get(kinds, (struct group_key){.kind = key.kind}))->ns += ns;
        total += ns;
    }
    g_free(path.ns);
    g_ptr_array_sort(places->all, by_time);
    g_ptr_array_sort(kinds->all, by_time);
    return total;
}

static char *bound_in_words(const struct analysis_results *results, const struct share *top,
                            double total)
{
    const char *name = top->key.second;
    const char *label = site_label(top->key.first);
    struct words share = words_share(top->ns, total);
    if (top->key.kind != PATH_KERNELS)
        return g_strdup_printf("%s%s%s at %s, with %s of the critical path", kind_of(top),
                               name ? ", mostly in " : "", name ? name : "", label, share.text);
    const char *bound = g_hash_table_lookup(results->kernel_limits, name);
    return g_strdup_printf("the kernel %s, launched at %s, with %s of the critical path%s%s", name,
                           label, share.text, bound ? "; " : "", bound ? bound : "");
}

struct bound path_table_add(const struct analysis_results *results, uint32_t last)
{
    static const struct column columns[] = {{"kind", "kind", UNIT_TEXT},
                                            {"name", "name", UNIT_TEXT},
                                            {"path_ns", "time", UNIT_NS},
                                            {"share", "share", UNIT_SHARE},
                                            PLACE_COLUMNS};
    struct groups places = groups_new(sizeof(struct share));
    struct groups kinds = groups_new(sizeof(struct share));
    double total = sum_up(results, last, &places, &kinds);
    json_t *rows = DOCUMENT_TABLE(results->document, "critical_path",
                                  analysis_has_tables(results->context)
                                      ? "The critical path in steady state, without our overhead"
                                      : NULL,
                                  columns);
    EACH_POINTER (const struct share, share, places.all)
        if (share->ns >= ROW_SHARE_MIN * total)
            TABLE_ADD(rows, cell_text(kind_of(share)), cell_text(share->key.second),
                      json_integer(llround(share->ns)), cell_quotient(share->ns, total),
                      PLACE_CELLS(((const struct site *)share->key.first)->place));
    g_autoptr(GString) line = g_string_new(NULL);
    EACH_POINTER (const struct share, share, kinds.all)
        if (share->ns >= SHARE_WORTH_NAMING * total)
            g_string_append_printf(line, "%s%s %s", line->len ? ", " : "", kind_of(share),
                                   words_share(share->ns, total).text);
    if (line->len)
        document_say(results->document->opening, "Critical path: %s; %s", words_ns(total).text,
                     line->str);
    const struct share *top = total > 0 ? places.all->pdata[0] : NULL;
    struct bound bound = {top ? bound_in_words(results, top, total) : NULL, top ? top->ns : 0,
                          total};
    groups_clear(&places);
    groups_clear(&kinds);
    return bound;
}
