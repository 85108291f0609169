#include "tools/results/cells.h"

json_t *const cells_end = &(json_t){0};

json_t *cell_text(const char *text)
{
    g_autofree char *valid = text ? g_utf8_make_valid(text, -1) : NULL;
    return valid ? json_string(valid) : json_null();
}

json_t *cell_if(bool known, int64_t number)
{
    return known ? json_integer(number) : json_null();
}

json_t *cell_quotient(double dividend, double divisor)
{
    return cell_json(divisor > 0 ? json_real(dividend / divisor) : NULL);
}

json_t *cell_bool(bool value)
{
    return json_boolean(value);
}

json_t *cell_json(json_t *value)
{
    return value ? value : json_null();
}

json_t *table_add(json_t *rows, json_t *const *cells)
{
    json_t *row = json_array();
    g_assert(cells[CELLS_MAX - 1] == cells_end);
    for (; *cells != cells_end; cells++)
        json_array_append_new(row, cell_json(*cells));
    rows = rows ? rows : json_array();
    json_array_append_new(rows, row);
    return rows;
}

void table_take(json_t *rows, json_t *more)
{
    json_array_extend(rows, more);
    json_decref(more);
}

json_t *object_add(json_t *object, json_t *const *cells)
{
    g_assert(cells[CELLS_MAX - 1] == cells_end);
    for (; *cells != cells_end; cells += 2) {
        json_object_set_new(object, json_string_value(cells[0]), cell_json(cells[1]));
        json_decref(cells[0]);
    }
    return object;
}

json_t *with_place(json_t *object, const struct place *place)
{
    return OBJECT_ADD(object, "function", place->function, LINE_MEMBERS("", *place));
}
