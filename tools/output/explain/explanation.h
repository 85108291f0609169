/* What `explain` teaches about each finding. The texts are the files in texts/, laid out as on the
 * screen: a label in the first nine columns, and under a blank label more of the same.
 *
 *     Finding   starts an explanation, with its id
 *     What, Why, Seen, Fix   are paragraphs, which are wrapped anew
 *     Lesson    is a folder of docs/course
 *
 * Any other label starts an example and names its language. Its lines begin with "- " if they are
 * there only before the fix, with "+ " if only after it, and else with two spaces. */
#ifndef WARPTRACE_OUTPUT_EXPLAIN_EXPLANATION_H
#define WARPTRACE_OUTPUT_EXPLAIN_EXPLANATION_H

#include <glib.h>

#include "tools/results/findings.h"

#define LABEL_WIDTH 9
#define MARK_WIDTH 2
#define MARK_BEFORE '-'
#define MARK_AFTER '+'

enum part {
    PART_WHAT,
    PART_WHY,
    PART_SEEN,
    PART_FIX,
    PART_LESSON,
    PART_COUNT
};

extern const char *const part_labels[PART_COUNT];

struct example {
    const char *language;
    GPtrArray *lines; /* with their marks */
};

struct explanation {
    GString *parts[PART_COUNT];
    GArray *examples;
};

struct explanation explanation_of(const struct finding_kind *kind);
void explanation_clear(struct explanation *explanation);

/* The code as it is before or after the fix, by that side's mark. To be freed. */
char *example_code(const struct example *example, char mark);

#endif
