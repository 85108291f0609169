#include "tools/base/arrays.h"

#include <stdbool.h>

int by_int64(gconstpointer a, gconstpointer b)
{
    return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

int by_double(gconstpointer a, gconstpointer b)
{
    return COMPARE(*(const double *)a, *(const double *)b);
}

guint array_lower_bound(const GArray *array, int64_t key)
{
    const size_t size = g_array_get_element_size((GArray *)array);
    guint low = 0;
    for (guint high = array->len; low < high;) {
        guint middle = low + (high - low) / 2;
        if (by_int64(array->data + middle * size, &key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static int call_compare(gconstpointer a, gconstpointer b, gpointer compare)
{
    return (*(GCompareFunc *)compare)(a, b);
}

void array_merge(GArray *array, guint sorted, GCompareFunc compare)
{
    const size_t size = g_array_get_element_size(array);
    const size_t count = array->len - sorted;
    if (count == 0)
        return;
    char *rest = array->data + sorted * size;
    size_t in_order = 1;
    while (in_order < count && compare(rest + (in_order - 1) * size, rest + in_order * size) <= 0)
        in_order++;
    if (in_order < count)
        g_qsort_with_data(rest, (int)count, size, call_compare, &compare);
    if (sorted == 0)
        return;
    char *second = copy_of(rest, count * size);
    char *to = rest + count * size;
    for (const char *from = second + count * size; from > second;) {
        bool takes_first = rest > array->data && compare(rest - size, from - size) > 0;
        memcpy(to -= size, takes_first ? (rest -= size) : (from -= size), size);
    }
    g_free(second);
}

#define DIGIT_BITS 11
#define DIGITS (1U << DIGIT_BITS)

static uint32_t digit_of(const char *element, int shift)
{
    uint32_t number;
    memcpy(&number, element, sizeof number);
    return number >> shift & (DIGITS - 1);
}

void array_sort_by_number(GArray *array)
{
    const size_t size = g_array_get_element_size(array);
    const size_t bytes = array->len * size;
    if (!bytes)
        return;
    char *spare = g_malloc(bytes);
    char *from = array->data;
    char *to = spare;
    for (int shift = 0; shift < 32; shift += DIGIT_BITS) {
        size_t starts[DIGITS + 1] = {0};
        for (size_t at = 0; at < bytes; at += size)
            starts[digit_of(from + at, shift) + 1] += size;
        for (guint digit = 1; digit < DIGITS; digit++)
            starts[digit] += starts[digit - 1];
        for (size_t at = 0; at < bytes; at += size) {
            size_t *start = &starts[digit_of(from + at, shift)];
            for (size_t word = 0; word < size; word += sizeof(uint32_t))
                memcpy(to + *start + word, from + at + word, sizeof(uint32_t));
            *start += size;
        }
        char *sorted = to;
        to = from;
        from = sorted;
    }
    memcpy(array->data, from, bytes); /* The number of rounds is odd. */
    g_free(spare);
}

int64_t array_median(GArray *numbers)
{
    g_array_sort(numbers, by_int64);
    return g_array_index(numbers, int64_t, (numbers->len - 1) / 2);
}
