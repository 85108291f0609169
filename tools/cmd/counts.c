#include "tools/cmd/counts.h"

#include "tools/base/arrays.h"
#include "tools/base/units.h"
#include "tools/db/schema.h"

#define ROWS_OF(table) "SELECT count(*) FROM " table " WHERE " OF_PROCESS("id")

static const struct {
    const char *query, *one, *many;
} event_kinds[COUNT_KINDS] = {
    [COUNT_KERNELS] = {ROWS_OF("kernel"), "kernel", "kernels"},
    [COUNT_COPIES] = {ROWS_OF("copy"), "copy", "copies"},
    [COUNT_CUDA_CALLS] = {ROWS_OF("cuda_call"), "CUDA call", "CUDA calls"},
    [COUNT_ACC_EVENTS] = {ROWS_OF("acc_event"), "OpenACC event", "OpenACC events"},
    [COUNT_MPI_CALLS] = {"SELECT sum(calls) FROM mpi_call WHERE " OF_PROCESS("id"), "MPI call",
                         "MPI calls"},
    [COUNT_NVTX_EVENTS] = {ROWS_OF("nvtx_event"), "NVTX event", "NVTX events"},
    [COUNT_SAMPLES] = {ROWS_OF("sample"), "measured launch", "measured launches"},
    [COUNT_STRAYS] = {ROWS_OF("stray"), "access out of bounds", "accesses out of bounds"},
};

char *counts_read(const struct run *run, int64_t counts[COUNT_KINDS])
{
    memset(counts, 0, COUNT_KINDS * sizeof *counts);
    EACH (const struct process, process, run->processes) {
        struct db *db = db_open(process->file);
        for (int kind = 0; kind < COUNT_KINDS; kind++)
            for (sqlite3_stmt *row = DB_QUERY(db, event_kinds[kind].query, INT(process->base));
                 db_next(db, row);)
                counts[kind] += db_int(row, 0);
        db_close(db, NULL);
    }
    GString *words = g_string_new(NULL);
    for (int kind = 0; kind < COUNT_KINDS; kind++)
        if (counts[kind])
            g_string_append_printf(
                words, words->len ? ", %s" : "%s",
                words_of(counts[kind], event_kinds[kind].one, event_kinds[kind].many).text);
    return g_string_free(words, FALSE);
}
