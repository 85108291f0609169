/* Converts the samples of the host's threads. */
#include "tools/import/nsys/converter.h"

#define PERIOD_MAX_NS 10000000 /* Nsight samples 100 times a second or more */

/* Samples without cycles were taken as a thread went to sleep. */
#define SAMPLES "FROM samples WHERE process = ? AND cpuCycles IS NOT 0 ORDER BY thread, start"

/* The period is set in cycles or in time, and older exports do not say. So it is measured, as the
 * median distance between two samples of a thread. It is 0 if there are too few samples. */
static int64_t period_of(struct converter *converter)
{
    g_autoptr(GArray) distances = ARRAY_OF(int64_t);
    int64_t thread = -1;
    int64_t last = 0;
    EACH_ROW (converter, row, "SELECT start, thread " SAMPLES) {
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
    GHashTable *stacks = pool_table(converter->pool, NULL); /* ids, by array of frames */
    GHashTable *callchains = POOL_ARRAY_TABLE(converter->pool);
    EACH_ROW (converter, row, "SELECT start, thread, id " SAMPLES) {
        const int64_t time = convert_time(converter, row, 0);
        GArray *frames =
            callchain_read(converter, CALLCHAINS("sample_chains"), callchains, db_int(row, 2));
        int64_t stack = TABLE_NUMBER(stacks, frames);
        if (!stack && frames->len)
            TABLE_SET(stacks, frames, stack = callchain_write(converter, frames));
        if (time)
            WRITE(converter->writer, host_sample, .thread = db_int(row, 1), .time_ns = time,
                  .cpu_ns = period, .stack = stack);
    }
}
