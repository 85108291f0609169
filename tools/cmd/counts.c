/* Counts the events of a run by kind. */
#include "tools/cmd/recording.h"
#include "tools/db/rows.h"

static const struct {
    enum table_id table;
    const char *one, *many;
} kinds[COUNT_KINDS] = {
    [COUNT_KERNELS] = {TABLE_kernel, "kernel", "kernels"},
    [COUNT_COPIES] = {TABLE_copy, "copy", "copies"},
    [COUNT_CUDA_CALLS] = {TABLE_api_call, "CUDA call", "CUDA calls"},
    [COUNT_ACC_EVENTS] = {TABLE_acc_event, "OpenACC event", "OpenACC events"},
    [COUNT_MPI_CALLS] = {TABLE_api_call, "MPI call", "MPI calls"},
    [COUNT_NVTX_EVENTS] = {TABLE_nvtx_event, "NVTX event", "NVTX events"},
    [COUNT_MEASURED_LAUNCHES] = {TABLE_measured_launch, "measured launch", "measured launches"},
    [COUNT_OUT_OF_BOUNDS] = {TABLE_out_of_bounds, "access out of bounds", "accesses out of bounds"},
};

/* The calls of all APIs share one table, in which a row may stand for several polls. */
static void count_calls(struct db *db, const struct process *process, int64_t *counts)
{
    g_autoptr(GHashTable) of_mpi = g_hash_table_new(NULL, NULL);
    DB_EACH (db, function, function, process->base)
        if (function.domain == DOMAIN_MPI)
            g_hash_table_add(of_mpi, AS_POINTER(function.id));
    DB_EACH (db, api_call, call, process->base,
             .columns = DB_COLUMN(api_call, function) | DB_COLUMN(api_call, polls))
        counts[g_hash_table_contains(of_mpi, AS_POINTER(call.function)) ? COUNT_MPI_CALLS
                                                                        : COUNT_CUDA_CALLS] +=
            CLAMP(call.polls, 1, INT64_C(1) << 40);
}

const char *counts_read(const struct run *run, int64_t counts[COUNT_KINDS])
{
    memset(counts, 0, COUNT_KINDS * sizeof *counts);
    EACH (const struct process, process, run->processes) {
        struct db *db = db_open(process->file);
        count_calls(db, process, counts);
        for (enum count_kind kind = 0; kind < COUNT_KINDS; kind++)
            if (kinds[kind].table != TABLE_api_call)
                counts[kind] +=
                    db_count(db, kinds[kind].table, (struct db_query){.base = process->base}, -1);
        db_close(db, NULL);
    }
    const char *all = NULL;
    for (enum count_kind kind = 0; kind < COUNT_KINDS; kind++)
        if (counts[kind])
            all = interned("%s%s%s", all ? all : "", all ? ", " : "",
                           words_of(counts[kind], kinds[kind].one, kinds[kind].many).text);
    return all;
}
