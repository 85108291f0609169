/* Remembers the addresses of each allocation, and the call stack that made it. */
#include <search.h>
#include <stdlib.h>

#include "libtrace/probes/memory/probe.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *arrays; /* of struct known_array */
static uint64_t changes = 1;

/* Two arrays compare as equal if they overlap. */
static int compare_arrays(const void *a, const void *b)
{
    const struct array *left = a;
    const struct array *right = b;
    return (left->address >= right->address + right->bytes) -
           (left->address + left->bytes <= right->address);
}

static void forget(const struct array *overlapped)
{
    for (struct array **found; (found = tfind(overlapped, &arrays, compare_arrays));) {
        struct array *array = *found;
        tdelete(array, &arrays, compare_arrays);
        free(array);
    }
}

/* A freed array stays in the tree until another array takes its addresses, because a kernel's
 * counters may be read after the free. The variables of a module get no stack, since the call that
 * loads the module does not say where they are declared. */
void array_allocated(const Sanitizer_ResourceMemoryData *memory, bool is_on_host)
{
    struct known_array *known = memory->size ? malloc(sizeof *known) : NULL;
    if (!known)
        return;
    bool is_in_module = memory->flags & SANITIZER_MEMORY_FLAG_MODULE;
    *known = (struct known_array){
        {memory->address, memory->size, is_in_module ? 0 : warptrace_stack()},
        .is_plain = !is_on_host && !(memory->flags & ~SANITIZER_MEMORY_FLAG_MANAGED),
        .is_pooled = memory->memoryPool != NULL};
    pthread_mutex_lock(&lock);
    forget(&known->array);
    if (!tsearch(known, &arrays, compare_arrays))
        free(known);
    changes++;
    pthread_mutex_unlock(&lock);
}

static struct known_array *find(uint64_t address)
{
    struct known_array **found = tfind(&(struct array){address, 1, 0}, &arrays, compare_arrays);
    return found ? *found : NULL;
}

void array_freed(const Sanitizer_ResourceMemoryData *memory)
{
    pthread_mutex_lock(&lock);
    struct known_array *known = find(memory->address);
    if (known && known->array.address == memory->address)
        known->is_freed = true;
    changes++;
    pthread_mutex_unlock(&lock);
}

static void forget_pool(const void *node, VISIT visit, int depth)
{
    (void)visit, (void)depth;
    struct known_array *known = *(struct known_array *const *)node;
    known->is_pooled &= !known->is_freed;
}

void arrays_forget_pools(void)
{
    pthread_mutex_lock(&lock);
    twalk(arrays, forget_pool);
    pthread_mutex_unlock(&lock);
}

struct known_array array_at(uint64_t address)
{
    pthread_mutex_lock(&lock);
    const struct known_array *known = find(address);
    struct known_array copy = known ? *known : (struct known_array){0};
    pthread_mutex_unlock(&lock);
    return copy;
}

/* twalk passes no argument to its callback, so the state of a walk is here, under the lock. */
static struct {
    struct extent *extents;
    uint64_t count;
    uint64_t address, distance;
    const struct known_array *nearest;
} walk;

static const struct known_array *live_in_order(const void *node, VISIT visit)
{
    const struct known_array *known = *(struct known_array *const *)node;
    return (visit == postorder || visit == leaf) && !known->is_freed ? known : NULL;
}

static struct extent extent_of(const struct known_array *known)
{
    return (struct extent){known->array.address, known->array.address + known->array.bytes};
}

static void list_one(const void *node, VISIT visit, int depth)
{
    (void)depth;
    const struct known_array *known = live_in_order(node, visit);
    if (known && walk.count++ < EXTENTS_MAX)
        walk.extents[walk.count - 1] = extent_of(known);
}

bool arrays_list(struct extent extents[EXTENTS_MAX], uint64_t *count, uint64_t *version)
{
    pthread_mutex_lock(&lock);
    bool has_changed = *version != changes;
    if (has_changed) {
        walk.extents = extents;
        walk.count = 0;
        twalk(arrays, list_one);
        *count = walk.count;
        *version = changes;
    }
    pthread_mutex_unlock(&lock);
    return has_changed;
}

static void keep_nearest(const void *node, VISIT visit, int depth)
{
    (void)depth;
    const struct known_array *known = live_in_order(node, visit);
    if (!known)
        return;
    struct extent extent = extent_of(known);
    uint64_t distance = distance_out_of_bounds(&extent, 1, walk.address, 1);
    if (!walk.nearest || distance < walk.distance) {
        walk.nearest = known;
        walk.distance = distance;
    }
}

struct known_array array_nearest(uint64_t address)
{
    pthread_mutex_lock(&lock);
    walk.address = address;
    walk.nearest = NULL;
    twalk(arrays, keep_nearest);
    struct known_array nearest = walk.nearest ? *walk.nearest : (struct known_array){0};
    pthread_mutex_unlock(&lock);
    return nearest;
}
