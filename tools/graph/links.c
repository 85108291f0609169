#include "tools/graph/links.h"

#include "tools/base/arrays.h"
#include "tools/graph/ends.h"

struct links *links_new(const struct run *run)
{
    struct links *links = g_new(struct links, 1);
    *links = (struct links){run, graph_new(), .channels = channels_new(run),
                            .waits = ARRAY_OF(struct sequence)};
    return links;
}

struct links *links_new_part(const struct run *run, const struct process *process, bool has_lanes)
{
    struct links *part = g_new(struct links, 1);
    *part = (struct links){run, graph_new_part(process, has_lanes),
                           .ends = process_ends_new(process, sizeof(struct end))};
    return part;
}

void links_fill_part(struct links *part, struct timeline *timeline)
{
    EACH (const struct message, message, timeline->messages)
        if (message->done)
            timeline_call(timeline, message->done)->waits = true;
    streams_link(part, timeline);
    g_array_unref(timeline->syncs); /* no longer needed, and memory use peaks now */
    timeline->syncs = ARRAY_OF(struct sync);
    g_array_index(part->graph->members, struct member, 0).end = part->graph->count;
    gpus_link(part, timeline);
    ends_collect(part, timeline);
}

void links_wire_part(struct wire *wire, struct links *part)
{
    graph_wire(wire, part->graph);
    remedy_wire(wire, &part->overhead);
    gpus_wire(wire, part);
    process_ends_wire(wire, &part->ends);
    WIRE(wire, part->ranks);
    WIRE(wire, part->has_nccl);
    WIRE(wire, part->messages);
    WIRE(wire, part->unmatched);
}

uint32_t links_take(struct links *links, struct links *part)
{
    const uint32_t by = graph_take(links->graph, g_steal_pointer(&part->graph));
    remedy_take_part(&links->overhead, &part->overhead, by);
    gpus_take(links, part, by);
    ends_take(links, part, by);
    links_free(part);
    return by;
}

void links_finish(struct links *links)
{
    gpus_clear(links);
    graph_cut(links->graph);
    g_array_set_size(links->waits, links->graph->slab_ends->len);
    messages_link(links);
    g_clear_pointer(&links->channels, channels_free);
    graph_seal(links->graph);
}

void links_free(struct links *links)
{
    g_clear_pointer(&links->channels, channels_free);
    g_clear_pointer(&links->graph, graph_free);
    gpus_clear(links);
    process_ends_clear(&links->ends);
    remedy_clear(&links->overhead);
    remedy_clear(&links->sharing);
    EACH (struct sequence, waits, links->waits)
        sequence_clear(waits);
    g_clear_pointer(&links->waits, g_array_unref);
    sequence_clear(&links->world_collectives);
    g_free(links);
}
