/* Reads the functions that streams have run on the host. */
#include "tools/timeline/reader.h"

#define NEIGHBOURS_MAX 64 /* pieces of work that are searched on each side of a host node */

static int64_t distance(const struct work *node, const struct work *other)
{
    return MAX(other->start - node->end, node->start - other->end);
}

/* A host node does not say which graph it belongs to. It joins the launch and the stream of the
 * graph work that is nearest in time. Returns false if there is none. */
static bool join_graph(const struct timeline *timeline, struct work *node)
{
    const guint before = work_count_before(timeline->work, node->start);
    const guint end = MIN(before + NEIGHBOURS_MAX, timeline->work->len);
    const struct work *nearest = NULL;
    for (guint i = before - MIN(before, NEIGHBOURS_MAX); i < end; i++) {
        const struct work *other = &g_array_index(timeline->work, struct work, i);
        if (other->is_in_graph && other->call && other->call->start <= node->start &&
            (!nearest || distance(node, other) < distance(node, nearest)))
            nearest = other;
    }
    if (nearest) {
        node->call = nearest->call;
        node->device = nearest->device;
        node->stream = nearest->stream;
    }
    return nearest;
}

/* The only frame of the stack may lie outside the user's code, and then has no site. */
void host_functions_read(struct reader *reader)
{
    struct timeline *timeline = reader->timeline;
    DB_EACH (reader->db, host_function, row, reader->base,
             .order_by = DB_COLUMN(host_function, start_ns)) {
        const int64_t duration = row.duration_ns == 0 ? 1 : row.duration_ns;
        if (!times_are_valid(row.start_ns, duration))
            continue;
        struct work work = {.start = row.start_ns,
                            .end = row.start_ns + duration,
                            .call = timeline_call(timeline, calls_find(reader, row.call)),
                            .code = lookup_site(reader->lookup, row.stack),
                            .stream = (int)row.stream,
                            .device = device_or_unknown(row.device),
                            .kind = WORK_HOST_FUNCTION,
                            .is_in_graph = row.is_in_graph != 0};
        if (work.is_in_graph ? !join_graph(timeline, &work)
                             : !work.call || row.stream == DB_NULL || work.start < work.call->start)
            continue;
        work.call->has_host_function = true;
        spans_extend(&timeline->in_host_functions, work.start, work.end, 0);
        g_array_append_val(timeline->host_functions, work);
    }
    spans_seal(&timeline->in_host_functions);
}
