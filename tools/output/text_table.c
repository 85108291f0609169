/* Lays a table out for the terminal. A table that is too wide first gets shorter names and
 * two-line headings. Then it continues below in further panels, so no number is left out. */
#include "tools/base/arrays.h"
#include "tools/base/units.h"
#include "tools/output/print.h"
#include "tools/output/terminal.h"

#define GUTTER 2
#define NAME_WIDTH_GOOD 24
#define NAME_WIDTH_MIN 16
#define KEYS_MAX 3
#define NOTE_INDENT "            "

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
    case UNIT_CHANGE:
        return g_strdup(words_change(number).text);
    case UNIT_RATIO:
        return g_strdup_printf("%.2f", number);
    default:
        return json_dumps(cell, JSON_ENCODE_ANY | JSON_REAL_PRECISION(REAL_DIGITS));
    }
}

struct text_column {
    char *heading;
    size_t fold;      /* where the heading's second line starts, or 0 */
    GPtrArray *cells; /* texts */
    int cell_width, width;
    enum unit unit;
    bool is_text;
};

static struct text_column lay_out(const struct table *table, size_t index, size_t rows)
{
    const struct column *column = &table->columns[index];
    struct text_column shown = {
        terminal_safe(column->heading), .cells = g_ptr_array_new_with_free_func(g_free),
        .unit = column->unit, .is_text = column->unit == UNIT_TEXT || column->unit == UNIT_PLACE};
    for (size_t i = 0; i < rows; i++) {
        const json_t *row = json_array_get(table->rows, i);
        char *words = cell_words(row, index, column->unit);
        g_ptr_array_add(shown.cells, words);
        shown.cell_width = MAX(shown.cell_width, terminal_columns(words, -1));
        shown.is_text |= column->unit != UNIT_WORDS && json_is_string(json_array_get(row, index));
    }
    shown.width = MAX(shown.cell_width, terminal_columns(shown.heading, -1));
    return shown;
}

static int excess_of(const GArray *columns, int width)
{
    EACH (const struct text_column, column, columns)
        width -= GUTTER + column->width;
    return -width;
}

/* Narrows the widest text columns, but not below `least`. True if the table then fits. */
static bool shorten(GArray *columns, int width, int least)
{
    EACH (struct text_column, column, columns)
        column->width = MIN(column->width, width);
    for (int excess = excess_of(columns, width); excess > 0; excess--) {
        struct text_column *widest = NULL;
        EACH (struct text_column, column, columns)
            if ((column->is_text || column->width > column->cell_width + NAME_WIDTH_MIN) &&
                column->width > (widest ? widest->width : least))
                widest = column;
        if (!widest)
            return false;
        widest->width--;
    }
    return true;
}

static void fold_heading(struct text_column *column)
{
    for (const char *space = column->heading; (space = strchr(space, ' ')); space++) {
        int width = MAX(terminal_columns(column->heading, space - column->heading),
                        MAX(terminal_columns(space + 1, -1), column->cell_width));
        if (width < column->width) {
            column->width = width;
            column->fold = (size_t)(space + 1 - column->heading);
        }
    }
}

static bool narrow_to_fit(GArray *columns, int width, int name_width_least)
{
    if (shorten(columns, width, MAX(name_width_least, 2 * NAME_WIDTH_GOOD)))
        return true;
    EACH (struct text_column, column, columns)
        fold_heading(column);
    return shorten(columns, width, name_width_least);
}

/* A cell is shortened in the middle, because names often differ only at their ends, and a place
 * ends with its line number. */
static void append_cell(GString *line, const struct text_column *column, const char *text)
{
    g_autofree char *shown = terminal_shortened(
        text, column->width, column->unit == UNIT_PLACE ? column->width / 2 : column->width / 3);
    int spare = MAX(0, column->width - terminal_columns(shown, -1));
    g_string_append_printf(line, "%*s%s%*s", column->is_text ? 0 : spare, "", shown,
                           column->is_text ? spare : 0, "");
}

enum {
    UPPER_HEADING = -2,
    LOWER_HEADING
};

static void print_notes(const struct table *table, size_t row)
{
    for (size_t i = 0; i < table->column_count; i++) {
        const char *note = json_string_value(json_array_get(json_array_get(table->rows, row), i));
        if (note && table->columns[i].unit == UNIT_NOTE)
            terminal_styled(stdout, STYLE_PLAIN, NOTE_INDENT, STYLE_FAINT, note);
    }
}

