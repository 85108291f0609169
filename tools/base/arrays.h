/* Shorthands for GLib's arrays and hash tables. A NULL array counts as empty in the loops. */
#ifndef WARPTRACE_BASE_ARRAYS_H
#define WARPTRACE_BASE_ARRAYS_H

#include <glib.h>
#include <stdint.h>
#include <string.h>

#define ARRAY_OF(type) g_array_new(FALSE, TRUE, sizeof(type))

/* Appends to a GArray, and creates the array first if the variable is NULL. */
#define ARRAY_ADD(array, value) \
    ((array) = g_array_append_val((array) ? (array) : ARRAY_OF(__typeof__(value)), value))

/* Loops a pointer over the elements of a GArray, which must not grow meanwhile. */
#define EACH(type, item, array)                                       \
    for (type *item = (array) ? (type *)(void *)(array)->data : NULL; \
         item && item < (type *)(void *)(array)->data + (array)->len; item++)

/* Loops over the pointers in a GPtrArray, none of which may be NULL. */
#define EACH_POINTER(type, item, array)                                                          \
    for (type * item, **item##_at = (array) ? (type **)(array)->pdata : NULL;                    \
         item##_at && item##_at < (type **)(array)->pdata + (array)->len && (item = *item##_at); \
         item##_at++)

/* Declares a local `struct name`, on which name_clear is called at the end of its block. */
#define SCOPED(name) __attribute__((cleanup(name##_clear))) struct name

/* A 64-bit number as the key or value of a hash table. */
_Static_assert(sizeof(gpointer) == sizeof(uint64_t), "numbers are stored in pointers");
#define AS_POINTER(number) ((gpointer)(uintptr_t)(number))
#define AS_NUMBER(pointer) ((int64_t)(uintptr_t)(pointer))

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* These compare in ascending order. They take such numbers, or structs that begin with one. */
int by_int64(gconstpointer a, gconstpointer b);
int by_double(gconstpointer a, gconstpointer b);

/* The caller frees the copy with g_free. */
static inline void *copy_of(const void *value, size_t size)
{
    return memcpy(g_malloc(size), value, size);
}

/* Counts the elements below `key`, in an array that is sorted with by_int64. */
guint array_lower_bound(const GArray *array, int64_t key);

/* Sorts an array whose first `sorted` elements are in order already. It takes linear time if the
 * other elements are in order too. */
void array_merge(GArray *array, guint sorted, GCompareFunc compare);

/* A stable radix sort for elements that consist of uint32_t. The first number is the key. */
void array_sort_by_number(GArray *array);

/* Sorts an array of int64_t, which must not be empty, and returns its lower median. */
int64_t array_median(GArray *numbers);

static inline void array_order(GArray *array, GCompareFunc compare)
{
    array_merge(array, 0, compare);
}

#endif
