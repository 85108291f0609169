/* Cuts a scene down to a number of bytes.
 *
 * If not all marks fit, those that are shorter than some *grain* and start within one grain are
 * put into one bundle for each hue. The grain is the finest power of two that fits. The marks
 * around the findings' examples are spared. If there are too many rows, only some processes stay.
 */
#ifndef WARPTRACE_OUTPUT_VIEW_FIT_H
#define WARPTRACE_OUTPUT_VIEW_FIT_H

#include "tools/output/view/scene.h"

struct fit {
    GByteArray *marks;      /* row after row */
    GByteArray *labels;     /* seven numbers each: hue, line, then the texts name, detail, file,
                               function and source */
    GByteArray *texts;      /* each ends with NUL, and number 0 is the empty one */
    json_t *rows;           /* arrays of id, kind, title, marks, their bytes, and bundled events */
    GArray *owners;         /* the process of each of those rows */
    int64_t grain_ns;       /* 0 if nothing is bundled */
    int64_t total, bundled; /* marks of the scene, and how many of them went into bundles */
};

/* `examples` are episodes. The budget counts the three arrays of bytes, and the rows. */
void fit_scene(struct fit *fit, struct scene *scene, const GArray *examples, size_t budget);
void fit_clear(struct fit *fit);

/* Valid UTF-8 from at most so many bytes, and an ellipsis if it was cut. To be freed. */
char *fit_text(const char *text, size_t most);

#endif
