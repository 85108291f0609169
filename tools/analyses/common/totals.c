#include "tools/analyses/common/totals.h"

#define NEARLY_AS_MUCH 0.66
#define LINES_NAMED 4

static void add_process(struct totals *totals, const struct process *process)
{
    if (process == totals->last_added)
        return;
    totals->last_added = process;
    if (!totals->processes)
        totals->processes = g_ptr_array_new();
    guint at = 0;
    for (guint high = totals->processes->len; at < high;) {
        guint middle = at + (high - at) / 2;
        if ((const struct process *)totals->processes->pdata[middle] < process)
            at = middle + 1;
        else
            high = middle;
    }
    if (at == totals->processes->len || totals->processes->pdata[at] != process)
        g_ptr_array_insert(totals->processes, (int)at, (gpointer)process);
}

void totals_add(struct totals *totals, const struct process *process, const struct site *site,
                int64_t ns)
{
    add_process(totals, process);
    if (site)
        GROUP(struct group_sum, &totals->paths, site)->sum += (double)ns;
    totals->count++;
    totals->total_ns += ns;
}

static void add_sums(struct totals *totals, const struct totals *more, double factor)
{
    EACH_POINTER (const struct process, process, more->processes)
        add_process(totals, process);
    EACH_POINTER (const struct group_sum, path, more->paths.all)
        GROUP(struct group_sum, &totals->paths, path->key.first)->sum += factor * path->sum;
    totals->count += more->count;
    totals->total_ns += (int64_t)(factor * (double)more->total_ns);
}

void totals_merge(struct totals *totals, struct totals *more)
{
    add_sums(totals, more, 1);
    remedy_take(&totals->remedy, &more->remedy);
    totals_clear(more);
}

void totals_add_scaled(struct totals *totals, const struct totals *more, double factor)
{
    add_sums(totals, more, factor);
    remedy_add_copy(&totals->remedy, &more->remedy, 0, factor);
}

void totals_wire(struct wire *wire, struct totals *totals)
{
    const struct totals more = WIRED(wire, *totals);
    const struct process *process = wire_pointer(wire, AS_PROCESS, more.last_added);
    if (process)
        add_process(totals, process);
    totals->count += more.count;
    totals->total_ns += more.total_ns;
    wire_sums(wire, &totals->paths, AS_SITE, AS_IT_IS);
    remedy_wire(wire, &totals->remedy);
}

const struct site *totals_site(const struct totals *totals)
{
    double most = 0;
    EACH_POINTER (const struct group_sum, path, totals->paths.all)
        most = MAX(most, path->sum);
    EACH_POINTER (const struct group_sum, path, totals->paths.all)
        if (path->sum >= NEARLY_AS_MUCH * most)
            return path->key.first;
    return NULL;
}

const char *list_sentence(const char *lead, const GPtrArray *texts, guint shown)
{
    g_autoptr(GString) list = g_string_new(lead);
    for (guint i = 0; i < MIN(texts->len, shown); i++)
        g_string_append_printf(list, i ? ", %s" : "%s", (const char *)texts->pdata[i]);
    if (texts->len > shown)
        g_string_append_printf(list, " and %u more", texts->len - shown);
    return texts->len ? interned("%s.", list->str) : "";
}

const char *totals_other_lines(const struct totals *totals)
{
    g_autoptr(GHashTable) named = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) labels = g_ptr_array_new();
    const struct site *first = totals_site(totals);
    g_hash_table_add(named, (gpointer)(first ? site_label(first) : NULL));
    EACH_POINTER (const struct group_sum, path, totals->paths.all)
        if (g_hash_table_add(named, (gpointer)site_label(path->key.first)))
            g_ptr_array_add(labels, (gpointer)site_label(path->key.first));
    return list_sentence(" The same fix covers ", labels, LINES_NAMED);
}

const char *totals_ranks(const struct totals *totals)
{
    g_autofree char *label = processes_label(totals->processes);
    return intern(label);
}

const char *mean_words(int64_t total_ns, int64_t count)
{
    return interned("%s%s", words_ns((double)total_ns / (double)count).text,
                    count > 1 ? " on average" : "");
}

struct finding *totals_finding(struct totals *totals, struct analysis_results *results,
                               enum finding_id id, const char *fix)
{
    const struct site *site = totals_site(totals);
    GArray *all = g_array_set_size(results->candidates, results->candidates->len + 1);
    struct candidate *candidate = &g_array_index(all, struct candidate, all->len - 1);
    struct finding *finding = &candidate->finding;
    *finding = (struct finding){id,
                                .ranks = ARRAY_OF(int),
                                .saving_ns = totals->total_ns,
                                .covered_ns = totals->total_ns,
                                .attained = {1, 1, 1},
                                .fix = g_strdup(fix)};
    remedy_take(&candidate->remedy, &totals->remedy);
    if (site)
        finding->site = *site;
    EACH_POINTER (const struct group_sum, path, totals->paths.all)
        ARRAY_ADD(finding->call_paths, ((struct call_path){path->sum, path->key.first}));
    EACH_POINTER (const struct process, process, totals->processes)
        if (process->rank >= 0)
            g_array_append_val(finding->ranks, process->rank);
    if (selection_main_run(results->context->selection)->processes->len > 1)
        finding->who = processes_label(totals->processes);
    return finding;
}

void totals_clear(struct totals *totals)
{
    g_clear_pointer(&totals->processes, g_ptr_array_unref);
    groups_clear(&totals->paths);
    remedy_clear(&totals->remedy);
    *totals = (struct totals){0};
}
