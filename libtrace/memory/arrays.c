/* Remembers which allocation lies where, and the call stack that made it. */
#include <search.h>
#include <stdlib.h>

#include "libtrace/memory/probe.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *arrays;

/* Those that overlap are equal. */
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

/* Frees are not followed: a kernel's counters may be read after its array has gone, and whatever
 * takes the place replaces it. The loading of a module is not where its variables were made. */
void array_allocated(const Sanitizer_ResourceMemoryData *memory)
{
    struct array *array = memory->size ? malloc(sizeof *array) : NULL;
    if (!array)
        return;
    *array = (struct array){memory->address, memory->size,
                            memory->flags & SANITIZER_MEMORY_FLAG_MODULE ? 0 : warptrace_stack()};
    pthread_mutex_lock(&lock);
    forget(array);
    if (!tsearch(array, &arrays, compare_arrays))
        free(array);
    pthread_mutex_unlock(&lock);
}

struct array array_at(uint64_t address)
{
    pthread_mutex_lock(&lock);
    struct array **found = tfind(&(struct array){address, 1, 0}, &arrays, compare_arrays);
    struct array array = found ? **found : (struct array){0};
    pthread_mutex_unlock(&lock);
    return array;
}
