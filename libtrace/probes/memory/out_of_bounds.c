/* Gives the patch the list of allocations, and records the violations that are certainly errors.
 *
 * Some memory is valid although we know of no allocation there: the device's heap, and pageable
 * memory on a system that shares it with the GPU. So a violation is recorded only in three cases:
 * its kernel has faulted, it lies in a page of a live and plain allocation, or it lies in an array
 * that was returned to its memory pool. */
#include <string.h>

#include "libtrace/probes/memory/probe.h"

#define PAGE_BYTES (UINT64_C(2) << 20) /* of device memory */
#define BESIDE_BYTES 32

bool out_of_bounds_prepare(struct out_of_bounds *out_of_bounds, CUcontext context)
{
    return sanitizer_check(sanitizer.Alloc(context, (void **)&out_of_bounds->on_device,
                                           sizeof out_of_bounds->on_host->extents),
                           "allocate its list of allocations") &&
           sanitizer_check(sanitizer.AllocHost(context, (void **)&out_of_bounds->on_host,
                                               sizeof *out_of_bounds->on_host),
                           "allocate pinned memory");
}

static bool upload(const struct out_of_bounds *out_of_bounds, Sanitizer_StreamHandle stream)
{
    static bool has_noted;
    if (out_of_bounds->extent_count > EXTENTS_MAX && !has_noted) {
        has_noted = true;
        warptrace_note(NOTE_EVENTS_MISSING, PROBE,
                       "bounds were not checked while there were more than %d allocations",
                       EXTENTS_MAX);
    }
    return !out_of_bounds->extent_count || out_of_bounds->extent_count > EXTENTS_MAX ||
           sanitizer_check(sanitizer.MemcpyHostToDeviceAsync(
                               out_of_bounds->on_device, out_of_bounds->on_host->extents,
                               out_of_bounds->extent_count * sizeof(struct extent), stream),
                           "list the allocations");
}

bool out_of_bounds_arm(struct out_of_bounds *out_of_bounds, size_t index, struct bounds *bounds,
                       Sanitizer_StreamHandle stream)
{
    if (index == 0 &&
        arrays_list(out_of_bounds->on_host->extents, &out_of_bounds->extent_count,
                    &out_of_bounds->version) &&
        !upload(out_of_bounds, stream))
        return false;
    bounds->extents = out_of_bounds->on_device;
    bounds->extent_count = out_of_bounds->extent_count;
    if (out_of_bounds->extent_count <= EXTENTS_MAX)
        bounds->evidence = memset(out_of_bounds->on_host->evidence[index], 0,
                                  sizeof out_of_bounds->on_host->evidence[index]);
    return true;
}

static bool is_wrong(const struct out_of_bounds_access *access, const struct known_array *nearest,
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
    return distance_out_of_bounds(&(struct extent){array->address, array->address + array->bytes},
                                  1, address, 1);
}

/* Returns the nearest of the arrays that the kernel's arguments point into. A freed array counts
 * only if it contains the address. The result is all zeros if there is no such array. */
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

/* Guesses which array the access was meant for. Unless the access is right beside an allocation, an
 * array from the kernel's arguments is more likely. */
static struct known_array intended_array(const struct table *table, uint64_t address,
                                         struct known_array nearest)
{
    struct known_array given = nearest_argument(table, address);
    struct known_array holder = array_at(address);
    if (!given.is_freed && distance_to(&nearest.array, address) <= BESIDE_BYTES)
        return nearest;
    return given.array.bytes ? given : holder.is_freed ? holder : nearest;
}

void out_of_bounds_emit(const struct table *table, const struct violation_slot *slots, int error)
{
    for (int i = 0; table->evidence && i < VIOLATION_SLOTS; i++) {
        const struct violation_evidence *evidence = &table->evidence[i];
        uint64_t writes = __atomic_load_n(&evidence->writes, __ATOMIC_ACQUIRE);
        if (!writes)
            continue;
        uint64_t offset = evidence->pc - table->function_start;
        struct out_of_bounds_record record = {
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
        struct known_array intended = intended_array(table, record.access.address, nearest);
        record.array = intended.array;
        record.is_freed = intended.is_freed;
        if (is_wrong(&record.access, &nearest, error))
            EMIT(RECORD_OUT_OF_BOUNDS, &record);
    }
}
