/* Prints a document for the terminal. A finding reads like a compiler's diagnostic. */
#include "tools/base/arrays.h"
#include "tools/base/units.h"
#include "tools/output/print.h"
#include "tools/output/terminal.h"

#define ROWS_SHOWN 12
#define CALLERS_SHOWN 3
#define SOURCE_LINES_MAX 3
#define SOURCE_MARGIN 13 /* the columns before a source line in an outline */

static void print_paragraphs(const GPtrArray *paragraphs)
{
    for (guint i = 0; i < paragraphs->len; i++)
        terminal_paragraph(stdout, "", paragraphs->pdata[i]);
}

/* A checklist is printed as paragraphs, because a table would truncate the reason of a failure. */
static void print_checklist(const struct table *table)
{
    for (size_t i = 0; i < json_array_size(table->rows); i++) {
        const json_t *row = json_array_get(table->rows, i);
        bool has_passed = json_is_true(json_array_get(row, 0));
        g_autoptr(GString) text = g_string_new(NULL);
        for (size_t column = 1; column < table->column_count; column++)
            if (table->columns[column].heading)
                g_string_append_printf(text, text->len ? ": %s" : "%s",
                                       json_string_value(json_array_get(row, column)));
        terminal_styled(stdout, has_passed ? STYLE_GOOD : STYLE_BAD,
                        has_passed ? "  pass  " : "  FAIL  ", STYLE_PLAIN, text->str);
    }
}

static void print_outline(const GArray *outline)
{
    EACH (const struct outline_item, item, outline) {
        if (item->lead) {
            g_autofree char *lead = g_strdup_printf("%*s%s", TABLE_INDENT, "", item->lead);
            terminal_paragraph(stdout, lead, item->text);
        } else {
            g_autofree char *safe = terminal_safe(item->text);
            g_autofree char *fitting =
                terminal_shortened(safe, terminal_width() - SOURCE_MARGIN, 0);
            printf("%*s%8d | %s\n", TABLE_INDENT, "", item->line, fitting);
        }
    }
}

static void print_table(const struct table *table, bool all)
{
    size_t rows = json_array_size(table->rows);
    size_t shown = all || rows <= ROWS_SHOWN + 1 ? rows : ROWS_SHOWN;
    if (table->chart)
        print_gap_chart(table->chart);
    if ((rows == 0 && table->key) || !table->title)
        return;
    putchar('\n');
    terminal_styled(stdout, STYLE_PLAIN, "", STYLE_BOLD, table->title);
    if (table->outline) {
        print_outline(table->outline);
        return;
    }
    if (table->diagram && !(rows && diagram_is_wide_grid(table->diagram, TABLE_INDENT))) {
        print_diagram(table->diagram, TABLE_INDENT);
        return;
    }
    if (rows && table->columns[0].unit == UNIT_PASSED) {
        print_checklist(table);
        return;
    }
    if (rows)
        print_text_rows(table, shown, terminal_width(), false);
    if (shown < rows) {
        g_autofree char *more = g_strdup_printf("and %s more rows; --all shows them",
                                                words_count((int64_t)(rows - shown)).text);
        terminal_paragraph(stdout, "  ", more);
    }
}

static const char *relative_to_cwd(const char *file)
{
    g_autofree char *here = g_get_current_dir();
    size_t length = strlen(here);
    return strncmp(file, here, length) == 0 && file[length] == '/' ? file + length + 1 : file;
}

static void print_source(const struct place *place, const char *indent)
{
    g_autofree char *safe = terminal_safe(place->source);
    g_autofree char *first = g_strdup_printf("%s%6d | ", indent, place->line);
    g_autofree char *rest = g_strdup_printf("%s%6s |   ", indent, "");
    print_folded(first, rest, safe, SOURCE_LINES_MAX);
}

/* A path that is too long for one line loses its first directories. */
static void append_path(GString *text, const struct place *place, int room)
{
    g_autofree char *safe = terminal_safe(relative_to_cwd(place->file));
    g_string_printf(text, "%s:%d", safe, place->line);
    for (const char *rest = safe; terminal_has_width() && terminal_columns(text->str, -1) > room &&
                                  *rest && (rest = strchr(rest + 1, '/'));)
        g_string_printf(text, "...%s:%d", rest, place->line);
}

