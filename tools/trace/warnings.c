/* What the reader of a selection must know about it: lost records, dead ranks, unsure clocks. */
#include "tools/base/arrays.h"
#include "tools/base/texts.h"
#include "tools/base/units.h"
#include "tools/db/schema.h"
#include "tools/trace/selection.h"

/* Remarks that several processes share are given once. */
struct remark {
    enum warning_code code;
    const char *text; /* interned */
    GPtrArray *processes;
};

static void add_remark(GArray *remarks, const struct process *process, enum warning_code code,
                       const char *text)
{
    text = intern(text);
    EACH (struct remark, remark, remarks) {
        if (remark->text == text) {
            if (remark->processes->pdata[remark->processes->len - 1] != process)
                g_ptr_array_add(remark->processes, (gpointer)process);
            return;
        }
    }
    struct remark remark = {code, text, g_ptr_array_new()};
    g_ptr_array_add(remark.processes, (gpointer)process);
    g_array_append_val(remarks, remark);
}

static void remark_on_windows(struct db *db, const struct process *process, GArray *remarks)
{
    sqlite3_stmt *row = DB_QUERY(db, "SELECT count(*) FROM recorded_window WHERE " OF_PROCESS("id"),
                                 INT(process->base));
    while (db_next(db, row))
        add_remark(remarks, process, WARNING_PARTIAL_RECORDING,
                   db_int(row, 0) ? "only part of the time was recorded; see the view `windows`"
                                  : "no window was recorded; see --range, --delay and "
                                    "--start-paused in `warptrace record --help`");
}

static bool collect_remarks(const struct process *process, GArray *remarks, GError **error)
{
    if (process->may_be_live)
        add_remark(remarks, process, WARNING_INCOMPLETE,
                   "incomplete: still running, or killed on another host or in a container");
    else if (!process->exited)
        add_remark(remarks, process, WARNING_INCOMPLETE,
                   "incomplete: did not exit normally, so the trace ends early; `warptrace debug` "
                   "shows where");
    if (process->clock.error < 0 && process->rank >= 0 && process->pass == PASS_TIMELINE)
        add_remark(remarks, process, WARNING_CLOCK_UNALIGNED,
                   "no messages in both directions tie the clock to the first rank's, so times "
                   "across ranks are only as good as the hosts' wall clocks");
    struct db *db = db_open(process->file);
    sqlite3_stmt *row = DB_QUERY(db, "SELECT coalesce(text, '') FROM note WHERE " OF_PROCESS("id"),
                                 INT(process->base));
    while (db_next(db, row))
        add_remark(remarks, process, WARNING_NOTE_UNKNOWN, db_text(row, 0));
    if (process->is_partial)
        remark_on_windows(db, process, remarks);
    return db_close(db, error);
}

static bool run_warnings(const struct run *run, GArray *warnings, GError **error)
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
        warnings_add(warnings, WARNING_RECORDS_LOST,
                     "%s%s: %" G_GINT64_FORMAT " record%s lost, so "
                     "counts and times are too low",
                     pass, who, dropped, dropped == 1 ? " was" : "s were");
    }
    if (ranks < run_leader(run)->world_size)
        warnings_add(warnings, WARNING_RANKS_MISSING, "%sonly %d of %d ranks are in this trace",
                     pass, ranks, run_leader(run)->world_size);
    if (run_has_rank_twice(run))
        warnings_add(warnings, WARNING_SEVERAL_JOBS,
                     "%sthis run holds several MPI jobs, whose ranks are "
                     "added up; give each launch a name of its own",
                     pass);
    if (run->early_ns)
        warnings_add(warnings, WARNING_CLOCK_DRIFT,
                     "the ranks' clocks changed their pace, so some messages "
                     "seem to arrive up to %s before they were sent",
                     words_ns((double)run->early_ns).text);
    EACH (struct remark, remark, remarks) {
        g_autofree char *who = processes_label(remark->processes);
        warnings_add(warnings, remark->code, "%s%s: %s", pass, who, remark->text);
        g_ptr_array_unref(remark->processes);
    }
    return ok;
}

bool selection_warnings(const struct selection *selection, GArray *warnings, GError **error)
{
    EACH_POINTER (const char, text, selection->trace->warnings)
        warnings_add(warnings, WARNING_FILE_SKIPPED, "%s", text);
    g_autoptr(GPtrArray) runs = selection_runs(selection);
    bool ok = true;
    for (guint i = 0; ok && i < runs->len; i++)
        ok = run_warnings(runs->pdata[i], warnings, error);
    return ok;
}
