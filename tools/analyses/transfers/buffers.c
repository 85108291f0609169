/* Follows the data of one process from copy to copy, and into MPI's messages. */
#include "tools/analyses/transfers/problems.h"

#define UNMERGED_MAX 1000       /* address ranges */
#define HOST_READ_RATE 50e9     /* bytes per second, which one thread hardly reaches */
#define ROUND_TRIP_CALLS_MAX 64 /* between a download and its upload */
#define SCALAR_BYTES_MAX 16     /* a complex number of doubles */

struct buffer_state { /* keyed by address, size and side */
    struct group_key key;
    uint64_t hash;    /* of what was last seen there */
    uint64_t partner; /* the address on the other side of the last copy */
};

struct download { /* keyed by host address and size */
    struct group_key key;
    struct transfer last; /* its `work` is NULL if that copy is accounted for */
};

enum side {
    ON_DEVICE,
    UPLOADED_FROM,
    DOWNLOADED_TO,
    ON_HOST /* with any size */
};

static void add_buffer(struct spans *spans, uint64_t address, int64_t bytes)
{
    if (address && address < INT64_MAX / 2)
        spans_add(spans, (int64_t)address, (int64_t)address + bytes);
    if (spans->items && spans->items->len > 2 * spans->sealed + UNMERGED_MAX)
        spans_seal(spans); /* This bounds the memory, since loops reuse their buffers. */
}

static int64_t part_of(const struct spans *spans, uint64_t address, int64_t bytes)
{
    return address && address < INT64_MAX / 2
               ? spans_within(spans, (int64_t)address, (int64_t)address + bytes)
               : 0;
}

/* A data directive allocates when its region opens, and frees when it closes. */
static struct spans data_regions_of(const struct timeline *timeline)
{
    struct spans regions = {0};
    g_autoptr(GHashTable) frees = g_hash_table_new(NULL, NULL);
    int64_t open = 0;
    int64_t since = 0;
    EACH (const struct allocation, freed, timeline->frees)
        if (freed->call->directive == DIRECTIVE_DATA)
            g_hash_table_add(frees, (gpointer)freed->call);
    EACH (const struct call, call, timeline->calls) {
        if (call->directive != DIRECTIVE_DATA || call->kind != CALL_ALLOCATION)
            continue;
        if (!g_hash_table_contains(frees, call))
            since = open++ ? since : call->start;
        else if (open && --open == 0)
            spans_add(&regions, since, call->end);
    }
    if (open)
        spans_add(&regions, since, timeline_call(timeline, timeline->calls->len)->end);
    spans_seal(&regions);
    return regions;
}

struct buffers buffers_new(const struct timeline *timeline)
{
    struct buffers buffers = {.timeline = timeline, .data_regions = data_regions_of(timeline)};
    EACH (const struct message, message, timeline->messages)
        if (timeline->work->len && message->kind != POST_COLLECTIVE)
            add_buffer(message->kind == POST_SEND ? &buffers.sent : &buffers.received,
                       message->buffer, message->bytes);
    EACH (const struct work, work, timeline->work)
        if (work->kind == WORK_COPY && work->direction == COPY_DTOH)
            add_buffer(&buffers.downloaded, work->copy->destination, work->copy->bytes);
    spans_seal(&buffers.sent);
    spans_seal(&buffers.received);
    spans_seal(&buffers.downloaded);
    return buffers;
}

void buffers_clear(struct buffers *buffers)
{
    groups_clear(&buffers->all);
    groups_clear(&buffers->downloads);
    spans_clear(&buffers->sent);
    spans_clear(&buffers->received);
    spans_clear(&buffers->downloaded);
    spans_clear(&buffers->staged);
    spans_clear(&buffers->data_regions);
}

bool buffers_is_staged(struct buffers *buffers, const struct work *copy)
{
    const struct spans *messages =
        copy->direction == COPY_DTOH ? &buffers->sent : &buffers->received;
    bool is_staged =
        2 * part_of(messages, copy_host_address(copy), copy->copy->bytes) > copy->copy->bytes;
    if (is_staged)
        add_buffer(&buffers->staged, copy_host_address(copy), copy->copy->bytes);
    return is_staged;
}

bool buffers_carries(const struct buffers *buffers, const struct message *message)
{
    return message->kind != POST_COLLECTIVE &&
           2 * part_of(&buffers->staged, message->buffer, message->bytes) > message->bytes;
}

/* Returns the last download into an upload's buffer, if the upload takes it back to where it came
 * from before the host could have gone through it. */