static void print_place(const struct finding *finding, const char *indent)
{
    const struct site *site = &finding->site;
    const struct place *place = &site->place;
    g_autoptr(GString) text = g_string_new(NULL);
    if (place->file)
        append_path(text, place, terminal_width() - (int)strlen(indent) - 1);
    else if (place->source)
        g_string_printf(text, "at %s", place->source);
    if (place->function)
        g_string_append_printf(text, "%sin %s", text->len ? ", " : "", place->function);
    for (int i = 0; i < MIN(site->caller_count, CALLERS_SHOWN); i++) {
        g_autofree char *file = g_path_get_basename(site->callers[i].file);
        g_string_append_printf(text, "%s %s:%d", i ? "," : ", called from", file,
                               site->callers[i].line);
    }
    if (text->len)
        terminal_paragraph(stdout, indent, text->str);
    if (!place->source || !place->file)
        return;
    print_source(place, indent);
    if (finding->until.source && finding->until.file == place->file &&
        finding->until.line != place->line) {
        printf("%s%6s | ...\n", indent, "");
        print_source(&finding->until, indent);
    }
}

static void print_mentions(const GArray *related_places, const char *indent)
{
    EACH (const struct related_place, related, related_places) {
        terminal_paragraph(stdout, indent, related->words);
        if (related->place.source && related->place.file)
            print_source(&related->place, indent);
    }
}

static void print_competitors(const GArray *competitors, const char *indent)
{
    g_autoptr(GString) text = g_string_new(NULL);
    EACH (const struct competitor, competitor, competitors) {
        bool is_last =
            competitor == &g_array_index(competitors, struct competitor, competitors->len - 1);
        g_string_append(text, !text->len ? "Competes for the same time with finding "
                              : is_last  ? " and "
                                         : ", ");
        g_string_append_printf(text, "%u (together %s)", competitor->number,
                               words_ns((double)competitor->together_ns).text);
    }
    g_string_append_c(text, '.');
    terminal_paragraph(stdout, indent, text->str);
}

static char *heading_of(const struct finding *finding, const struct document *document)
{
    GString *text = g_string_new(finding_name(finding->id));
    /* A saving can exceed a very short steady state, because launches may begin long before it. */
    bool is_of_run = finding->is_one_off || finding->saving_ns > document->steady_ns;
    if (finding->severity == SEVERITY_FAULT)
        g_string_append(text, ": a fault");
    else if (finding->saving_ns == SAVING_UNKNOWN)
        g_string_append(text,
                        finding->is_suspicion ? ": suspected, saving unknown" : ": saving unknown");
    else
        g_string_append_printf(
            text, ": saves about %s, %s of %s", words_ns((double)finding->saving_ns).text,
            words_share((double)finding->saving_ns,
                        (double)(is_of_run ? document->wall_ns : document->steady_ns))
                .text,
            is_of_run ? "the run" : "steady state");
    if (finding->who)
        g_string_append_printf(text, " (%s)", finding->who);
    return g_string_free(text, FALSE);
}

static void print_range(const struct finding *finding, const struct document *document,
                        const char *indent)
{
    const int64_t step_ns = finding_step_saving_ns(finding, document);
    terminal_paragraph(
        stdout, indent,
        interned("It should save %s to %s%s.", words_ns((double)finding->saving_low_ns).text,
                 words_ns((double)finding->saving_high_ns).text,
                 step_ns == SAVING_UNKNOWN ? ""
                                           : interned(" in all, or about %s in each step",
                                                      words_ns((double)step_ns).text)));
}

static void print_finding(const struct finding *finding, guint number,
                          const struct document *document)
{
    g_autofree char *lead = g_strdup_printf("%u. ", number);
    g_autofree char *indent = g_strnfill(strlen(lead), ' ');
    g_autofree char *fix_lead = g_strconcat(indent, "Fix: ", NULL);
    g_autofree char *heading = heading_of(finding, document);
    enum style style = finding->severity == SEVERITY_FAULT ? STYLE_BAD : STYLE_BOLD;
    putchar('\n');
    terminal_styled(stdout, style, lead, style, heading);
    print_place(finding, indent);
    terminal_paragraph(stdout, indent, finding->message);
    if (finding->related_places)
        print_mentions(finding->related_places, indent);
    print_diagram(finding->diagram, (int)strlen(indent));
    terminal_styled(stdout, STYLE_GOOD, fix_lead, STYLE_PLAIN, finding->fix);
    if (finding->saving_ns > 0)
        print_range(finding, document, indent);
    if (finding->competitors)
        print_competitors(finding->competitors, indent);
}

void print_text(const struct document *document, bool all)
{
    print_paragraphs(document->opening);
    EACH (const struct warning, warning, document->warnings)
        terminal_styled(stdout, STYLE_WARNING, "Warning: ", STYLE_PLAIN, warning->text);
    EACH (const struct table, table, document->tables)
        print_table(table, all);
    for (guint i = 0; document->findings && i < document->findings->len; i++)
        print_finding(&g_array_index(document->findings, struct finding, i), i + 1, document);
    if (document->closing->len)
        putchar('\n');
    print_paragraphs(document->closing);
}
