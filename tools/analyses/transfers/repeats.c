/* Follows the data of one process from copy to copy, and into MPI's messages. */
#include "tools/analyses/transfers/problems.h"
#include "tools/base/arrays.h"

#define SEALED_EVERY 1000

struct place_in_memory { /* keyed by address, size and kind */
    struct group_key key;
    uint64_t hash;    /* of what was last seen there */
    uint64_t partner; /* the address on the other side of the last copy */
};

enum side {
    ON_DEVICE,
    UPLOADED_FROM,
    DOWNLOADED_TO
};

struct repeats {
    const struct timeline *timeline;
    struct groups places;
    struct spans sent, received; /* host addresses */
    struct spans downloaded, staged;
    bool has_all_copies;
};

static void add_buffer(struct spans *spans, uint64_t address, int64_t bytes)
{
    if (address && address < INT64_MAX / 2)
        spans_add(spans, (int64_t)address, (int64_t)address + bytes);
    if (spans->items && spans->items->len > 2 * spans->sealed + SEALED_EVERY)
        spans_seal(spans); /* loops repeat their buffers */
}

static int64_t part_of(const struct spans *spans, uint64_t address, int64_t bytes)
{
    return address && address < INT64_MAX / 2
               ? spans_within(spans, (int64_t)address, (int64_t)address + bytes)
               : 0;
}

struct repeats *repeats_new(const struct timeline *timeline)
{
    struct repeats *repeats = g_new(struct repeats, 1);
    *repeats = (struct repeats){timeline, .places = groups_new(sizeof(struct place_in_memory))};
    if (timeline->work->len) {
        EACH (const struct message, message, timeline->messages)
            if (message->kind != POST_COLLECTIVE)
                add_buffer(message->kind == POST_SEND ? &repeats->sent : &repeats->received,
                           message->buffer, message->bytes);
    }
    EACH (const struct work, work, timeline->work)
        if (work->kind == WORK_COPY && work->direction == COPY_DTOH)
            add_buffer(&repeats->downloaded, work->copy->destination, work->copy->bytes);
    spans_seal(&repeats->sent);
    spans_seal(&repeats->received);
    spans_seal(&repeats->downloaded);
    return repeats;
}

void repeats_free(struct repeats *repeats)
{
    groups_clear(&repeats->places);
    spans_clear(&repeats->sent);
    spans_clear(&repeats->received);
    spans_clear(&repeats->downloaded);
    spans_clear(&repeats->staged);
    g_free(repeats);
}

bool repeats_is_staged(struct repeats *repeats, const struct work *copy)
{
    const struct spans *messages =
        copy->direction == COPY_DTOH ? &repeats->sent : &repeats->received;
    bool is_staged =
        2 * part_of(messages, copy_host_address(copy), copy->copy->bytes) > copy->copy->bytes;
    if (is_staged)
        add_buffer(&repeats->staged, copy_host_address(copy), copy->copy->bytes);
    return is_staged;
}

bool repeats_carries(struct repeats *repeats, const struct message *message)
{
    if (!repeats->has_all_copies)
        spans_seal(&repeats->staged);
    repeats->has_all_copies = true;
    return message->kind != POST_COLLECTIVE &&
           2 * part_of(&repeats->staged, message->buffer, message->bytes) > message->bytes;
}

static struct place_in_memory *place_at(struct repeats *repeats, uint64_t address, int64_t bytes,
                                        enum side side)
{
    return groups_get(&repeats->places, (struct group_key){AS_POINTER(address), NULL, bytes, side});
}

/* An upload is needless if the GPU had that data, here or elsewhere. A download is, if the data is
 * what went up or came down last. Without hashes, only a buffer that nothing is known to fill can
 * be suspected. */
enum problem repeats_judge(struct repeats *repeats, const struct work *copy)
{
    const struct copy *data = copy->copy;
    bool is_upload = copy->direction == COPY_HTOD;
    uint64_t host = copy_host_address(copy);
    uint64_t device = is_upload ? data->destination : data->source;
    if (!host || !device)
        return PROBLEM_NONE;
    struct place_in_memory *here =
        place_at(repeats, host, data->bytes, is_upload ? UPLOADED_FROM : DOWNLOADED_TO);
    struct place_in_memory *there = place_at(repeats, device, data->bytes, ON_DEVICE);
    bool is_unchanged =
        data->hash && (there->hash == data->hash || (is_upload && here->hash == data->hash));
    uint64_t partner = here->partner;
    here->hash = there->hash = data->hash;
    here->partner = device;
    if (partner && call_maps_data(copy->call))
        return PROBLEM_MAPPED;
    if (repeats->timeline->has_hashes)
        return is_unchanged ? PROBLEM_UNCHANGED : PROBLEM_NONE;
    return is_upload && partner == device && data->bytes >= SMALL_COPY_BYTES &&
                   !part_of(&repeats->downloaded, host, data->bytes) &&
                   !part_of(&repeats->received, host, data->bytes)
               ? PROBLEM_SUSPECT
               : PROBLEM_NONE;
}
