/* Lays a table out for the terminal. */
#include "tools/output/print.h"
#include "tools/output/terminal.h"
#include "tools/output/units.h"

#define GUTTER 2
#define NAME_WIDTH_LEAST 24

static char *cell_words(const json_t *row, size_t index, enum unit unit)
{
    const json_t *cell = json_array_get(row, index);
    double number = json_number_value(cell);
    if (unit == UNIT_PLACE && json_is_null(cell))
        return cell_words(row, index + 2, UNIT_TEXT);
    if (json_is_null(cell))
        return g_strdup("-");
    if (json_is_boolean(cell))
        return g_strdup(json_is_true(cell) ? "yes" : "no");
    if (unit == UNIT_PLACE) {
        g_autofree char *name = g_path_get_basename(json_string_value(cell));
        g_autofree char *safe = terminal_safe(name);
        return g_strdup_printf("%s:%lld", safe, json_integer_value(json_array_get(row, index + 1)));
    }
    if (json_is_string(cell))
        return terminal_safe(json_string_value(cell));
    switch (unit) {
    case UNIT_COUNT:
        return g_strdup(words_count((int64_t)number).text);
    case UNIT_NS:
        return g_strdup(words_ns(number).text);
    case UNIT_BYTES:
        return g_strdup(words_bytes(number).text);
    case UNIT_BYTES_PER_S:
        return g_strdup(words_rate(number).text);
    case UNIT_SHARE:
        return g_strdup(words_share(number, 1).text);
    case UNIT_RATIO:
        return g_strdup_printf("%.2f", number);
    default:
        return json_dumps(cell, JSON_ENCODE_ANY | JSON_REAL_PRECISION(REAL_DIGITS));
    }
}

struct laid_column {
    GPtrArray *cells; /* the heading first */
    long width;
    bool is_text;
};

static struct laid_column lay_out(const struct table *table, size_t index, size_t rows)
{
    const struct column *column = &table->columns[index];
    struct laid_column laid = {g_ptr_array_new_with_free_func(g_free), 0,
                               column->unit == UNIT_TEXT || column->unit == UNIT_PLACE};
    g_ptr_array_add(laid.cells, terminal_safe(column->heading));
    for (size_t i = 0; i < rows; i++) {
        const json_t *row = json_array_get(table->rows, i);
        g_ptr_array_add(laid.cells, cell_words(row, index, column->unit));
        laid.is_text |= json_is_string(json_array_get(row, index));
    }
    for (guint i = 0; i < laid.cells->len; i++)
        laid.width = MAX(laid.width, g_utf8_strlen(laid.cells->pdata[i], -1));
    return laid;
}

/* Takes what is too much from the widest column of text, a character at a time. */
static void fit(struct laid_column *columns, size_t count, long width)
{
    for (size_t i = 0; i < count; i++)
        width -= GUTTER + columns[i].width;
    for (; width < 0; width++) {
        struct laid_column *widest = NULL;
        for (size_t i = 0; i < count; i++)
            if (columns[i].is_text &&
                columns[i].width > (widest ? widest->width : NAME_WIDTH_LEAST))
                widest = &columns[i];
        if (!widest)
            return;
        widest->width--;
    }
}

static void append_cell(GString *line, const struct laid_column *column, const char *text)
{
    long spare = column->width - g_utf8_strlen(text, -1);
    if (spare < 0) {
        g_string_append_len(line, text, g_utf8_offset_to_pointer(text, column->width - 3) - text);
        g_string_append(line, "...");
    } else if (column->is_text) {
        g_string_append_printf(line, "%s%*s", text, (int)spare, "");
    } else {
        g_string_append_printf(line, "%*s%s", (int)spare, "", text);
    }
}

void print_text_rows(const struct table *table, size_t limit, int width)
{
    size_t rows = MIN(limit, json_array_size(table->rows));
    struct laid_column *columns = g_new(struct laid_column, table->column_count);
    size_t count = 0;
    for (size_t i = 0; i < table->column_count; i++)
        if (table->columns[i].heading)
            columns[count++] = lay_out(table, i, rows);
    if (width)
        fit(columns, count, width);
    g_autoptr(GString) line = g_string_new(NULL);
    for (size_t row = 0; row <= rows; row++) {
        g_string_truncate(line, 0);
        for (size_t i = 0; i < count; i++) {
            g_string_append_printf(line, "%*s", i || width ? GUTTER : 0, "");
            append_cell(line, &columns[i], columns[i].cells->pdata[row]);
        }
        puts(g_strchomp(line->str));
    }
    for (size_t i = 0; i < count; i++)
        g_ptr_array_unref(columns[i].cells);
    g_free(columns);
}
