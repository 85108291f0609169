/* Two analyses follow a buffer by its address, which an export does not have. Where order and size
 * show that two events use one buffer, both get the same stand-in. The views hide these. */

#include "tools/import/nsys/converter.h"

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
    EACH (struct api_call, call, converter->cuda) {
        launches += call->kernel != NULL;
        if (!call->maps_data || !call->bytes)
            continue;
        const int64_t identity[] = {call->stack, call->is_upload, call->bytes};
        gpointer key = AS_POINTER(XXH3_64bits(identity, sizeof identity));
        const int64_t first = AS_NUMBER(g_hash_table_lookup(first_seen, key));
        if (!first) {
            g_hash_table_insert(first_seen, key, AS_POINTER(launches));
        } else if (first < launches) {
            call->source = (call->is_upload ? MAPPED_ON_HOST : MAPPED_ON_GPU) + call->bytes;
            call->destination = (call->is_upload ? MAPPED_ON_GPU : MAPPED_ON_HOST) + call->bytes;
        }
    }
}

struct touch { /* of a host buffer */
    int64_t time, bytes;
    int64_t *address;
    bool fills;
};

/* Each use takes the latest buffer of its size that was filled and not used yet. */
static void tie(GArray *touches, int64_t address)
{
    const struct touch *waiting[WAITING_MAX] = {0};
    size_t count = 0;
    g_array_sort(touches, by_int64);
    EACH (const struct touch, touch, touches) {
        if (touch->fills)
            waiting[count++ % WAITING_MAX] = touch;
        for (size_t back = 1; !touch->fills && back <= MIN(count, WAITING_MAX); back++) {
            const struct touch **filled = &waiting[(count - back) % WAITING_MAX];
            if (*filled && (*filled)->bytes == touch->bytes) {
                *touch->address = *(*filled)->address = address;
                *filled = NULL;
                break;
            }
        }
    }
}

static void tie_messages(struct converter *converter, bool sends)
{
    g_autoptr(GArray) touches = ARRAY_OF(struct touch);
    EACH (struct api_call, call, converter->cuda)
        if (call->bytes && call->is_upload != sends && !call->source)
            g_array_append_val(touches,
                               ((struct touch){call->start, call->bytes,
                                               sends ? &call->destination : &call->source, sends}));
    if (!touches->len)
        return;
    EACH (struct mpi_end, end, converter->messages) {
        if (end->is_send != sends)
            continue;
        const struct api_call *call =
            &g_array_index(converter->mpi, struct api_call, (sends ? end->post : end->done) - 1);
        g_array_append_val(touches, ((struct touch){sends ? call->start : call->end, end->bytes,
                                                    &end->buffer, !sends}));
    }
    tie(touches, sends ? SENT : RECEIVED);
}

void stand_ins_assign(struct converter *converter)
{
    tie_mapped_arrays(converter);
    if (converter->messages->len) {
        tie_messages(converter, true);
        tie_messages(converter, false);
    }
}
