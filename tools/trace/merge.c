#include "tools/trace/merge.h"

#include "tools/base/arrays.h"
#include "tools/base/progress.h"
#include "tools/db/copy.h"
#include "tools/db/rows.h"
#include "tools/trace/clocks.h"

static int64_t on_run_clock(const void *clock, int64_t time)
{
    return clock_time(clock, time);
}

static void copy_process(struct db *db, const struct run *run, const struct process *process,
                         int64_t base)
{
    db_copy_process(db, &(struct process_copy){process->file, process->base, base, on_run_clock,
                                               &process->clock});
    struct process_row row;
    if (!DB_GET(db, process, base, &row))
        return;
    row.run = run->name;
    row.rank = db_if(process->rank >= 0, process->rank);
    row.world_size = process->world_size;
    row.snapshot_date_ns = process->live_date;
    if (pass_is_timed(run->pass)) {
        row.is_aligned = true;
        row.clock_error_ns = db_if(process->clock.error >= 0, process->clock.error);
        row.realtime_offset_ns = run->realtime_offset;
    }
    db_put(db, TABLE_process, &row);
}

int merge_selection(struct db *target, const struct selection *selection, GError **error)
{
    g_autoptr(GPtrArray) runs = selection_runs(selection);
    int count = 0;
    EACH_POINTER (const struct run, run, runs) {
        progress_start("merging processes", run->processes->len);
        EACH (const struct process, process, run->processes) {
            copy_process(target, run, process, count++ * IDS_PER_PROCESS);
            progress_add(1);
        }
    }
    progress_stop();
    return db_check(target, error) ? count : -1;
}
