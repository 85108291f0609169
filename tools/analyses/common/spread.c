#include "tools/analyses/common/spread.h"

#include "tools/base/arrays.h"
#include "tools/base/units.h"

#define ROWS_MIN 13

struct value {
    int64_t ns;
    int rank;
};

void spread_tell(struct document *document, const json_t *rows, size_t column, const char *what)
{
    g_autoptr(GArray) values = ARRAY_OF(struct value);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        struct value value = {json_integer_value(json_array_get(row, column)),
                              (int)json_integer_value(json_array_get(row, 0))};
        if (json_is_integer(json_array_get(row, 0)))
            g_array_append_val(values, value);
    }
    if (values->len < ROWS_MIN)
        return;
    g_array_sort(values, by_int64);
    const struct value *least = &g_array_index(values, struct value, 0);
    const struct value *median = least + values->len / 2;
    const struct value *most = least + values->len - 1;
    if (most->ns > 0)
        document_say(document->opening, "%s: least %s (rank %d), median %s, most %s (rank %d)",
                     what, words_ns((double)least->ns).text, least->rank,
                     words_ns((double)median->ns).text, words_ns((double)most->ns).text,
                     most->rank);
}
