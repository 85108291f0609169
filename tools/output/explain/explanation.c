#include "config.h"

#include "tools/output/explain/explanation.h"

#include "tools/base/arrays.h"
#include "tools/base/embed.h"
#include "tools/base/installed.h"
#include "tools/base/texts.h"
#include "tools/output/terminal.h"

#define LABEL_WIDTH 9
#define MARK_WIDTH 2
#define MARK_BEFORE '-'
#define MARK_AFTER '+'
#define EXAMPLES_MAX 8

EMBED_TEXT(memory_texts, "tools/output/explain/texts/memory.txt");
EMBED_TEXT(kernels_texts, "tools/output/explain/texts/kernels.txt");
EMBED_TEXT(gaps_texts, "tools/output/explain/texts/gaps.txt");
EMBED_TEXT(transfers_texts, "tools/output/explain/texts/transfers.txt");
EMBED_TEXT(mpi_texts, "tools/output/explain/texts/mpi.txt");
EMBED_TEXT(debugging_texts, "tools/output/explain/texts/debugging.txt");

static const char *const texts_by_subject[] = {
    [SUBJECT_MEMORY] = memory_texts, [SUBJECT_KERNELS] = kernels_texts,
    [SUBJECT_GAPS] = gaps_texts,     [SUBJECT_TRANSFERS] = transfers_texts,
    [SUBJECT_MPI] = mpi_texts,       [SUBJECT_DEBUGGING] = debugging_texts};

struct explanation { /* all texts are interned */
    const char *what, *why, *seen, *fix, *lesson, *check;
    struct example {
        const char *language, *lines;
    } examples[EXAMPLES_MAX + 1]; /* the last has no language */
};

/* The installed file if there is one, and else its place in the source tree. */
static const char *lesson_path(const char *folder)
{
    g_autofree char *manual = installed_file(BINDIR_TO_DOCDIR);
    const char *installed = interned("%s/course/%s/README.md", manual, folder);
    return g_file_test(installed, G_FILE_TEST_EXISTS)
               ? installed
               : interned("docs/course/%s/README.md", folder);
}

static struct explanation explanation_of(enum finding_id id)
{
    static const char *const labels[] = {"Finding", "What", "Why", "Seen", "Fix", "Lesson"};
    struct explanation own = {.check =
                                  interned("warptrace check --forbid %s run", finding_name(id))};
    const char *heading = NULL;
    const char **parts[] = {&heading, &own.what, &own.why, &own.seen, &own.fix, &own.lesson};
    const char *start = strstr(texts_by_subject[finding_kinds[id].subject],
                               interned("%-*s%s\n", LABEL_WIDTH, labels[0], finding_name(id)));
    g_auto(GStrv) lines = g_strsplit(start, "\n", -1);
    struct example *example = own.examples;
    const char **text = &heading;
    size_t part = 0;
    for (char **line = lines + 1; *line && !heading; line++) {
        if (strlen(*line) <= LABEL_WIDTH)
            continue;
        g_autofree char *label = g_strchomp(g_strndup(*line, LABEL_WIDTH));
        const char *rest = *line + LABEL_WIDTH;
        if (!*label) {
            *text = interned("%s%c%s", *text, part < G_N_ELEMENTS(labels) ? ' ' : '\n', rest);
            continue;
        }
        for (part = 0; part < G_N_ELEMENTS(labels) && strcmp(label, labels[part]) != 0;)
            part++;
        g_assert(example < own.examples + EXAMPLES_MAX);
        if (part == G_N_ELEMENTS(labels))
            example->language = intern(label);
        text = part < G_N_ELEMENTS(labels) ? parts[part] : &example++->lines;
        *text = intern(rest);
    }
    own.lesson = lesson_path(own.lesson);
    return own;
}

static void print_paragraph(const char *label, const char *text)
{
    terminal_styled(stdout, STYLE_BOLD, interned("%-*s", LABEL_WIDTH, label), STYLE_PLAIN, text);
}

