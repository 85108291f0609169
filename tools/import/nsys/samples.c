/* Converts the samples of the host's threads. */
#include "tools/import/nsys/converter.h"

#define PERIOD_MAX_NS 10000000 /* Nsight samples 100 times a second or more */

/* Those without cycles were taken as a thread went to sleep. */
#define SAMPLES "FROM samples WHERE process = ? AND cpuCycles IS NOT 0 ORDER BY thread, start"

/* The period is set in cycles or in time, and older exports do not say. So it is measured, as the
 * usual distance between two samples of a thread. 0 if there are too few. */
static int64_t period_of(struct converter *converter)
{
    g_autoptr(GArray) distances = ARRAY_OF(int64_t);
    int64_t thread = -1;
    int64_t last = 0;
    sqlite3_stmt *row = ROWS(converter, "SELECT start, thread " SAMPLES);
    while (db_next(converter->in, row)) {
        const int64_t time = convert_time(converter, row, 0);
        const int64_t distance = time - last;
        if (thread == db_int(row, 1) && last && distance > 0 && distance <= PERIOD_MAX_NS)
            g_array_append_val(distances, distance);
        thread = db_int(row, 1);
        last = time;
    }
    g_array_sort(distances, by_int64);
    return distances->len ? g_array_index(distances, int64_t, distances->len / 2) : 0;
}

void samples_convert(struct converter *converter)
{
    const int64_t period = period_of(converter);
    if (!period)
        return;
    g_autoptr(GHashTable) stacks = g_hash_table_new(NULL, NULL); /* numbers, by frames */
    struct chains *chains = chains_new(converter, "sample_chains");
    sqlite3_stmt *row = ROWS(converter, "SELECT start, thread, id " SAMPLES);
    while (db_next(converter->in, row)) {
        const int64_t time = convert_time(converter, row, 0);
        GArray *frames = chains_read(chains, db_int(row, 2));
        uint32_t stack = (uint32_t)AS_NUMBER(g_hash_table_lookup(stacks, frames));
        if (!stack && frames->len) {
            stack = chains_write_plain(converter, frames);
            g_hash_table_insert(stacks, frames, AS_POINTER(stack));
        }
        if (time)
            DB_RUN(converter->out, "INSERT INTO host_sample VALUES (?, ?,?,?,?)",
                   INT(convert_id(converter, "host_sample")), INT(db_int(row, 1)), INT(time),
                   INT(period), ROW(converter, stack));
    }
    chains_free(chains);
}
