/* Records the migrations and page faults of managed memory. */
#include <stdatomic.h>

#include "libtrace/core/recorder.h"
#include "libtrace/probes/cuda/probe.h"

#define KIND(name) CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_##name
#define CAUSE(name) CUPTI_ACTIVITY_UNIFIED_MEMORY_MIGRATION_CAUSE_##name

static const CUpti_ActivityUnifiedMemoryCounterKind kinds[] = {
    [MANAGED_HTOD] = KIND(BYTES_TRANSFER_HTOD),
    [MANAGED_DTOH] = KIND(BYTES_TRANSFER_DTOH),
    [MANAGED_DTOD] = KIND(BYTES_TRANSFER_DTOD),
    [MANAGED_CPU_FAULT] = KIND(CPU_PAGE_FAULT_COUNT),
    [MANAGED_GPU_FAULT] = KIND(GPU_PAGE_FAULT)};
#define KIND_COUNT (sizeof kinds / sizeof *kinds)

static _Atomic CUptiResult start_error;

void managed_start(void)
{
    static atomic_bool tried;
    if (atomic_exchange(&tried, true))
        return;
    CUpti_ActivityUnifiedMemoryCounterConfig configs[KIND_COUNT];
    for (size_t i = 0; i < KIND_COUNT; i++)
        configs[i] = (CUpti_ActivityUnifiedMemoryCounterConfig){
            .scope = CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_SCOPE_PROCESS_ALL_DEVICES,
            .kind = kinds[i],
            .enable = 1};
    CUptiResult result = cupti.ActivityConfigureUnifiedMemoryCounter(configs, KIND_COUNT);
    start_error =
        result ? result : cupti.ActivityEnable(CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER);
}

void managed_allocated(void)
{
    CUptiResult result = atomic_exchange(&start_error, CUPTI_SUCCESS);
    if (result != CUPTI_SUCCESS)
        warptrace_note(NOTE_MIGRATIONS_MISSING, PROBE,
                       "the migrations and faults of managed memory are not recorded (%s)",
                       cupti_reason(result));
}

static enum migration_cause cause_of(uint32_t flags)
{
    static const enum migration_cause causes[] = {[CAUSE(USER)] = CAUSE_REQUEST,
                                                  [CAUSE(COHERENCE)] = CAUSE_FAULT,
                                                  [CAUSE(PREFETCH)] = CAUSE_PREFETCH,
                                                  [CAUSE(EVICTION)] = CAUSE_EVICTION,
                                                  [CAUSE(ACCESS_COUNTERS)] = CAUSE_ACCESS_COUNTERS};
    return flags < sizeof causes / sizeof *causes ? causes[flags] : CAUSE_UNKNOWN;
}

void managed_emit(const cupti_managed *event)
{
    struct managed_record record = {.start = (int64_t)event->start,
                                    .end = (int64_t)event->end,
                                    .address = event->address,
                                    .amount = event->value,
                                    .device = event->srcId};
    while (record.kind < KIND_COUNT && kinds[record.kind] != event->counterKind)
        record.kind++;
    if (record.kind == KIND_COUNT || !window_was_open_at(record.start))
        return;
    if (record.kind == MANAGED_CPU_FAULT) { /* the event's value is the instruction's address */
        record.end = record.start;
        record.amount = 1;
        record.stack = warptrace_place(event->value);
    } else if (record.kind != MANAGED_GPU_FAULT) {
        record.cause = cause_of(event->flags);
        record.device = record.kind == MANAGED_DTOH ? event->srcId : event->dstId;
    }
    EMIT(RECORD_MANAGED, &record);
}
