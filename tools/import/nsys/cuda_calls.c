/* Converts the outermost CUDA calls, with what they waited for and what they allocated. */
#include "tools/import/nsys/converter.h"

#define NO_ID 4294967295

enum nsys_memory_kind {
    NSYS_PINNED = 1,
    NSYS_MANAGED = 4,
    NSYS_STATIC = 5
};

/* A call with a backtrace has two rows, one around the other. Only the inner has the result. */
void cuda_calls_read(struct converter *converter)
{
    GHashTable *latest = pool_table(converter->pool, NULL); /* ids of calls, by thread */
    EACH_ROW (converter, row,
              "SELECT start, end, thread, nameId, returnValue, correlationId, "
              "coalesce(callchainId, ?2) FROM calls WHERE process = ?1 "
              "ORDER BY start, end DESC",
              INT(NO_CALLCHAIN)) {
        struct api_call call =
            convert_call(converter, row, DOMAIN_CUDA, convert_text(converter, row, 3));
        call.result = (int)db_int(row, 4);
        call.callchain = db_int(row, 6);
        if (!call.start || call.type->effect == EFFECT_NEVER_KEPT ||
            (call.type->effect == EFFECT_KEPT_IF_FAILED && !call.result))
            continue;
        int64_t id = TABLE_NUMBER(latest, call.thread);
        struct api_call *outer = call_with_id(converter, id);
        if (outer && call.start < outer->end) {
            if (call.result && outer->type->function == call.type->function)
                outer->result = call.result;
            outer->callchain = MAX(outer->callchain, call.callchain);
        } else {
            TABLE_SET(latest, call.thread, id = g_array_append_val(converter->calls, call)->len);
        }
        if (db_int(row, 5))
            TABLE_SET(converter->correlations, db_int(row, 5), id);
    }
    converter->cuda_calls = converter->calls->len;
}

/* What a call waited for or recorded. Each member is 0 if it is unknown. */
struct sync_target {
    uint32_t stream, event;
    uint32_t device; /* + 1 */
};

static void write_sync(struct converter *converter, int64_t call, enum sync_kind kind,
                       struct sync_target target)
{
    WRITE(converter->writer, synchronization, .call = call, .kind = kind,
          .stream =
              db_if(target.stream && kind != SYNC_DEVICE && kind != SYNC_EVENT, target.stream),
          .event = kind != SYNC_DEVICE && kind != SYNC_STREAM ? target.event : 0,
          .device = db_if(target.device, target.device - 1));
}

/* Returns false if the export has none, since nsys needs --cuda-memory-usage for them. */
static bool convert_allocations(struct converter *converter)
{
    bool has_any = false;
    EACH_ROW (converter, row,
              "SELECT correlationId, memoryOperationType, memKind, address, bytes, "
              "coalesce(nullif(deviceId, ?3), -1) FROM allocations WHERE process = ?1 AND memKind "
              "< ?2 ORDER BY 1",
              INT(NSYS_STATIC), INT(NO_ID)) {
        const uint32_t call = convert_correlation(converter, row, 0);
        const bool is_free = db_int(row, 1) != 0;
        const enum memory_kind kind = db_int(row, 2) == NSYS_PINNED    ? MEMORY_PINNED
                                      : db_int(row, 2) == NSYS_MANAGED ? MEMORY_MANAGED
                                                                       : MEMORY_DEVICE;
        has_any = true;
        if (call)
            WRITE(converter->writer, allocation, .call = call, .is_free = is_free,
                  .kind = is_free ? MEMORY_UNKNOWN : kind, .address = null_if_zero(db_int(row, 3)),
                  .bytes = db_if(db_int(row, 3) && !is_free, db_int(row, 4)),
                  .device = null_if_negative(kind == MEMORY_PINNED ? -1 : db_int(row, 5)));
    }
    return has_any;
}

void cuda_calls_write(struct converter *converter)
{
    struct sync_target *targets = g_new0(struct sync_target, converter->cuda_calls + 1);
    EACH_ROW (converter, row,
              "SELECT correlationId, nullif(streamId, ?2), nullif(eventId, ?2), deviceId + 1 FROM "
              "(SELECT * FROM syncs "
              "UNION ALL SELECT * FROM records) WHERE process = ?1",
              INT(NO_ID))
        targets[convert_correlation(converter, row, 0)] = (struct sync_target){
            (uint32_t)db_int(row, 1), (uint32_t)db_int(row, 2), (uint32_t)db_int(row, 3)};
    const bool has_sizes = convert_allocations(converter);
    if (!has_sizes && converter->cuda_calls)
        converter->writer->capabilities &= ~HAS_ALLOCATIONS;
    for (guint id = 1; id <= converter->cuda_calls; id++) {
        const struct api_call *call = call_with_id(converter, id);
        const enum call_effect effect = call->result ? EFFECT_NONE : call->type->effect;
        if (effect == EFFECT_SYNCHRONIZES ||
            (effect == EFFECT_QUERIES && (targets[id].stream || targets[id].event)))
            write_sync(converter, id, call->type->kind, targets[id]);
        else if (!has_sizes && (effect == EFFECT_ALLOCATES || effect == EFFECT_FREES))
            WRITE(converter->writer, allocation, .call = id, .is_free = effect == EFFECT_FREES,
                  .kind = call->type->kind, .address = DB_NULL, .bytes = DB_NULL,
                  .device = DB_NULL);
    }
    g_free(targets);
}
