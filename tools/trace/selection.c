#include "tools/trace/selection.h"

#include "tools/base/arrays.h"
#include "tools/base/errors.h"
#include "tools/db/schema.h"
#include "tools/trace/clocks.h"

#define RUNS_LISTED 10
#define LABEL_PARTS 8

static int world_size(const struct run *run)
{
    return run_leader(run)->world_size;
}

static bool has_twin(const struct run *run, const struct process *wanted, bool same_arguments)
{
    EACH (const struct process, process, run->processes)
        if (process->build_id == wanted->build_id && process->rank == wanted->rank &&
            (!same_arguments || process->arguments_hash == wanted->arguments_hash))
            return true;
    return false;
}

/* NULL if the memory run measured what the timeline run timed. A rank that one of them lacks
 * proves nothing, so one pair of equal processes is enough. */
static const char *mismatch(const struct run *timeline, const struct run *memory)
{
    bool same_build = false;
    if (world_size(timeline) != world_size(memory))
        return "it had another number of ranks";
    EACH (const struct process, process, memory->processes) {
        if (has_twin(timeline, process, true))
            return NULL;
        same_build |= has_twin(timeline, process, false);
    }
    return same_build ? "it had other arguments" : "it ran another build of the program";
}

static const struct run *find_run(const struct trace *trace, const char *wanted)
{
    const struct run *best = NULL;
    for (guint i = 0; i < trace->runs->len; i++) {
        const struct run *run = trace->runs->pdata[i];
        if ((!wanted || strcmp(run->name, wanted) == 0) &&
            (!best || run->pass == PASS_TIMELINE || best->pass == PASS_MEMORY))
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
        g_string_append_printf(list, "%s%d (%s%s)", list->len ? ", " : "", run->number, run->name,
                               run->pass == PASS_MEMORY ? ", memory pass" : "");
    }
    return fail(error, "%s has no run '%s'; give --run the number or name of one: %s%s",
                trace->path, wanted, trace->runs->len > RUNS_LISTED ? "..., " : "", list->str);
}

static void join_other_pass(struct selection *selection, const struct run *chosen)
{
    const GPtrArray *runs = selection->trace->runs;
    bool has_timeline = chosen->pass == PASS_TIMELINE;
    const struct run **own = has_timeline ? &selection->timeline : &selection->memory;
    const struct run **other = has_timeline ? &selection->memory : &selection->timeline;
    *own = chosen;
    for (guint i = runs->len; i-- > 0 && !*other;) {
        const struct run *run = runs->pdata[i];
        if (run->pass == chosen->pass)
            continue;
        const char *reason = has_timeline ? mismatch(chosen, run) : mismatch(run, chosen);
        if (!reason) {
            *other = run;
            selection->stale_memory = NULL;
        } else if (has_timeline && !selection->stale_memory) {
            selection->stale_memory = run;
            selection->stale_reason = reason;
        }
    }
}

bool selection_make(struct selection *selection, const struct trace *trace, const char *wanted,
                    bool all_allowed, GError **error)
{
    *selection = (struct selection){.trace = trace};
    selection->is_all = all_allowed && g_strcmp0(wanted, "all") == 0;
    const struct run *chosen = find_run(trace, selection->is_all ? NULL : wanted);
    if (!chosen)
        return fail_with_runs(trace, wanted, error);
    join_other_pass(selection, chosen);
    g_autoptr(GPtrArray) runs = selection_runs(selection);
    bool ok = true;
    EACH_POINTER (struct run, run, runs)
        ok = ok && (run->pass == PASS_MEMORY || clocks_align(run, error));
    return ok;
}

GPtrArray *selection_runs(const struct selection *selection)
{
    GPtrArray *runs = g_ptr_array_new();
    for (guint i = 0; selection->is_all && i < selection->trace->runs->len; i++)
        g_ptr_array_add(runs, selection->trace->runs->pdata[i]);
    if (!selection->is_all && selection->timeline)
        g_ptr_array_add(runs, (gpointer)selection->timeline);
    if (!selection->is_all && selection->memory)
        g_ptr_array_add(runs, (gpointer)selection->memory);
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
