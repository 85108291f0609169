#include "tools/trace/selection.h"

#include "tools/base/arrays.h"
#include "tools/base/errors.h"
#include "tools/base/texts.h"
#include "tools/trace/clocks.h"

#define RUNS_LISTED 10
#define LABEL_PARTS 8

static bool has_equal_process(const struct run *run, const struct process *wanted,
                              bool same_arguments)
{
    EACH (const struct process, process, run->processes)
        if (process->build_id == wanted->build_id && process->rank == wanted->rank &&
            (!same_arguments || process->arguments_hash == wanted->arguments_hash))
            return true;
    return false;
}

/* Says why the other run is not of the same job as the chosen one, or returns NULL. A rank that one
 * of them lacks proves nothing, so one pair of equal processes is enough. */
static const char *mismatch(const struct run *chosen, const struct run *other)
{
    bool same_build = false;
    if (run_leader(chosen)->world_size != run_leader(other)->world_size)
        return "it had another number of ranks";
    EACH (const struct process, process, other->processes) {
        if (has_equal_process(chosen, process, true))
            return NULL;
        same_build |= has_equal_process(chosen, process, false);
    }
    return same_build ? "it had other arguments" : "it ran another build of the program";
}

static const struct run *find_run(const struct trace *trace, const char *wanted)
{
    const struct run *best = NULL;
    for (guint i = 0; i < trace->runs->len; i++) {
        const struct run *run = trace->runs->pdata[i];
        if ((!wanted || strcmp(run->name, wanted) == 0) &&
            (!best || run->pass == PASS_TIMELINE || best->pass != PASS_TIMELINE))
            best = run;
    }
    guint64 number;
    if (!best && wanted &&
        g_ascii_string_to_unsigned(wanted, 10, 1, trace->runs->len, &number, NULL))
        best = trace->runs->pdata[number - 1];
    return best;
}

static bool fail_with_runs(const struct trace *trace, const char *wanted, GError **error)
{
    g_autoptr(GString) list = g_string_new(NULL);
    for (guint i = trace->runs->len - MIN(trace->runs->len, RUNS_LISTED); i < trace->runs->len;
         i++) {
        const struct run *run = trace->runs->pdata[i];
        g_string_append_printf(
            list, "%s%d (%s%s)", list->len ? ", " : "", run->number, run->name,
            run->pass == PASS_TIMELINE ? "" : interned(", %s pass", pass_name(run->pass)));
    }
    return fail(error, "%s has no run '%s'; give --run the number or name of one: %s%s",
                trace->path, wanted, trace->runs->len > RUNS_LISTED ? "..., " : "", list->str);
}

static void join_other_passes(struct selection *selection, const struct run *chosen)
{
    const GPtrArray *runs = selection->trace->runs;
    selection->runs[chosen->pass] = chosen;
    for (guint i = runs->len; i-- > 0;) {
        const struct run *run = runs->pdata[i];
        if (selection->runs[run->pass])
            continue;
        const char *reason = mismatch(chosen, run);
        if (!reason) {
            selection->runs[run->pass] = run;
        } else if (run->pass == PASS_MEMORY && !selection->stale_memory) {
            selection->stale_memory = run;
            selection->stale_reason = reason;
        }
    }
    if (selection->runs[PASS_MEMORY])
        selection->stale_memory = NULL;
}

bool selection_make(struct selection *selection, const struct trace *trace, const char *wanted,
                    bool all_allowed, GError **error)
{
    *selection = (struct selection){.trace = trace};
    selection->is_all = all_allowed && g_strcmp0(wanted, "all") == 0;
    const struct run *chosen = find_run(trace, selection->is_all ? NULL : wanted);
    if (!chosen)
        return fail_with_runs(trace, wanted, error);
    join_other_passes(selection, chosen);
    g_autoptr(GPtrArray) runs = selection_runs(selection);
    bool ok = true;
    EACH_POINTER (struct run, run, runs)
        ok = ok && trace_load_run(trace, run, error) &&
             (!pass_is_timed(run->pass) || clocks_align(run, error));
    return ok;
}

GPtrArray *selection_runs(const struct selection *selection)
{
    GPtrArray *runs = g_ptr_array_new();
    for (guint i = 0; selection->is_all && i < selection->trace->runs->len; i++)
        g_ptr_array_add(runs, selection->trace->runs->pdata[i]);
    for (enum pass pass = 0; !selection->is_all && pass < PASS_COUNT; pass++)
        if (selection->runs[pass])
            g_ptr_array_add(runs, (gpointer)selection->runs[pass]);
    return runs;
}

char *processes_label(const GPtrArray *processes)
{
    const struct process *const *all = (const struct process *const *)processes->pdata;
    if (all[processes->len - 1]->rank < 0)
        return processes->len == 1 ? g_strdup_printf("process %" G_GINT64_FORMAT, all[0]->pid)
                                   : g_strdup_printf("%u processes", processes->len);
    GString *label = g_string_new(processes->len == 1 ? "rank " : "ranks ");
    for (guint first = 0, parts = 0; first < processes->len; parts++) {
        if (parts == LABEL_PARTS) {
            g_string_append_printf(label, " and %u more", processes->len - first);
            break;
        }
        guint last = first;
        while (last + 1 < processes->len && all[last + 1]->rank <= all[last]->rank + 1)
            last++;
        g_string_append_printf(label, "%s%d", parts ? ", " : "", all[first]->rank);
        if (all[last]->rank != all[first]->rank)
            g_string_append_printf(label, "-%d", all[last]->rank);
        first = last + 1;
    }
    return g_string_free(label, FALSE);
}
