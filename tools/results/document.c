#include "tools/results/document.h"

#include "tools/base/arrays.h"

#define LARGE_ONE_OFF_SHARE 0.1
#define LARGE_RUN_SHARE 0.01
#define EXTREMES_RANKS_MIN 13

void document_init(struct document *document)
{
    *document = (struct document){.opening = g_ptr_array_new_with_free_func(g_free),
                                  .warnings = warnings_new(),
                                  .fields = json_object(),
                                  .tables = ARRAY_OF(struct table),
                                  .closing = g_ptr_array_new_with_free_func(g_free)};
}

void finding_add_place(struct finding *finding, struct place place, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    struct related_place related = {g_strdup_vprintf(format, arguments), place};
    va_end(arguments);
    ARRAY_ADD(finding->related_places, related);
}

/* A longer run would shrink a one-off saving, so that must be larger. It is compared with the time
 * in which the program uses the GPU, since starting CUDA takes most of a short run. */
static double least_one_off_ns(const struct document *document)
{
    const double wall_ns = (double)document->wall_ns;
    const double gpu_ns = (double)(document->steady_ns + document->outside_gpu_ns);
    return CLAMP(LARGE_ONE_OFF_SHARE * gpu_ns, LARGE_RUN_SHARE * wall_ns,
                 LARGE_ONE_OFF_SHARE * wall_ns);
}

bool finding_is_large(const struct finding *finding, const struct document *document)
{
    double least = finding->is_one_off ? least_one_off_ns(document)
                                       : LARGE_SHARE * (double)document->steady_ns;
    return finding->saving_ns == SAVING_UNKNOWN || (double)finding->saving_ns >= least;
}

int64_t finding_step_saving_ns(const struct finding *finding, const struct document *document)
{
    return document->steps && !finding->is_one_off && finding->saving_ns != SAVING_UNKNOWN
               ? finding->saving_ns / document->steps
               : SAVING_UNKNOWN;
}

void finding_clear(struct finding *finding)
{
    g_array_unref(finding->ranks);
    g_clear_pointer(&finding->competitors, g_array_unref);
    g_clear_pointer(&finding->call_paths, g_array_unref);
    g_free(finding->who);
    g_free(finding->message);
    g_free(finding->fix);
    EACH (struct related_place, related, finding->related_places)
        g_free(related->words);
    g_clear_pointer(&finding->related_places, g_array_unref);
    g_free(finding->diagram);
    json_decref(finding->evidence);
}

void document_clear(struct document *document)
{
    EACH (struct table, table, document->tables) {
        json_decref(table->rows);
        g_free(table->diagram);
        g_clear_pointer(&table->outline, g_array_unref);
        if (table->chart)
            g_ptr_array_unref(table->chart->rows);
        g_free(table->chart);
    }
    EACH (struct finding, finding, document->findings)
        finding_clear(finding);
    g_clear_pointer(&document->findings, g_array_unref);
    g_array_unref(document->tables);
    g_clear_pointer(&document->path, g_array_unref);
    g_ptr_array_unref(document->opening);
    g_array_unref(document->warnings);
    g_ptr_array_unref(document->closing);
    json_decref(document->fields);
}

json_t *document_table(struct document *document, const char *key, const char *title,
                       const struct column *columns, size_t column_count)
{
    struct table table = {key, title, columns, column_count, .rows = json_array()};
    g_array_append_val(document->tables, table);
    return table.rows;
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

void document_say_extremes(struct document *document, const json_t *rows, size_t column,
                           const char *what)
{
    struct value {
        int64_t ns;
        int rank;
    };
    g_autoptr(GArray) values = ARRAY_OF(struct value);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        struct value value = {json_integer_value(json_array_get(row, column)),
                              (int)json_integer_value(json_array_get(row, 0))};
        if (json_is_integer(json_array_get(row, 0)))
            g_array_append_val(values, value);
    }
    if (values->len < EXTREMES_RANKS_MIN)
        return;
    g_array_sort(values, by_int64);
    const struct value *least = &g_array_index(values, struct value, 0);
    const struct value *median = least + values->len / 2;
    const struct value *most = least + values->len - 1;
    if (most->ns > 0)
        document_say(document->opening, "%s: least %s (rank %d), median %s, most %s (rank %d)",
                     what, words_ns(least->ns).text, least->rank, words_ns(median->ns).text,
                     words_ns(most->ns).text, most->rank);
}
