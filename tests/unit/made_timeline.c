#include "tests/unit/made_timeline.h"

#include "tools/base/arrays.h"

static void add_call(struct made_spool *spool, uint32_t thread, const char *name, int64_t start,
                     int64_t end, const struct cuda_sync_record *sync)
{
    uint64_t key = made_name(spool, name);
    MADE(spool, thread, RECORD_CUDA_ENTER, cuda_enter_record, .time = start * US, .name = key,
         .correlation = start);
    if (sync)
        made_add(spool, thread, RECORD_CUDA_SYNC, sync, sizeof *sync, "", 0);
    MADE(spool, thread, RECORD_CUDA_EXIT, cuda_exit_record, end * US, start, 0);
}

void made_call(struct made_spool *spool, uint32_t thread, const char *name, int64_t start,
               int64_t end)
{
    add_call(spool, thread, name, start, end, NULL);
}

void made_kernel(struct made_spool *spool, uint32_t thread, int64_t launched, int64_t start,
                 int64_t end, uint32_t stream)
{
    uint64_t name = made_name(spool, "kernel");
    made_call(spool, thread, "cudaLaunchKernel", launched, launched + 5);
    MADE(spool, 9, RECORD_KERNEL, kernel_record, {start * US, end * US, 0, stream, launched, 0},
         {.name = name});
}

void made_sync(struct made_spool *spool, int64_t start, enum sync_kind kind, uint32_t stream)
{
    add_call(spool, 1, "cudaEvent", start, start + 1,
             &(struct cuda_sync_record){1, stream, kind, .device = NO_DEVICE});
}

void made_wait(struct made_spool *spool, int64_t start, int64_t end)
{
    add_call(spool, 1, "cudaDeviceSynchronize", start, end,
             &(struct cuda_sync_record){0, NO_STREAM, SYNC_DEVICE, .device = NO_DEVICE});
}

void made_run_start(struct made_run *made, struct made_spool *spool)
{
    made_import(spool);
    *made = (struct made_run){spool, .run.processes = ARRAY_OF(struct process)};
    g_array_append_val(made->run.processes, ((struct process){spool->database, .rank = -1}));
    made->timeline = timeline_read(spool->db, run_leader(&made->run), NULL);
    made->links = links_new(&made->run);
    struct links *part = links_new_part(&made->run, made->timeline->process, true);
    links_fill_part(part, made->timeline);
    const uint32_t by = links_take(made->links, part);
    EACH (struct call, call, made->timeline->calls)
        call->node += by;
    GArray *works[] = {made->timeline->work, made->timeline->host_functions,
                       made->timeline->unseen};
    for (size_t i = 0; i < G_N_ELEMENTS(works); i++)
        EACH (struct work, work, works[i])
            work->node = graph_moved(work->node, by);
    links_finish(made->links);
}

void made_run_clear(struct made_run *made)
{
    links_free(made->links);
    timeline_free(made->timeline);
    g_array_unref(made->run.processes);
    made_clear(made->spool);
}
