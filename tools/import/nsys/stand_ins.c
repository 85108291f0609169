/* Two analyses follow a buffer by its address, which an export does not have. Where order and size
 * show that two events use one buffer, both get the same stand-in address. The views hide it. */

#include "tools/import/nsys/converter.h"

#define STAND_IN (INT64_C(1) << 61) /* no real address is as high */
#define SENT STAND_IN
#define RECEIVED (STAND_IN + (INT64_C(1) << 58))
#define MAPPED_ON_HOST (STAND_IN + (INT64_C(2) << 58))
#define MAPPED_ON_GPU (STAND_IN + (INT64_C(3) << 58))
#define WAITING_MAX 64 /* buffers; an exchange with all neighbours in a cube has 26 */

/* A directive that copies as many bytes as it did on an earlier run has mapped the same array. */
static void tie_mapped_arrays(struct converter *converter)
{
    g_autoptr(GHashTable) first_seen = g_hash_table_new(NULL, NULL); /* `launches`, by copy */
    int64_t launches = 1;
    EACH (struct api_call, call, converter->calls) {
        launches += call->kernel != NULL;
        if (!call->maps_data || !call->bytes)
            continue;
        const int64_t identity[] = {call->stack, call->is_upload, call->bytes};
        const int64_t first = TABLE_NUMBER(first_seen, HASH_OF(identity));
        if (!first) {
            TABLE_SET(first_seen, HASH_OF(identity), launches);
        } else if (first < launches) {
            call->source = (call->is_upload ? MAPPED_ON_HOST : MAPPED_ON_GPU) + call->bytes;
            call->destination = (call->is_upload ? MAPPED_ON_GPU : MAPPED_ON_HOST) + call->bytes;
        }
    }
}

struct buffer_use { /* a call fills or reads a host buffer */
    int64_t time, bytes;
    int64_t *address;
    bool fills;
};

/* Each use that reads a buffer gets the latest one of its size that was filled and not yet read. */
static void tie(GArray *uses, int64_t address)
{
    const struct buffer_use *waiting[WAITING_MAX] = {0};
    size_t count = 0;
    g_array_sort(uses, by_int64);
    EACH (const struct buffer_use, use, uses) {
        if (use->fills)
            waiting[count++ % WAITING_MAX] = use;
        for (size_t back = 1; !use->fills && back <= MIN(count, WAITING_MAX); back++) {
            const struct buffer_use **filled = &waiting[(count - back) % WAITING_MAX];
            if (*filled && (*filled)->bytes == use->bytes) {
                *use->address = *(*filled)->address = address;
                *filled = NULL;
                break;
            }
        }
    }
}

static void tie_messages(struct converter *converter, bool sends)
{
    g_autoptr(GArray) uses = ARRAY_OF(struct buffer_use);
    EACH (struct api_call, call, converter->calls)
        if (call->bytes && call->is_upload != sends && !call->source)
            g_array_append_val(
                uses, ((struct buffer_use){call->start, call->bytes,
                                           sends ? &call->destination : &call->source, sends}));
    if (!uses->len)
        return;
    EACH (struct message_end, end, converter->messages) {
        if (end->is_send != sends)
            continue;
        const struct api_call *call = call_with_id(converter, sends ? end->post : end->done);
        g_array_append_val(uses, ((struct buffer_use){sends ? call->start : call->end, end->bytes,
                                                      &end->buffer, !sends}));
    }
    tie(uses, sends ? SENT : RECEIVED);
}

void stand_ins_assign(struct converter *converter)
{
    tie_mapped_arrays(converter);
    if (converter->messages->len) {
        tie_messages(converter, true);
        tie_messages(converter, false);
    }
}
