#include "tools/results/document.h"

#include "tools/base/arrays.h"

void document_init(struct document *document)
{
    *document = (struct document){.opening = g_ptr_array_new_with_free_func(g_free),
                                  .warnings = warnings_new(),
                                  .fields = json_object(),
                                  .tables = ARRAY_OF(struct table),
                                  .closing = g_ptr_array_new_with_free_func(g_free)};
}

void finding_mention(struct finding *finding, struct place place, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    struct mention mention = {g_strdup_vprintf(format, arguments), place};
    va_end(arguments);
    if (!finding->mentions)
        finding->mentions = ARRAY_OF(struct mention);
    g_array_append_val(finding->mentions, mention);
}

bool finding_is_large(const struct finding *finding, const struct document *document)
{
    double least = finding->is_one_off ? LARGE_ONE_OFF_SHARE * (double)document->wall_ns
                                       : LARGE_SHARE * (double)document->steady_ns;
    return finding->saving_ns == SAVING_UNKNOWN || (double)finding->saving_ns >= least;
}

void finding_clear(struct finding *finding)
{
    g_array_unref(finding->ranks);
    g_clear_pointer(&finding->rivals, g_array_unref);
    g_free(finding->who);
    g_free(finding->message);
    g_free(finding->fix);
    if (finding->mentions)
        EACH (struct mention, mention, finding->mentions)
            g_free(mention->words);
    g_clear_pointer(&finding->mentions, g_array_unref);
    g_free(finding->sketch);
    json_decref(finding->evidence);
}

void document_clear(struct document *document)
{
    EACH (struct table, table, document->tables) {
        json_decref(table->rows);
        g_free(table->sketch);
        g_clear_pointer(&table->outline, g_array_unref);
        if (table->strips)
            g_ptr_array_unref(table->strips->strips);
        g_free(table->strips);
    }
    if (document->findings) {
        EACH (struct finding, finding, document->findings)
            finding_clear(finding);
        g_array_unref(document->findings);
    }
    g_array_unref(document->tables);
    g_clear_pointer(&document->path, g_array_unref);
    g_ptr_array_unref(document->opening);
    g_array_unref(document->warnings);
    g_ptr_array_unref(document->closing);
    json_decref(document->fields);
}

void document_say(GPtrArray *paragraphs, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_ptr_array_add(paragraphs, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

json_t *document_table(struct document *document, const char *key, const char *title,
                       const struct column *columns, size_t column_count)
{
    struct table table = {key, title, columns, column_count, .rows = json_array()};
    g_array_append_val(document->tables, table);
    return table.rows;
}

void table_add(json_t *rows, json_t *const *cells, size_t count)
{
    json_t *row = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(row, cells[i] ? cells[i] : json_null());
    json_array_append_new(rows, row);
}

struct table *document_find(const struct document *document, const char *key)
{
    EACH (struct table, table, document->tables)
        if (g_strcmp0(table->key, key) == 0)
            return table;
    return NULL;
}

json_t *table_cell(const struct table *table, size_t row, const char *key)
{
    for (size_t i = 0; i < table->column_count; i++)
        if (strcmp(table->columns[i].key, key) == 0)
            return json_array_get(json_array_get(table->rows, row), i);
    return NULL;
}

static int by_column(gconstpointer a, gconstpointer b, gpointer column)
{
    return COMPARE(json_number_value(json_array_get(*(json_t *const *)b, AS_NUMBER(column))),
                   json_number_value(json_array_get(*(json_t *const *)a, AS_NUMBER(column))));
}

void table_sort(json_t *rows, size_t column)
{
    g_autoptr(GPtrArray) sorted = g_ptr_array_new();
    for (size_t i = 0; i < json_array_size(rows); i++)
        g_ptr_array_add(sorted, json_incref(json_array_get(rows, i)));
    g_ptr_array_sort_with_data(sorted, by_column, AS_POINTER(column));
    for (guint i = 0; i < sorted->len; i++)
        json_array_set_new(rows, i, sorted->pdata[i]);
}

json_t *cell_text(const char *text)
{
    if (!text)
        return json_null();
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return json_string(valid);
}

json_t *cell_if(bool known, int64_t number)
{
    return known ? json_integer(number) : json_null();
}

json_t *cell_quotient(double dividend, double divisor)
{
    json_t *quotient = divisor > 0 ? json_real(dividend / divisor) : NULL;
    return quotient ? quotient : json_null();
}

json_t *with_place(json_t *object, const struct place *place)
{
    json_object_set_new(object, "function", cell_text(place->function));
    json_object_set_new(object, "file", cell_text(place->file));
    json_object_set_new(object, "line", cell_if(place->file, place->line));
    return object;
}

json_t *place_json(const struct place *place)
{
    return with_place(json_object(), place);
}
