/* Lists the callers of a line that a finding reaches on several call paths. */
#include "tools/engine/internal.h"

#define CALLERS_NAMED 3

static int by_share(gconstpointer a, gconstpointer b)
{
    return by_double(b, a);
}

/* Keeps the paths to the finding's own line, and turns their times into shares. */
static void keep_own_paths(struct finding *finding)
{
    GArray *paths = finding->call_paths;
    double total = 0;
    guint kept = 0;
    EACH (const struct call_path, path, paths)
        if (path->site->place.file && same_place(&path->site->place, &finding->site.place)) {
            total += path->share;
            g_array_index(paths, struct call_path, kept++) = *path;
        }
    if (kept < 2 || total <= 0) {
        g_clear_pointer(&finding->call_paths, g_array_unref);
        return;
    }
    g_array_sort(g_array_set_size(paths, kept), by_share);
    EACH (struct call_path, path, paths)
        path->share /= total;
}

static int shared_callers(const struct finding *finding)
{
    int count = finding->site.caller_count;
    EACH (const struct call_path, path, finding->call_paths) {
        int same = 0;
        while (same < MIN(count, path->site->caller_count) &&
               same_place(&path->site->callers[same], &finding->site.callers[same]))
            same++;
        count = same;
    }
    return count;
}

void call_paths_list(struct finding *finding)
{
    keep_own_paths(finding);
    if (!finding->call_paths)
        return;
    const int level = finding->site.caller_count = shared_callers(finding);
    SCOPED(groups) callers = {0};
    EACH (const struct call_path, path, finding->call_paths)
        if (path->site->caller_count > level)
            GROUP(struct group_sum, &callers, site_alone(site_outer(path->site, level + 1)))->sum +=
                path->share;
    groups_sort(&callers, offsetof(struct group_sum, sum));
    const char *shown_source = NULL;
    const guint count = callers.all ? callers.all->len : 0;
    for (guint i = 0; count > 1 && i < MIN(count, CALLERS_NAMED); i++) {
        const struct group_sum *caller = callers.all->pdata[i];
        const struct site *site = caller->key.first;
        struct place place = site->place;
        place.source = place.source == shown_source ? NULL : place.source;
        shown_source = site->place.source;
        finding_add_place(finding, place, "Caller %u of %u, with %s of the time: %s%s%s.", i + 1,
                          count, words_share(caller->sum, 1).text, site_label(site),
                          site->place.function ? ", in " : "",
                          site->place.function ? site->place.function : "");
    }
}
