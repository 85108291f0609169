/* Prints documents and tables to stdout, as text, JSON or CSV. */
#ifndef WARPTRACE_OUTPUT_PRINT_H
#define WARPTRACE_OUTPUT_PRINT_H

#include "tools/results/document.h"

#define REAL_DIGITS 15
#define TABLE_INDENT 2

enum format {
    FORMAT_TEXT,
    FORMAT_JSON,
    FORMAT_CSV
};

#define FINDINGS_TABLE "findings"

/* text.c. Long tables are cut unless `all`. */
void print_text(const struct document *document, bool all);

/* text_table.c prints rows under their headings. A `width` of 0 sets no limit. With `keeps_names`,
 * a wide table is split into panels before any name is shortened. */
void print_text_rows(const struct table *table, size_t limit, int width, bool keeps_names);

/* text_diagram.c */
void print_diagram(const char *diagram, int indent);
bool diagram_is_wide_grid(const char *diagram, int indent); /* a grid must not be folded */

/* Prints safe text with its spaces. Further lines begin with `lead`. `lines_max` may be -1. */
void print_folded(const char *first_lead, const char *lead, const char *text, int lines_max);

/* text_strips.c */
void print_gap_chart(const struct gap_chart *chart);

/* json.c */
void print_json(const struct document *document);
void json_set_warnings(json_t *object, const GArray *warnings); /* `warnings` and `warning_ids` */
json_t *finding_as_object(const struct finding *finding, const struct document *document);
json_t *row_as_object(const struct table *table, const json_t *row);

/* csv.c. `key` names a table or FINDINGS_TABLE. With NULL, all tables are printed as one, whose
 * first column says where a row is from. False if there is no such table. */
bool print_csv(const struct document *document, const char *key);
void print_csv_header(const struct table *table);
void print_csv_row(const json_t *row);

#endif
