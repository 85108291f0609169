/* Prints the rows of a query as they come, so that memory does not grow with their number. */
#include "tools/output/print.h"
#include "tools/output/terminal.h"

#define ROWS_PER_PAGE 10000 /* of text, which is aligned and headed page by page */

void results_begin(struct results *results)
{
    results->table.rows = json_array();
    results->printed = 0;
    if (results->format == FORMAT_CSV)
        print_csv_header(&results->table);
    if (results->format == FORMAT_JSON)
        putchar('[');
}

static void print_page(struct results *results)
{
    print_text_rows(&results->table, ROWS_PER_PAGE, terminal_has_width() ? terminal_width() : 0,
                    true);
    json_array_clear(results->table.rows);
}

void results_add(struct results *results, json_t *row)
{
    if (results->format == FORMAT_CSV) {
        print_csv_row(row);
    } else if (results->format == FORMAT_JSON) {
        json_t *object = row_as_object(&results->table, row);
        fputs(results->printed ? ",\n  " : "\n  ", stdout);
        json_dumpf(object, stdout, JSON_ENSURE_ASCII | JSON_REAL_PRECISION(REAL_DIGITS));
        json_decref(object);
    } else {
        if (json_array_size(results->table.rows) == ROWS_PER_PAGE)
            print_page(results);
        json_array_append(results->table.rows, row);
    }
    results->printed++;
    json_decref(row);
}

void results_end(struct results *results)
{
    if (results->format == FORMAT_TEXT)
        print_page(results);
    if (results->format == FORMAT_JSON)
        puts(results->printed ? "\n]" : "]");
    json_decref(results->table.rows);
}