static struct download *download_behind(const struct buffers *buffers, const struct work *upload)
{
    const struct copy *data = upload->copy;
    struct download *download =
        groups_find(&buffers->downloads, GROUP_KEY(AS_POINTER(data->source), NULL, data->bytes));
    const struct work *work = download ? download->last.work : NULL;
    if (!work || work->copy->source != data->destination || data->bytes < SMALL_COPY_BYTES ||
        part_of(&buffers->sent, data->source, data->bytes) ||
        part_of(&buffers->received, data->source, data->bytes))
        return NULL;
    const double reading_ns = 1e9 * (double)data->bytes / HOST_READ_RATE;
    double host_ns = 0;
    int calls = 0;
    for (const struct call *call = upload->call; call != work->call; call = call_before(call)) {
        if (!call_before(call) || ++calls > ROUND_TRIP_CALLS_MAX)
            return NULL;
        const int64_t since = call_before(call)->end;
        host_ns += (double)(call->start - since -
                            spans_within(&buffers->timeline->hashing, since, call->start));
    }
    return host_ns < reading_ns ? download : NULL;
}

struct transfer buffers_round_trip(struct buffers *buffers, const struct transfer *transfer,
                                   enum problem problem)
{
    const struct work *work = transfer->work;
    if (work->direction == COPY_DTOH && work->copy->bytes >= SMALL_COPY_BYTES) {
        struct download *download =
            GROUP(struct download, &buffers->downloads, AS_POINTER(work->copy->destination), NULL,
                  work->copy->bytes);
        download->last = problem || work->is_hidden ? (struct transfer){0} : *transfer;
    }
    if (work->direction != COPY_HTOD ||
        (problem != PROBLEM_UNCHANGED && problem != PROBLEM_SUSPECT))
        return (struct transfer){0};
    struct download *download = download_behind(buffers, work);
    if (!download)
        return (struct transfer){0};
    const struct transfer last = download->last;
    download->last.work = NULL;
    return last;
}

/* An upload is redundant if the GPU already had that data, at this address or another. A download
 * is redundant if the data is the same as in the last copy to or from that device buffer. Without
 * hashes, an upload is suspect only if no known download or receive fills its buffer, or if it
 * ends a round trip. */
enum problem buffers_classify(struct buffers *buffers, struct transfer *transfer)
{
    const struct work *copy = transfer->work;
    const struct copy *data = copy->copy;
    bool is_upload = copy->direction == COPY_HTOD;
    uint64_t host = copy_host_address(copy);
    uint64_t device = is_upload ? data->destination : data->source;
    struct buffer_state *buffer = GROUP(struct buffer_state, &buffers->all, AS_POINTER(host),
                                        host ? NULL : copy->call->site, is_upload, ON_HOST);
    transfer->is_first_download = !is_upload && !buffer->partner;
    transfer->is_repeated = buffer->partner != 0;
    transfer->in_data_region =
        spans_within(&buffers->data_regions, copy->call->start, copy->call->start + 1) > 0;
    buffer->partner = MAX(device, 1);
    /* A construct must return the result of a reduction, whichever data region is around it. */
    if (!host || !device || (call_maps_data(copy->call) && data->bytes <= SCALAR_BYTES_MAX))
        return PROBLEM_NONE;
    struct buffer_state *here = GROUP(struct buffer_state, &buffers->all, AS_POINTER(host), NULL,
                                      data->bytes, is_upload ? UPLOADED_FROM : DOWNLOADED_TO);
    struct buffer_state *there =
        GROUP(struct buffer_state, &buffers->all, AS_POINTER(device), NULL, data->bytes, ON_DEVICE);
    bool is_unchanged =
        data->hash && (there->hash == data->hash || (is_upload && here->hash == data->hash));
    uint64_t partner = here->partner;
    here->hash = there->hash = data->hash;
    here->partner = device;
    transfer->is_repeated = partner != 0;
    if (partner && call_maps_data(copy->call))
        return PROBLEM_MAPPED;
    if (buffers->timeline->has_hashes)
        return is_unchanged ? PROBLEM_UNCHANGED : PROBLEM_NONE;
    if (is_upload && download_behind(buffers, copy))
        return PROBLEM_SUSPECT;
    return is_upload && partner == device && data->bytes >= SMALL_COPY_BYTES &&
                   !part_of(&buffers->downloaded, host, data->bytes) &&
                   !part_of(&buffers->received, host, data->bytes)
               ? PROBLEM_SUSPECT
               : PROBLEM_NONE;
}