/* Also prints the notes of the table `noted`, unless that is NULL. */
static void print_panel(const GArray *columns, long rows, bool is_indented,
                        const struct table *noted)
{
    g_autoptr(GString) line = g_string_new(NULL);
    for (long row = UPPER_HEADING; row < rows; row++) {
        g_string_truncate(line, 0);
        EACH (const struct text_column, column, columns) {
            g_autofree char *upper =
                g_strndup(column->heading, column->fold ? column->fold - 1 : 0);
            if (is_indented || column != &g_array_index(columns, struct text_column, 0))
                g_string_append_printf(line, "%*s", GUTTER, "");
            append_cell(line, column,
                        row == UPPER_HEADING   ? upper
                        : row == LOWER_HEADING ? column->heading + column->fold
                                               : column->cells->pdata[row]);
        }
        if (!*g_strchomp(line->str) && row == UPPER_HEADING)
            continue;
        terminal_write(stdout, row < 0 ? STYLE_FAINT : STYLE_PLAIN, line->str, strlen(line->str));
        putchar('\n');
        if (noted && row >= 0)
            print_notes(noted, (size_t)row);
    }
}

/* The key columns, which every panel repeats: the leading numbers, or else the first name. */
static GArray *keys_of(const GArray *columns, int width, guint *first)
{
    const struct text_column *all = &g_array_index(columns, struct text_column, 0);
    GArray *keys = ARRAY_OF(struct text_column);
    for (guint i = 0; i < MIN(KEYS_MAX, columns->len); i++) {
        if (all[i].unit != UNIT_PLAIN || all[i].is_text ||
            excess_of(keys, 0) + all[i].width > width / 3)
            break;
        g_array_append_val(keys, all[i]);
    }
    *first = 0;
    for (guint i = 0; !keys->len && i < columns->len; i++) {
        if (all[i].is_text && (*all[i].heading || i + 1 == columns->len || !all[i + 1].is_text)) {
            g_array_append_val(keys, all[i]);
            *first = i;
        }
    }
    return keys;
}

static GArray *copy_with(const GArray *columns, const struct text_column *more, guint count)
{
    GArray *copy = g_array_append_vals(ARRAY_OF(struct text_column), columns->data, columns->len);
    return g_array_append_vals(copy, more, count);
}

static bool would_fit(const GArray *keys, const struct text_column *more, guint count, int width,
                      int name_width_least)
{
    g_autoptr(GArray) panel = copy_with(keys, more, count);
    return narrow_to_fit(panel, width, name_width_least);
}

/* How many of these columns fit beside the keys: at least one, if there is one. */
static guint panel_size(const GArray *keys, const struct text_column *rest, guint most, int width,
                        int name_width_least)
{
    guint count = MIN(1, most);
    while (count < most && would_fit(keys, rest, count + 1, width, name_width_least))
        count++;
    return count;
}

static guint panel_count(const GArray *keys, const GArray *others, int width, int name_width_least)
{
    guint count = 0;
    for (guint done = 0; done < others->len; count++)
        done += panel_size(keys, &g_array_index(others, struct text_column, done),
                           others->len - done, width, name_width_least);
    return count;
}

static void print_panels(const struct table *table, GArray *columns, long rows, int width,
                         int name_width_least)
{
    guint first;
    g_autoptr(GArray) keys = keys_of(columns, width, &first);
    g_autoptr(GArray) others = g_array_remove_range(copy_with(columns, NULL, 0), first, keys->len);
    const struct text_column *rest = (const struct text_column *)(void *)others->data;
    /* Names get as much room as is possible without a further panel. */
    guint panels = panel_count(keys, others, width, name_width_least);
    while (name_width_least < width &&
           panel_count(keys, others, width, name_width_least + 1) <= panels)
        name_width_least++;
    guint done = 0;
    do {
        guint count = panel_size(keys, rest + done, others->len - done, width, name_width_least);
        g_autoptr(GArray) panel = copy_with(keys, rest + done, count);
        narrow_to_fit(panel, width, 1);
        if (done)
            putchar('\n');
        print_panel(panel, rows, true, done ? NULL : table);
        done += count;
    } while (done < others->len);
}

void print_text_rows(const struct table *table, size_t limit, int width, bool keeps_names)
{
    size_t rows = MIN(limit, json_array_size(table->rows));
    g_autoptr(GArray) columns = ARRAY_OF(struct text_column);
    for (size_t i = 0; i < table->column_count; i++) {
        if (table->columns[i].heading) {
            struct text_column shown = lay_out(table, i, rows);
            g_array_append_val(columns, shown);
        }
    }
    g_autoptr(GArray) fitted = copy_with(columns, NULL, 0);
    if (!width || narrow_to_fit(fitted, width, keeps_names ? width : NAME_WIDTH_MIN))
        print_panel(fitted, (long)rows, width > 0, table);
    else
        print_panels(table, columns, (long)rows, width, keeps_names ? width / 2 : NAME_WIDTH_MIN);
    EACH (struct text_column, column, columns) {
        g_free(column->heading);
        g_ptr_array_unref(column->cells);
    }
}
