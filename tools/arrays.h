/* Shorthands for GLib's containers. */
#ifndef WARPTRACE_ARRAYS_H
#define WARPTRACE_ARRAYS_H

#include <glib.h>
#include <stdint.h>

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

/* Sorts an array that mostly is in order already, and then takes no memory for it. */
static inline void array_order(GArray *array, GCompareFunc compare)
{
    size_t size = g_array_get_element_size(array);
    for (size_t i = 1; i < array->len; i++) {
        if (compare(array->data + (i - 1) * size, array->data + i * size) > 0) {
            g_array_sort(array, compare);
            return;
        }
    }
}

#endif
