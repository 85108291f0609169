/* Tells the patch where the allocations lie, and records the strays that are sure to be wrong.
 *
 * Some memory is valid though no allocation is known there: the device's heap, or pageable memory
 * on a system that shares it. So a stray counts only if its kernel has faulted, or if it lies in a
 * page of a live, plain allocation, or in an array that has gone back to its pool. */
#include <string.h>

#include "libtrace/probes/memory/probe.h"

#define PAGE_BYTES (UINT64_C(2) << 20) /* of device memory */
#define BESIDE_BYTES 32

bool strays_prepare(struct strays *strays, CUcontext context)
{
    return sanitizer_check(sanitizer.Alloc(context, (void **)&strays->on_device,
                                           sizeof strays->on_host->extents),
                           "allocate its list of allocations") &&
           sanitizer_check(
               sanitizer.AllocHost(context, (void **)&strays->on_host, sizeof *strays->on_host),
               "allocate pinned memory");
}

static bool upload(const struct strays *strays, Sanitizer_StreamHandle stream)
{
    static bool has_noted;
    if (strays->extent_count > EXTENTS_MAX && !has_noted) {
        has_noted = true;
        warptrace_note(NOTE_EVENTS_MISSING, PROBE,
                       "bounds were not checked while there were more than %d allocations",
                       EXTENTS_MAX);
    }
    return !strays->extent_count || strays->extent_count > EXTENTS_MAX ||
           sanitizer_check(sanitizer.MemcpyHostToDeviceAsync(
                               strays->on_device, strays->on_host->extents,
                               strays->extent_count * sizeof(struct extent), stream),
                           "list the allocations");
}

bool strays_arm(struct strays *strays, size_t index, struct bounds *bounds,
                Sanitizer_StreamHandle stream)
{
    if (index == 0 &&
        arrays_list(strays->on_host->extents, &strays->extent_count, &strays->version) &&
        !upload(strays, stream))
        return false;
    bounds->extents = strays->on_device;
    bounds->extent_count = strays->extent_count;
    if (strays->extent_count <= EXTENTS_MAX)
        bounds->evidence =
            memset(strays->on_host->evidence[index], 0, sizeof strays->on_host->evidence[index]);
    return true;
}

static bool is_wrong(const struct stray_access *access, const struct known_array *nearest,
                     int error)
{
    uint64_t start = nearest->array.address;
    uint64_t end = start + nearest->array.bytes;
    if (access->address >= start && access->address + access->width <= end)
        return false; /* it was allocated while the kernel ran */
    const struct known_array holder = array_at(access->address);
    return error == CUDA_ERROR_ILLEGAL_ADDRESS || (holder.is_freed && holder.is_pooled) ||
           (nearest->is_plain && access->address / PAGE_BYTES >= start / PAGE_BYTES &&
            access->address / PAGE_BYTES <= (end - 1) / PAGE_BYTES);
}

static uint64_t distance_to(const struct array *array, uint64_t address)
{
    return stray_distance(&(struct extent){array->address, array->address + array->bytes}, 1,
                          address, 1);
}

/* Of the arrays that the kernel's arguments point into, freed ones too. Zeroed if there is none. */
static struct known_array nearest_argument(const struct table *table, uint64_t address)
{
    struct known_array nearest = {0};
    for (int i = 0; i < POINTERS_MAX && table->pointers[i]; i++) {
        struct known_array known = array_at(table->pointers[i]);
        if (known.array.bytes && (!known.is_freed || !distance_to(&known.array, address)) &&
            (!nearest.array.bytes ||
             distance_to(&known.array, address) < distance_to(&nearest.array, address)))
            nearest = known;
    }
    return nearest;
}

/* An access that is not right beside an allocation more likely meant one that the kernel was given.
 */
static struct known_array meant_by(const struct table *table, uint64_t address,
                                   struct known_array nearest)
{
    struct known_array given = nearest_argument(table, address);
    struct known_array holder = array_at(address);
    if (!given.is_freed && distance_to(&nearest.array, address) <= BESIDE_BYTES)
        return nearest;
    return given.array.bytes ? given : holder.is_freed ? holder : nearest;
}

void strays_record(const struct table *table, const struct stray_slot *slots, int error)
{
    for (int i = 0; table->evidence && i < STRAY_SLOTS; i++) {
        const struct stray_evidence *evidence = &table->evidence[i];
        uint64_t writes = __atomic_load_n(&evidence->writes, __ATOMIC_ACQUIRE);
        if (!writes)
            continue;
        uint64_t offset = evidence->pc - table->function_start;
        struct stray_record record = {
            .shape = table->sample.shape,
            .launch_stack = table->sample.stack,
            .cubin = table->cubin,
            .function = offset < table->function_size ? table->sample.shape.name : 0,
            .offset = offset,
            .access = evidence->copies[writes % 2],
            .accesses = slots ? slots[i].accesses : 0,
            .lowest = slots ? ~slots[i].lowest_inverted : 0,
            .highest = slots ? slots[i].highest : 0,
            .error = error};
        struct known_array nearest = array_nearest(record.access.address);
        struct known_array meant = meant_by(table, record.access.address, nearest);
        record.array = meant.array;
        record.is_freed = meant.is_freed;
        if (is_wrong(&record.access, &nearest, error))
            EMIT(RECORD_STRAY, &record);
    }
}
