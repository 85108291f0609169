/* Prints what `explain` teaches about each finding. The texts are the files in texts/, laid out
 * as on the screen. A line has its label in the first nine columns, or continues the line before.
 *
 *     Finding   starts an explanation, with its id
 *     What, Why, Seen, Fix   are paragraphs, which are wrapped anew
 *     Lesson    is a folder of docs/course
 *
 * Any other label starts an example and names its language. Its lines begin with "- " if they are
 * there only before the fix, with "+ " if only after it, and else with two spaces. */
#ifndef WARPTRACE_OUTPUT_EXPLAIN_EXPLANATION_H
#define WARPTRACE_OUTPUT_EXPLAIN_EXPLANATION_H

#include "tools/results/document.h"

/* Prints one finding's screen, or for FINDING_NONE the list of all findings. */
void explanation_print(enum finding_id id);

/* Adds the tables `explanations` and `examples` for one finding, or for FINDING_NONE for all. */
void explanation_add_tables(enum finding_id id, struct document *document);

#endif