/* For code and paths, which must not be wrapped. */
static void print_line(const char *label, enum style style, const char *text)
{
    g_autofree char *safe = terminal_safe(text);
    terminal_write(stdout, STYLE_BOLD, interned("%-*s", LABEL_WIDTH, label), LABEL_WIDTH);
    terminal_write(stdout, style, safe, strlen(safe));
    putchar('\n');
}

static void print_list(void)
{
    int width = 0;
    EACH_FINDING_ID (id)
        width = MAX(width, (int)strlen(finding_name(id)));
    EACH_FINDING_ID (id)
        terminal_styled(stdout, STYLE_BOLD, interned("%-*s  ", width, finding_name(id)),
                        STYLE_PLAIN, finding_kinds[id].title);
    putchar('\n');
    terminal_paragraph(stdout, "", "`warptrace explain ID` teaches one, with a before and after.");
}

void explanation_print(enum finding_id id)
{
    if (!id) {
        print_list();
        return;
    }
    const struct explanation own = explanation_of(id);
    terminal_styled(stdout, STYLE_PLAIN, "", STYLE_BOLD,
                    interned("%s: %s", finding_name(id), finding_kinds[id].title));
    putchar('\n');
    print_paragraph("What", own.what);
    print_paragraph("Why", own.why);
    print_paragraph("Seen", own.seen);
    print_paragraph("Fix", interned("%s (- before, + after):", own.fix));
    for (const struct example *example = own.examples; example->language; example++) {
        g_auto(GStrv) lines = g_strsplit(example->lines, "\n", -1);
        for (char **line = lines; *line; line++)
            print_line(line == lines ? example->language : "",
                       **line == MARK_BEFORE  ? STYLE_BAD
                       : **line == MARK_AFTER ? STYLE_GOOD
                                              : STYLE_PLAIN,
                       *line);
    }
    putchar('\n');
    print_line("Lesson", STYLE_PLAIN, own.lesson);
    print_line("Check", STYLE_PLAIN, own.check);
}

/* The code as it is before the fix, for MARK_BEFORE, or after it. */
static json_t *code_cell(const struct example *example, char mark)
{
    g_autoptr(GString) code = g_string_new(NULL);
    g_auto(GStrv) lines = g_strsplit(example->lines, "\n", -1);
    for (char **line = lines; *line; line++)
        if (**line == mark || **line == ' ')
            g_string_append_printf(code, "%s\n", *line + MARK_WIDTH);
    return cell_text(code->str);
}

void explanation_add_tables(enum finding_id id, struct document *document)
{
    static const struct column explanation_columns[] = {
        {.key = "id"},   {.key = "subject"}, {.key = "meaning"}, {.key = "what"}, {.key = "why"},
        {.key = "seen"}, {.key = "fix"},     {.key = "lesson"},  {.key = "check"}};
    static const struct column example_columns[] = {
        {.key = "id"}, {.key = "language"}, {.key = "before"}, {.key = "after"}};
    json_t *explanations = DOCUMENT_TABLE(document, "explanations", NULL, explanation_columns);
    json_t *examples = DOCUMENT_TABLE(document, "examples", NULL, example_columns);
    EACH_FINDING_ID (each) {
        if (id && each != id)
            continue;
        const struct finding_kind *kind = &finding_kinds[each];
        const struct explanation own = explanation_of(each);
        TABLE_ADD(explanations, cell_text(kind->name), cell_text(subject_name(kind->subject)),
                  cell_text(kind->title), cell_text(own.what), cell_text(own.why),
                  cell_text(own.seen), cell_text(own.fix), cell_text(own.lesson),
                  cell_text(own.check));
        for (const struct example *example = own.examples; example->language; example++)
            TABLE_ADD(examples, cell_text(kind->name), cell_text(example->language),
                      code_cell(example, MARK_BEFORE), code_cell(example, MARK_AFTER));
    }
}
