#include "tools/analyses/common/tally.h"

#include "tools/base/arrays.h"

#define NEARLY 0.66
#define LINES_NAMED 4

struct path {
    struct group_key key;
    int64_t ns;
};

/* They are kept in the order of the run. */
static void add_process(struct tally *tally, const struct process *process)
{
    if (!tally->processes)
        *tally = (struct tally){g_ptr_array_new(), groups_new(sizeof(struct path)),
                                .remedy = tally->remedy};
    if (process == tally->latest)
        return;
    tally->latest = process;
    guint at = 0;
    for (guint high = tally->processes->len; at < high;) {
        guint middle = at + (high - at) / 2;
        if ((const struct process *)tally->processes->pdata[middle] < process)
            at = middle + 1;
        else
            high = middle;
    }
    if (at == tally->processes->len || tally->processes->pdata[at] != process)
        g_ptr_array_insert(tally->processes, (int)at, (gpointer)process);
}

static void add_path(struct tally *tally, const struct site *site, int64_t ns)
{
    ((struct path *)groups_get(&tally->paths, (struct group_key){.first = site}))->ns += ns;
}

void tally_add(struct tally *tally, const struct process *process, const struct site *site,
               int64_t ns)
{
    add_process(tally, process);
    if (site)
        add_path(tally, site, ns);
    tally->count++;
    tally->total_ns += ns;
}

void tally_take(struct tally *tally, struct tally *more)
{
    if (more->processes) {
        EACH_POINTER (const struct process, process, more->processes)
            add_process(tally, process);
        EACH_POINTER (const struct path, path, more->paths.all)
            add_path(tally, path->key.first, path->ns);
    }
    tally->count += more->count;
    tally->total_ns += more->total_ns;
    remedy_take(&tally->remedy, &more->remedy);
    tally_clear(more);
}

const struct site *tally_site(const struct tally *tally)
{
    int64_t most = 0;
    EACH_POINTER (const struct path, path, tally->paths.all)
        most = MAX(most, path->ns);
    EACH_POINTER (const struct path, path, tally->paths.all)
        if ((double)path->ns >= NEARLY * (double)most)
            return path->key.first;
    return NULL;
}

char *tally_other_lines(const struct tally *tally)
{
    g_autoptr(GHashTable) named = g_hash_table_new(NULL, NULL);
    GString *words = g_string_new(NULL);
    const struct site *first = tally_site(tally);
    guint count = 0;
    g_hash_table_add(named, (gpointer)(first ? site_label(first) : NULL));
    EACH_POINTER (const struct path, path, tally->paths.all)
        if (g_hash_table_add(named, (gpointer)site_label(path->key.first)) &&
            ++count <= LINES_NAMED)
            g_string_append_printf(words, count == 1 ? " The same fix covers %s" : ", %s",
                                   site_label(path->key.first));
    if (count > LINES_NAMED)
        g_string_append_printf(words, " and %u more", count - LINES_NAMED);
    if (count)
        g_string_append_c(words, '.');
    return g_string_free(words, FALSE);
}

char *tally_who(const struct tally *tally)
{
    return processes_label(tally->processes);
}

struct finding tally_finding(const struct tally *tally, const struct analysis_results *results,
                             enum finding_id id)
{
    const struct run *run = selection_main_run(results->context->selection);
    const struct site *site = tally_site(tally);
    struct finding finding = {.id = id, .ranks = ARRAY_OF(int), .saving_ns = tally->total_ns};
    if (site)
        finding.site = *site;
    EACH_POINTER (const struct process, process, tally->processes)
        if (process->rank >= 0)
            g_array_append_val(finding.ranks, process->rank);
    if (run->processes->len > 1)
        finding.who = tally_who(tally);
    return finding;
}

void tally_clear(struct tally *tally)
{
    if (tally->processes) {
        g_ptr_array_unref(tally->processes);
        groups_clear(&tally->paths);
    }
    remedy_clear(&tally->remedy);
    *tally = (struct tally){0};
}
