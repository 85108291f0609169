#include "tools/output/explain/explanation.h"

#include <stdbool.h>
#include <string.h>

#include "tools/base/arrays.h"
#include "tools/base/texts.h"

extern const char explanation_texts[];
__asm__(".pushsection .rodata\n"
        ".hidden explanation_texts\n"
        "explanation_texts:\n"
        ".incbin \"tools/output/explain/texts/memory.txt\"\n"
        ".incbin \"tools/output/explain/texts/gaps.txt\"\n"
        ".incbin \"tools/output/explain/texts/transfers.txt\"\n"
        ".incbin \"tools/output/explain/texts/mpi.txt\"\n"
        ".incbin \"tools/output/explain/texts/debugging.txt\"\n"
        ".byte 0\n"
        ".popsection");

const char *const part_labels[PART_COUNT] = {"What", "Why", "Seen", "Fix", "Lesson"};

static void add_line(struct explanation *explanation, const char *label, bool is_first,
                     const char *text)
{
    for (enum part part = 0; part < PART_COUNT; part++) {
        if (strcmp(label, part_labels[part]) == 0) {
            g_string_append_printf(explanation->parts[part], "%s%s", is_first ? "" : " ", text);
            return;
        }
    }
    GArray *examples = explanation->examples;
    if (is_first)
        g_array_append_val(examples,
                           ((struct example){label, g_ptr_array_new_with_free_func(g_free)}));
    g_ptr_array_add(g_array_index(examples, struct example, examples->len - 1).lines,
                    g_strdup(text));
}

struct explanation explanation_of(const struct finding_kind *kind)
{
    struct explanation explanation = {.examples = ARRAY_OF(struct example)};
    for (enum part part = 0; part < PART_COUNT; part++)
        explanation.parts[part] = g_string_new(NULL);
    g_auto(GStrv) lines = g_strsplit(explanation_texts, "\n", -1);
    const char *label = "";
    bool is_wanted = false;
    for (char **line = lines; *line; line++) {
        if (strlen(*line) <= LABEL_WIDTH)
            continue;
        const char *text = *line + LABEL_WIDTH;
        g_autofree char *own_label = g_strchomp(g_strndup(*line, LABEL_WIDTH));
        label = *own_label ? intern(own_label) : label;
        if (strcmp(label, "Finding") == 0)
            is_wanted = strcmp(text, kind->name) == 0;
        else if (is_wanted)
            add_line(&explanation, label, *own_label, text);
    }
    return explanation;
}

void explanation_clear(struct explanation *explanation)
{
    for (enum part part = 0; part < PART_COUNT; part++)
        g_string_free(explanation->parts[part], TRUE);
    EACH (struct example, example, explanation->examples)
        g_ptr_array_unref(example->lines);
    g_array_unref(explanation->examples);
}

char *example_code(const struct example *example, char mark)
{
    GString *code = g_string_new(NULL);
    EACH_POINTER (const char, line, example->lines)
        if (*line == mark || *line == ' ')
            g_string_append_printf(code, "%s\n", line + MARK_WIDTH);
    return g_string_free(code, FALSE);
}
