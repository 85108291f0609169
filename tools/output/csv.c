/* Prints tables as CSV (RFC 4180, with plain line feeds). */
#include <unistd.h>

#include "tools/base/arrays.h"
#include "tools/output/print.h"
#include "tools/output/terminal.h"

static void print_field(const char *text)
{
    static int is_terminal = -1;
    if (is_terminal < 0)
        is_terminal = isatty(STDOUT_FILENO);
    g_autofree char *safe = is_terminal ? terminal_safe(text) : NULL;
    text = safe ? safe : text;
    bool is_quoted = strpbrk(text, ",\"\r\n");
    if (is_quoted)
        putchar('"');
    if (*text && strchr("=+-@\t\r", *text))
        putchar('\''); /* a spreadsheet would run it as a formula */
    for (; *text; text++) {
        if (*text == '"')
            putchar('"');
        putchar(*text);
    }
    if (is_quoted)
        putchar('"');
}

void print_csv_row(const json_t *row)
{
    for (size_t i = 0; i < json_array_size(row); i++) {
        const json_t *cell = json_array_get(row, i);
        if (i)
            putchar(',');
        if (json_is_string(cell))
            print_field(json_string_value(cell));
        else if (json_is_boolean(cell))
            putchar(json_is_true(cell) ? '1' : '0');
        else if (!json_is_null(cell))
            json_dumpf(cell, stdout, JSON_ENCODE_ANY | JSON_REAL_PRECISION(REAL_DIGITS));
        else if (json_array_size(row) == 1)
            fputs("\"\"", stdout); /* readers skip an empty line */
    }
    putchar('\n');
}

void print_csv_header(const struct table *table)
{
    for (size_t i = 0; i < table->column_count; i++) {
        if (i)
            putchar(',');
        print_field(table->columns[i].key);
    }
    putchar('\n');
}

static void print_findings(const GArray *findings)
{
    puts("id,ranks,saving_ns,function,file,line,message,fix,saving_low_ns,saving_high_ns");
    EACH (const struct finding, finding, findings) {
        const struct place *place = &finding->site.place;
        g_autoptr(GString) ranks = g_string_new(NULL);
        EACH (const int, rank, finding->ranks)
            g_string_append_printf(ranks, ranks->len ? " %d" : "%d", *rank);
        json_auto_t *rows = json_array();
        TABLE_ADD(rows, cell_text(finding_name(finding->id)), cell_text(ranks->str),
                  cell_if(finding->saving_ns != SAVING_UNKNOWN, finding->saving_ns),
                  cell_text(place_name(place)), cell_text(place->file),
                  cell_if(place->file, place->line), cell_text(finding->message),
                  cell_text(finding->fix),
                  cell_if(finding->saving_ns != SAVING_UNKNOWN, finding->saving_low_ns),
                  cell_if(finding->saving_ns != SAVING_UNKNOWN, finding->saving_high_ns));
        print_csv_row(json_array_get(rows, 0));
    }
}

/* Prints an object's values, or with `is_header` its keys. */
static void print_members(json_t *object, bool is_header)
{
    json_auto_t *row = json_array();
    const char *key;
    json_t *value;
    json_object_foreach (object, key, value)
        json_array_append_new(row, is_header ? json_string(key) : json_incref(value));
    print_csv_row(row);
}

static void print_union(const GArray *tables)
{
    json_auto_t *empty = json_pack("{sn}", "table"); /* a row with the columns of all tables */
    EACH (const struct table, table, tables)
        for (size_t i = 0; table->key && i < table->column_count; i++)
            json_object_set_new(empty, table->columns[i].key, json_null());
    print_members(empty, true);
    EACH (const struct table, table, tables) {
        for (size_t i = 0; table->key && i < json_array_size(table->rows); i++) {
            json_auto_t *row = json_copy(empty);
            json_object_update_new(row, row_as_object(table, json_array_get(table->rows, i)));
            json_object_set_new(row, "table", json_string(table->key));
            print_members(row, false);
        }
    }
}

bool print_csv(const struct document *document, const char *key)
{
    if (!key) {
        print_union(document->tables);
        return true;
    }
    if (document->findings && strcmp(key, FINDINGS_TABLE) == 0) {
        print_findings(document->findings);
        return true;
    }
    const struct table *table = document_find(document, key);
    if (table)
        print_csv_header(table);
    for (size_t i = 0; table && i < json_array_size(table->rows); i++)
        print_csv_row(json_array_get(table->rows, i));
    return table != NULL;
}
