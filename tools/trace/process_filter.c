#include "tools/trace/process_filter.h"

#include "libtrace/format/records.h"
#include "tools/base/arrays.h"
#include "tools/trace/clocks.h"
#include "tools/trace/filter_names.h"

/* Converts nanoseconds since the run began. Drifts are so small that one step inverts the clock. */
static int64_t on_own_clock(const struct run *run, const struct process *process, int64_t ns)
{
    int64_t wanted = run->start - run->realtime_offset + ns;
    int64_t guess = wanted - process->clock.offset;
    return guess - (clock_time(&process->clock, guess) - wanted);
}

static void read_ranges(struct process_filter *filter, const struct process *process)
{
    struct groups names = range_names_new();
    DB_EACH (filter->db, nvtx_event, row, filter->base) {
        if (row.is_mark || row.start_ns <= 0 || row.start_ns >= TIME_MAX ||
            !range_is_chosen(&names, filter->lookup, &row, filter->filter->options.ranges))
            continue;
        spans_add(&filter->ranges, row.start_ns,
                  row.duration_ns < 0 ? process->end
                                      : row.start_ns + CLAMP(row.duration_ns, 1, DURATION_MAX));
    }
    groups_clear(&names);
}

struct process_filter *process_filter_new(const struct filter *filter, struct db *db,
                                          const struct process *process)
{
    if (!filter_hides_events(filter))
        return NULL;
    const struct filter_options *options = &filter->options;
    const struct run *run = filter->whole.runs[process->pass];
    const bool has_time = options->has_time && pass_is_timed(process->pass);
    struct process_filter own = {filter, .until = FILTER_OPEN_END, .db = db, .base = process->base,
                                 .lookup = lookup_new(db, process)};
    if (has_time)
        own.from = on_own_clock(run, process, options->from_ns);
    if (has_time && options->until_ns < FILTER_OPEN_END)
        own.until = on_own_clock(run, process, options->until_ns);
    if (options->ranges && pass_is_timed(process->pass))
        read_ranges(&own, process);
    else
        spans_add(&own.ranges, 0, FILTER_OPEN_END);
    spans_seal(&own.ranges);
    return copy_of(&own, sizeof own);
}

void process_filter_free(struct process_filter *filter)
{
    if (!filter)
        return;
    spans_clear(&filter->ranges);
    lookup_free(filter->lookup);
    g_clear_pointer(&filter->launches, g_hash_table_destroy);
    g_clear_pointer(&filter->constructs, g_hash_table_destroy);
    g_free(filter);
}

/* Applies --time to `start`, and --range to `launched`. */
static bool is_within(const struct process_filter *filter, int64_t start, int64_t launched)
{
    const struct filter_options *options = &filter->filter->options;
    launched = MIN(launched, FILTER_OPEN_END);
    return (!options->has_time || (start >= filter->from && start < filter->until)) &&
           (!options->ranges || spans_within(&filter->ranges, launched, launched + 1) > 0);
}

static bool work_is_within(const struct process_filter *filter, int64_t call, int64_t start)
{
    struct api_call_row launch;
    bool has_launch = filter->filter->options.ranges && DB_GET(filter->db, api_call, call, &launch);
    return is_within(filter, start, has_launch ? launch.start_ns : start);
}

bool filter_shows_time(const struct process_filter *filter, int64_t start)
{
    return !filter || (!filter->filter->kernel_names && is_within(filter, start, start));
}

bool filter_shows_transfer(struct process_filter *filter, int64_t call, int64_t start)
{
    return !filter || (!filter->filter->kernel_names && work_is_within(filter, call, start));
}

bool filter_shows_shape(struct process_filter *filter, int64_t shape)
{
    return !filter || filter_has_kernel(filter->filter, lookup_shape(filter->lookup, shape));
}

bool filter_shows_kernel(struct process_filter *filter, const struct kernel_row *row)
{
    return !filter || (filter_shows_shape(filter, row->shape) &&
                       work_is_within(filter, row->call, row->start_ns));
}

static GHashTable *shown_launches(struct process_filter *filter)
{
    if (!filter->launches) {
        filter->launches = g_hash_table_new(NULL, NULL);
        DB_EACH (filter->db, kernel, row, filter->base)
            if (filter_shows_kernel(filter, &row))
                g_hash_table_add(filter->launches, AS_POINTER(row.call));
    }
    return filter->launches;
}

bool filter_shows_call(struct process_filter *filter, const struct api_call_row *row)
{
    return !filter || (is_within(filter, row->start_ns, row->start_ns) &&
                       (!filter->filter->kernel_names ||
                        g_hash_table_contains(shown_launches(filter), AS_POINTER(row->id))));
}

static GHashTable *shown_constructs(struct process_filter *filter)
{
    if (!filter->constructs) {
        struct acc_event_row event;
        filter->constructs = g_hash_table_new(NULL, NULL);
        DB_EACH (filter->db, api_call, row, filter->base)
            if (row.acc_event && filter_shows_call(filter, &row) &&
                DB_GET(filter->db, acc_event, row.acc_event, &event) && event.root)
                g_hash_table_add(filter->constructs, AS_POINTER(event.root));
    }
    return filter->constructs;
}

bool filter_shows_acc_event(struct process_filter *filter, const struct acc_event_row *row)
{
    return !filter || (is_within(filter, row->start_ns, row->start_ns) &&
                       (!filter->filter->kernel_names ||
                        g_hash_table_contains(shown_constructs(filter), AS_POINTER(row->root))));
}

bool filter_shows_comm_op(struct process_filter *filter, const struct comm_op_row *row)
{
    struct api_call_row post;
    if (!filter || row->kind != POST_COLLECTIVE)
        return filter_shows_time(filter, row->time_ns);
    return DB_GET(filter->db, api_call, row->post_call, &post) && filter_shows_call(filter, &post);
}
