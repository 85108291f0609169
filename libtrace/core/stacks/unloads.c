#include "libtrace/core/stacks/unloads.h"

#include <stdatomic.h>

#include "libtrace/core/base/objects.h"

/* with more modules, every dlclose and every address counts as an unload */
#define WATCHED_MAX 1024

static struct watched {
    _Atomic uintptr_t start, end; /* `end` is 0 while the entry is being filled */
    atomic_bool is_loaded, was_vacated;
} watched[WATCHED_MAX];

static atomic_uint count, generation;
static _Atomic uint64_t closes;
static atomic_bool is_reused;

static struct watched *watched_end(void)
{
    unsigned now = count;
    return watched + (now < WATCHED_MAX ? now : WATCHED_MAX);
}

static bool has_overflowed(void)
{
    return count > WATCHED_MAX;
}

void unloads_watch(uintptr_t start, uintptr_t end)
{
    struct watched *entry = watched;
    while (entry < watched_end() && (entry->start != start || entry->end != end))
        entry++;
    if (entry == watched_end()) {
        unsigned index = has_overflowed() ? WATCHED_MAX : count++;
        if (index >= WATCHED_MAX)
            return;
        entry = &watched[index];
        entry->start = start;
        entry->end = end;
    }
    entry->is_loaded = true;
}

void unloads_note_close(void)
{
    bool has_lost_one = has_overflowed();
    struct dl_phdr_info object;
    closes++;
    for (struct watched *entry = watched; entry < watched_end(); entry++) {
        if (entry->is_loaded && !object_at((const void *)entry->start, &object)) {
            entry->is_loaded = false;
            entry->was_vacated = has_lost_one = true;
        }
    }
    generation += has_lost_one;
}

static bool overlaps_vacated(uintptr_t start, uintptr_t end)
{
    if (!generation)
        return false;
    for (const struct watched *entry = watched; entry < watched_end(); entry++)
        if (entry->was_vacated && start < entry->end && end > entry->start)
            return true;
    return has_overflowed();
}

void unloads_note_load(const struct dl_phdr_info *object)
{
    for (int i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        uintptr_t start = object->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X &&
            overlaps_vacated(start, start + segment->p_memsz))
            is_reused = true;
    }
}

uint64_t unloads_closes(void)
{
    return closes;
}

uint32_t unloads_generation(void)
{
    return generation;
}

bool unloads_vacated(uintptr_t address)
{
    return overlaps_vacated(address, address + 1);
}

bool unloads_reused(void)
{
    return is_reused;
}
