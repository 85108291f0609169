/* Shorthands for GLib's containers. */
#ifndef WARPTRACE_BASE_ARRAYS_H
#define WARPTRACE_BASE_ARRAYS_H

#include <glib.h>
#include <stdint.h>
#include <string.h>

#define ARRAY_OF(type) g_array_new(FALSE, TRUE, sizeof(type))

/* Loops a pointer over the elements of a GArray, which must not grow meanwhile. */
#define EACH(type, item, array)                      \
    for (type *item = (type *)(void *)(array)->data; \
         item && item < (type *)(void *)(array)->data + (array)->len; item++)

/* Loops over the pointers in a GPtrArray, none of which may be NULL. */
#define EACH_POINTER(type, item, array)                                                          \
    for (type * item, **item##_at = (type **)(array)->pdata;                                     \
         item##_at && item##_at < (type **)(array)->pdata + (array)->len && (item = *item##_at); \
         item##_at++)

/* A 64-bit number as the key or value of a hash table. */
_Static_assert(sizeof(gpointer) == sizeof(uint64_t), "numbers are stored in pointers");
#define AS_POINTER(number) ((gpointer)(uintptr_t)(number))
#define AS_NUMBER(pointer) ((int64_t)(uintptr_t)(pointer))

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* Ascending, for arrays of such numbers or of structs that begin with one. */
int by_int64(gconstpointer a, gconstpointer b);
int by_double(gconstpointer a, gconstpointer b);

/* To be freed with g_free. */
static inline void *copy_of(const void *value, size_t size)
{
    return memcpy(g_malloc(size), value, size);
}

/* Sorts what follows the first `sorted` elements, and merges it with those. It is quick where that
 * is in order already. */
void array_merge(GArray *array, guint sorted, GCompareFunc compare);

/* Stable and in linear time, for elements made of uint32_t. They are sorted by the first. */
void array_sort_by_number(GArray *array);

static inline void array_order(GArray *array, GCompareFunc compare)
{
    array_merge(array, 0, compare);
}

#endif
