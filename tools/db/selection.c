#include "tools/db/selection.h"

#include "tools/arrays.h"
#include "tools/db/schema.h"
#include "tools/errors.h"

#define RUNS_LISTED 10
#define LABEL_PARTS 8

const struct process *run_leader(const struct run *run)
{
    return &g_array_index(run->processes, struct process, 0);
}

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
    return true;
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

/* Remarks that several processes share are given once. */
struct remark {
    const char *text; /* interned */
    GPtrArray *processes;
};

static void add_remark(GArray *remarks, const struct process *process, const char *text)
{
    text = g_intern_string(text);
    EACH (struct remark, remark, remarks) {
        if (remark->text == text) {
            if (remark->processes->pdata[remark->processes->len - 1] != process)
                g_ptr_array_add(remark->processes, (gpointer)process);
            return;
        }
    }
    struct remark remark = {text, g_ptr_array_new()};
    g_ptr_array_add(remark.processes, (gpointer)process);
    g_array_append_val(remarks, remark);
}

static bool collect_remarks(const struct process *process, GArray *remarks, GError **error)
{
    if (process->may_be_live)
        add_remark(remarks, process, "incomplete: still running, or killed on another host");
    else if (!process->exited)
        add_remark(remarks, process, "incomplete: did not exit normally, so the trace ends early");
    struct db *db = db_open(process->file);
    sqlite3_stmt *row = DB_QUERY(db, "SELECT coalesce(text, '') FROM note WHERE " OF_PROCESS("id"),
                                 INT(process->base));
    while (db_next(db, row))
        add_remark(remarks, process, db_text(row, 0));
    return db_close(db, error);
}

static bool run_warnings(const struct run *run, GPtrArray *warnings, GError **error)
{
    const char *pass = run->pass == PASS_MEMORY ? "memory pass: " : "";
    g_autoptr(GArray) remarks = ARRAY_OF(struct remark);
    g_autoptr(GPtrArray) lossy = g_ptr_array_new();
    int64_t dropped = 0;
    int ranks = 0;
    bool ok = true;
    EACH (const struct process, process, run->processes) {
        ok = ok && collect_remarks(process, remarks, error);
        ranks += process->rank >= 0;
        dropped += process->dropped;
        if (process->dropped)
            g_ptr_array_add(lossy, (gpointer)process);
    }
    if (dropped) {
        g_autofree char *who = processes_label(lossy);
        g_ptr_array_add(warnings,
                        g_strdup_printf("%s%s: %" G_GINT64_FORMAT " record%s lost, so "
                                        "counts and times are too low",
                                        pass, who, dropped, dropped == 1 ? " was" : "s were"));
    }
    if (ranks < world_size(run))
        g_ptr_array_add(warnings, g_strdup_printf("%sonly %d of %d ranks are in this trace", pass,
                                                  ranks, world_size(run)));
    if (ranks > world_size(run))
        g_ptr_array_add(warnings,
                        g_strdup_printf("%sthis run holds several MPI jobs, whose ranks are "
                                        "added up; record each launch by itself",
                                        pass));
    EACH (struct remark, remark, remarks) {
        g_autofree char *who = processes_label(remark->processes);
        g_ptr_array_add(warnings, g_strdup_printf("%s%s: %s", pass, who, remark->text));
        g_ptr_array_unref(remark->processes);
    }
    return ok;
}

bool selection_warnings(const struct selection *selection, GPtrArray *warnings, GError **error)
{
    for (guint i = 0; i < selection->trace->warnings->len; i++)
        g_ptr_array_add(warnings, g_strdup(selection->trace->warnings->pdata[i]));
    g_autoptr(GPtrArray) runs = selection_runs(selection);
    bool ok = true;
    for (guint i = 0; ok && i < runs->len; i++)
        ok = run_warnings(runs->pdata[i], warnings, error);
    return ok;
}
