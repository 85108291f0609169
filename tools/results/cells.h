/* Converts C values to JSON, for the cells of tables and for the members of objects. */
#ifndef WARPTRACE_RESULTS_CELLS_H
#define WARPTRACE_RESULTS_CELLS_H

#include <jansson.h>
#include <stdbool.h>

#include "tools/trace/site.h"

/* These give null for a NULL text, an unknown number, or a divisor that is not positive. */
json_t *cell_text(const char *text); /* bytes that are not UTF-8 are replaced */
json_t *cell_if(bool known, int64_t number);
json_t *cell_quotient(double dividend, double divisor);

json_t *cell_bool(bool value);
json_t *cell_json(json_t *value);

/* Converts by type, and takes over a json_t. A NULL pointer or a NaN stands for null. */
/* clang-format off */
#define CELL_OF(value) _Generic((value), json_t *: cell_json, void *: cell_json, bool: cell_bool, \
    char *: cell_text, const char *: cell_text, double: json_real, default: json_integer)(value)

/* An array of fewer than CELLS_MAX converted values. The rest of it is filled with `cells_end`. */
#define CELLS_MAX 24
#define CELL_LIST(...) CELL_LIST_(__VA_ARGS__, CELLS_END_8, CELLS_END_8, CELLS_END_8)
#define CELL_LIST_(...) (json_t *[]){CELLS_24(__VA_ARGS__)}
#define CELLS_END_8 cells_end, cells_end, cells_end, cells_end, cells_end, cells_end, cells_end, cells_end
#define CELLS_24(a, b, c, d, e, f, g, h, ...) CELLS_8(a, b, c, d, e, f, g, h, ), CELLS_16(__VA_ARGS__)
#define CELLS_16(a, b, c, d, e, f, g, h, ...) CELLS_8(a, b, c, d, e, f, g, h, ), CELLS_8(__VA_ARGS__)
#define CELLS_8(a, b, c, d, e, f, g, h, ...) \
    CELL_OF(a), CELL_OF(b), CELL_OF(c), CELL_OF(d), CELL_OF(e), CELL_OF(f), CELL_OF(g), CELL_OF(h)
/* clang-format on */
extern json_t *const cells_end;

/* Appends a row to a table. If `rows` is NULL, it starts a new array. Returns the array. */
json_t *table_add(json_t *rows, json_t *const *cells);
#define TABLE_ADD(rows, ...) table_add(rows, CELL_LIST(__VA_ARGS__))

/* Appends the rows of `more`, which may be NULL, and frees it. */
void table_take(json_t *rows, json_t *more);

/* Sets members, which are given as a key and a value in turn. Returns the object. */
json_t *object_add(json_t *object, json_t *const *cells);
#define OBJECT_ADD(object, ...) object_add(object, CELL_LIST(__VA_ARGS__))
#define OBJECT_OF(...) OBJECT_ADD(json_object(), __VA_ARGS__)

/* A place with no file may have a `source` that describes it. */
static inline const char *place_name(const struct place *place)
{
    return place->function || place->file ? place->function : place->source;
}

#define PLACE_CELLS(place) (place).file, cell_if((place).file, (place).line), place_name(&(place))
#define LINE_MEMBERS(prefix, place) \
    prefix "file", (place).file, prefix "line", cell_if((place).file, (place).line)

/* Adds the members `function`, `file` and `line` to an object, and returns the object. */
json_t *with_place(json_t *object, const struct place *place);
#define place_json(...) with_place(json_object(), __VA_ARGS__)

#endif
