#include "tools/arrays.h"

#include <stdbool.h>
#include <string.h>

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
    char *second = memcpy(g_malloc_n(count, size), rest, count * size);
    char *to = rest + count * size;
    for (const char *from = second + count * size; from > second;) {
        bool takes_first = rest > array->data && compare(rest - size, from - size) > 0;
        memcpy(to -= size, takes_first ? (rest -= size) : (from -= size), size);
    }
    g_free(second);
}
