/* Adds up the critical path in steady state, by kind and by place. */
#include <math.h>

#include "tools/engine/internal.h"

#define SHARE_WORTH_NAMING 0.01
#define ROW_SHARE_MIN 0.001

static void add_link(void *state, struct link link)
{
    double(*times)[2] = state; /* by activity, and whether it is a gap */
    times[link.activity][link.is_gap] += link.ns;
}

/* Fills two tables of struct group_sum, and returns the total. `places` is keyed by the site
 * without its callers, the name and the kind; `kinds` by the kind alone. */
static double sum_up(const struct analysis_results *results, uint32_t last, struct groups *places,
                     struct groups *kinds)
{
    const struct graph *graph = results->links->graph;
    double(*times)[2] = g_malloc0_n(graph->activities->len, sizeof *times);
    double total = 0;
    critical_path_walk(graph, last, 0, UINT32_MAX, add_link, times);
    for (guint i = 0; i < 2 * graph->activities->len; i++) {
        const struct activity *activity = ACTIVITY(graph, i / 2);
        double ns = times[i / 2][i % 2];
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
        GROUP(struct group_sum, places, key.first, key.second, key.kind)->sum += ns;
        GROUP(struct group_sum, kinds, NULL, NULL, key.kind)->sum += ns;
        total += ns;
    }
    g_free(times);
    groups_sort(places, offsetof(struct group_sum, sum));
    groups_sort(kinds, offsetof(struct group_sum, sum));
    return total;
}

GArray *path_table_add(const struct analysis_results *results, uint32_t last)
{
    static const struct column columns[] = {{"kind", "kind", UNIT_TEXT},
                                            {"name", "name", UNIT_TEXT},
                                            {"path_ns", "time", UNIT_NS},
                                            {"share", "share", UNIT_SHARE},
                                            PLACE_COLUMNS};
    SCOPED(groups) places = {0};
    SCOPED(groups) kinds = {0};
    double total = sum_up(results, last, &places, &kinds);
    json_t *rows = DOCUMENT_TABLE(results->document, "critical_path",
                                  analysis_has_tables(results->context)
                                      ? "The critical path in steady state, without our overhead"
                                      : NULL,
                                  columns);
    EACH_POINTER (const struct group_sum, place, places.all)
        if (place->sum >= ROW_SHARE_MIN * total)
            TABLE_ADD(rows, path_kind_name(place->key.kind), cell_text(place->key.second),
                      llround(place->sum), cell_quotient(place->sum, total),
                      PLACE_CELLS(((const struct site *)place->key.first)->place));
    g_autoptr(GString) line = g_string_new(NULL);
    EACH_POINTER (const struct group_sum, kind, kinds.all)
        if (kind->sum >= SHARE_WORTH_NAMING * total)
            g_string_append_printf(line, "%s%s %s", line->len ? ", " : "",
                                   path_kind_name(kind->key.kind),
                                   words_share(kind->sum, total).text);
    if (line->len)
        document_say(results->document->opening, "Critical path: %s; %s", words_ns(total).text,
                     line->str);
    GArray *all = ARRAY_OF(struct path_place);
    EACH_POINTER (const struct group_sum, place, places.all)
        g_array_append_val(all, ((struct path_place){place->key.first, place->key.second,
                                                     place->key.kind, place->sum}));
    return all;
}
