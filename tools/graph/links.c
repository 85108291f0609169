#include "tools/graph/links.h"

#include "tools/base/arrays.h"
#include "tools/graph/discount.h"
#include "tools/graph/ends.h"
#include "tools/graph/layout.h"
#include "tools/graph/replay.h"
#include "tools/graph/waits.h"

static shard_job finishing_job;

struct links *links_new(const struct run *run)
{
    static shard_job *const jobs[] = {finishing_job, shards_reading_job, waits_collecting_job,
                                      discount_job, replay_job};
    struct links *links = g_new(struct links, 1);
    *links = (struct links){run,
                            graph_new(),
                            TEAM_OF_ONE,
                            .channels = channels_new(run),
                            .waits = ARRAY_OF(struct sequence),
                            .phases = 1};
    for (size_t i = 0; i < G_N_ELEMENTS(jobs); i++)
        shards_add_job(links, jobs[i]);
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

static void add_counts(struct links *links, const struct links *part)
{
    links->ranks += part->ranks;
    links->has_nccl |= part->has_nccl;
    links->messages += part->messages;
    links->unmatched += part->unmatched;
}

static void wire_counts(struct wire *wire, void *state)
{
    struct links *links = state;
    WIRE(wire, links->ranks);
    WIRE(wire, links->has_nccl);
    WIRE(wire, links->messages);
    WIRE(wire, links->unmatched);
}

uint32_t links_take(struct links *links, struct links *part)
{
    const uint32_t by = graph_take(links->graph, g_steal_pointer(&part->graph));
    remedy_take_part(&links->overhead, &part->overhead, by);
    gpus_take(links, part, by);
    ends_take(links, part, by);
    add_counts(links, part);
    links_free(part);
    return by;
}

void links_put_outline(struct wire *wire, struct links *part)
{
    wire_counts(wire, part);
    layout_put_outline(wire, part->graph);
}

uint32_t links_take_outline(struct links *links, struct wire *wire)
{
    struct links part = {0};
    wire_counts(wire, &part);
    add_counts(links, &part);
    return layout_take_outline(links->graph, wire);
}

static void finishing_job(struct links *links, void *state G_GNUC_UNUSED)
{
    gpus_clear(links);
    team_broadcast(links->team, wire_counts, links);
    g_autofree guint *pages = layout_finish(&links->graph, links->run, links->team);
    remedy_renumber(&links->overhead, pages);
    remedy_renumber(&links->sharing, pages);
    shards_join_remedies(links->team, &links->sharing);
    ends_deal(links, pages);
    g_array_set_size(links->waits, links->graph->slab_ends->len);
    messages_link(links);
    graph_seal(links->graph);
}

void links_finish(struct links *links)
{
    shards_run(links, finishing_job, NULL);
    shards_start_borrowing(links);
}

void links_free(struct links *links)
{
    if (links->team.rank == 0)
        shards_dismiss(links);
    g_clear_pointer(&links->jobs, g_array_unref);
    g_clear_pointer(&links->channels, channels_free);
    g_clear_pointer(&links->graph, graph_free);
    gpus_clear(links);
    process_ends_clear(&links->ends);
    remedy_clear(&links->overhead);
    remedy_clear(&links->sharing);
    EACH (struct sequence, waits, links->waits)
        sequence_clear(waits);
    g_clear_pointer(&links->waits, g_array_unref);
    sequence_clear(&links->phase_ends);
    g_free(links);
}
