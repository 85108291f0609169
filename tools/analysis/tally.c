#include "tools/analysis/tally.h"

#include "tools/arrays.h"

static void add_to(GHashTable *table, const void *key, int64_t ns)
{
    g_hash_table_insert(table, (gpointer)key,
                        AS_POINTER(AS_NUMBER(g_hash_table_lookup(table, key)) + ns));
}

void tally_add(struct tally *tally, const struct process *process, const void *lane,
               const struct site *site, int64_t ns)
{
    if (!tally->processes)
        *tally = (struct tally){g_ptr_array_new(), g_hash_table_new(NULL, NULL),
                                g_hash_table_new(NULL, NULL), 0};
    if (!tally->processes->len || tally->processes->pdata[tally->processes->len - 1] != process)
        g_ptr_array_add(tally->processes, (gpointer)process);
    add_to(tally->lanes, lane, ns);
    if (site)
        add_to(tally->paths, site, ns);
    tally->total_ns += ns;
}

const void *tally_device_lane(const struct process *process, int device)
{
    return AS_POINTER(process->process_id + device + 1); /* process ids are random, and far apart */
}

static gpointer largest(GHashTable *table, int64_t *most)
{
    gpointer best = NULL;
    *most = 0;
    if (!table)
        return NULL;
    GHashTableIter entries;
    g_hash_table_iter_init(&entries, table);
    for (gpointer key, ns; g_hash_table_iter_next(&entries, &key, &ns);) {
        if (!best || AS_NUMBER(ns) > *most) {
            best = key;
            *most = AS_NUMBER(ns);
        }
    }
    return best;
}

int64_t tally_most(const struct tally *tally)
{
    int64_t most;
    largest(tally->lanes, &most);
    return most;
}

const struct site *tally_site(const struct tally *tally)
{
    int64_t most;
    return largest(tally->paths, &most);
}

struct finding tally_finding(const struct tally *tally, const struct study *study, const char *id)
{
    const struct run *run = selection_main_run(study->selection);
    const struct site *site = tally_site(tally);
    struct finding finding = {.id = id, .ranks = ARRAY_OF(int), .saving_ns = tally_most(tally)};
    if (site)
        finding.site = *site;
    for (guint i = 0; i < tally->processes->len; i++) {
        const struct process *process = tally->processes->pdata[i];
        if (process->rank >= 0)
            g_array_append_val(finding.ranks, process->rank);
    }
    if (run->processes->len > 1)
        finding.who = processes_label(tally->processes);
    return finding;
}

void tally_clear(struct tally *tally)
{
    g_clear_pointer(&tally->processes, g_ptr_array_unref);
    g_clear_pointer(&tally->lanes, g_hash_table_destroy);
    g_clear_pointer(&tally->paths, g_hash_table_destroy);
}
