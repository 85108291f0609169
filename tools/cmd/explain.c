#include "config.h"

#include "tools/base/arrays.h"
#include "tools/base/installed.h"
#include "tools/cmd/command.h"
#include "tools/cmd/spelling.h"
#include "tools/output/explain/explanation.h"
#include "tools/output/terminal.h"

/* The installed file if there is one, and else its place in the source tree. */
static char *lesson_path(const struct explanation *explanation)
{
    g_autofree char *lesson =
        g_strdup_printf("course/%s/README.md", explanation->parts[PART_LESSON]->str);
    g_autofree char *manual = installed_file(BINDIR_TO_DOCDIR);
    g_autofree char *installed = g_build_filename(manual, lesson, NULL);
    return g_file_test(installed, G_FILE_TEST_EXISTS) ? g_steal_pointer(&installed)
                                                      : g_build_filename("docs", lesson, NULL);
}

static char *check_line(const struct finding_kind *kind)
{
    return g_strdup_printf("warptrace check --forbid %s run", kind->name);
}

static void print_paragraph(const char *label, const char *text)
{
    g_autofree char *lead = g_strdup_printf("%-*s", LABEL_WIDTH, label);
    terminal_inked(stdout, INK_BOLD, lead, INK_PLAIN, text);
}

/* For code and paths, which wrapping would spoil. */
static void print_line(const char *label, enum ink ink, const char *text)
{
    g_autofree char *lead = g_strdup_printf("%-*s", LABEL_WIDTH, label);
    g_autofree char *safe = terminal_safe(text);
    terminal_write(stdout, INK_BOLD, lead, strlen(lead));
    terminal_write(stdout, ink, safe, strlen(safe));
    putchar('\n');
}

static void print_example(const struct example *example)
{
    for (guint i = 0; i < example->lines->len; i++) {
        const char *line = example->lines->pdata[i];
        enum ink ink = *line == MARK_BEFORE ? INK_BAD : *line == MARK_AFTER ? INK_GOOD : INK_PLAIN;
        print_line(i ? "" : example->language, ink, line);
    }
}

static void print_explanation(const struct finding_kind *kind)
{
    struct explanation explanation = explanation_of(kind);
    g_autofree char *title = g_strdup_printf("%s: %s", kind->name, kind->title);
    g_autofree char *fix =
        g_strdup_printf("%s (- before, + after):", explanation.parts[PART_FIX]->str);
    g_autofree char *lesson = lesson_path(&explanation);
    g_autofree char *check = check_line(kind);
    terminal_inked(stdout, INK_PLAIN, "", INK_BOLD, title);
    putchar('\n');
    for (enum part part = PART_WHAT; part <= PART_SEEN; part++)
        print_paragraph(part_labels[part], explanation.parts[part]->str);
    print_paragraph(part_labels[PART_FIX], fix);
    EACH (const struct example, example, explanation.examples)
        print_example(example);
    putchar('\n');
    print_line(part_labels[PART_LESSON], INK_PLAIN, lesson);
    print_line("Check", INK_PLAIN, check);
    explanation_clear(&explanation);
}

static void print_list(void)
{
    int width = 0;
    EACH_FINDING_ID (id)
        width = MAX(width, (int)strlen(finding_name(id)));
    EACH_FINDING_ID (id) {
        g_autofree char *lead = g_strdup_printf("%-*s  ", width, finding_name(id));
        terminal_inked(stdout, INK_BOLD, lead, INK_PLAIN, finding_kinds[id].title);
    }
    putchar('\n');
    terminal_paragraph(stdout, "", "`warptrace explain ID` teaches one, with a before and after.");
}

static void add_rows(const struct finding_kind *kind, json_t *explanations, json_t *examples)
{
    struct explanation explanation = explanation_of(kind);
    GString *const *parts = explanation.parts;
    g_autofree char *lesson = lesson_path(&explanation);
    g_autofree char *check = check_line(kind);
    TABLE_ADD(explanations, cell_text(kind->name), cell_text(subject_name(kind->subject)),
              cell_text(kind->title), cell_text(parts[PART_WHAT]->str),
              cell_text(parts[PART_WHY]->str), cell_text(parts[PART_SEEN]->str),
              cell_text(parts[PART_FIX]->str), cell_text(lesson), cell_text(check));
    EACH (const struct example, example, explanation.examples) {
        g_autofree char *before = example_code(example, MARK_BEFORE);
        g_autofree char *after = example_code(example, MARK_AFTER);
        TABLE_ADD(examples, cell_text(kind->name), cell_text(example->language), cell_text(before),
                  cell_text(after));
    }
    explanation_clear(&explanation);
}

/* `chosen` is NULL for all. */
static bool print_tables(const struct invocation *invocation, const struct finding_kind *chosen,
                         GError **error)
{
    static const struct column explanation_columns[] = {
        {.key = "id"},   {.key = "subject"}, {.key = "meaning"}, {.key = "what"}, {.key = "why"},
        {.key = "seen"}, {.key = "fix"},     {.key = "lesson"},  {.key = "check"}};
    static const struct column example_columns[] = {
        {.key = "id"}, {.key = "language"}, {.key = "before"}, {.key = "after"}};
    struct document document;
    document_init(&document);
    json_t *explanations = DOCUMENT_TABLE(&document, "explanations", NULL, explanation_columns);
    json_t *examples = DOCUMENT_TABLE(&document, "examples", NULL, example_columns);
    EACH_FINDING_ID (id)
        if (!chosen || chosen == &finding_kinds[id])
            add_rows(&finding_kinds[id], explanations, examples);
    bool ok = reading_print(invocation, &document, error);
    document_clear(&document);
    return ok;
}

static int run(const struct invocation *invocation, GError **error)
{
    const char *name = invocation->operands[0];
    const enum finding_id id = name ? finding_named(name) : FINDING_NONE;
    const struct finding_kind *kind = id ? &finding_kinds[id] : NULL;
    if (name && !kind) {
        fail_with_ids(name, error);
        return EXIT_USAGE;
    }
    if (invocation->format != FORMAT_TEXT)
        return print_tables(invocation, kind, error) ? EXIT_SUCCESS : EXIT_USAGE;
    if (kind)
        print_explanation(kind);
    else
        print_list();
    return EXIT_SUCCESS;
}

const struct command explain_command = {
    .name = "explain",
    .operands = "[ID]",
    .most_operands = 1,
    .options = TAKES_FORMAT | TAKES_TABLE,
    .summary = "what a finding means, with code before and after its fix",
    .description =
        "Teaches a finding in one screen: what happens, why it costs, how warptrace "
        "sees it, and the code before and after the fix. It names the nearest lesson of the "
        "course, and the check that forbids it. Without an ID it lists all findings.",
    .example = "warptrace explain\nwarptrace explain uncoalesced-access",
    .tables = "explanations, examples",
    .csv_table = "explanations",
    .offers = (const struct offer[]){{NULL, FINDING_IDS}, {0}},
    .run = run,
};
