/* The [grid], [run] and [boundary] sections. */
#include <math.h>
#include <string.h>

#include "fdtd-app/scene/sections.h"

void read_grid(struct scene *scene, const struct section *section)
{
    const struct entry *size = ini_need(section, "size", "2 2 4");
    const struct entry *entry;
    double *size_um = scene->asked_um;
    value_numbers(size, LENGTH, 3, 3, size_um);
    scene->size_line = size->line;
    scene->courant_line = section->line;
    scene->cell_um = value_positive(ini_need(section, "cell", "20 nm"), LENGTH);
    double longest = fmax(fmax(size_um[X], size_um[Y]), size_um[Z]);
    if (longest <= 0 || fmin(fmin(size_um[X], size_um[Y]), size_um[Z]) < 0)
        entry_refuse(size, "no side may be negative, and one must be above 0");
    if (scene->overrides.size)
        scene->cell_um = longest / scene->overrides.size;
    for (enum axis axis = X; axis <= Z; axis++) {
        double cells = fmax(round(size_um[axis] / scene->cell_um), 1);
        if (cells > SIDE_MAX)
            entry_refuse(size,
                         "%s has %.6g cells, and the limit is %d; use a cell of %.3g um or "
                         "more, or check the units",
                         AXES[axis], cells, SIDE_MAX, 1.01 * longest / SIDE_MAX);
        scene->size[axis] = (int)cells;
    }
    if ((entry = ini_find(section, "courant"))) {
        scene->courant = value_positive(entry, NUMBER);
        scene->courant_line = entry->line;
    }
    if ((entry = ini_find(section, "precision")))
        scene->is_fp64 = value_choice(entry, WORDS("fp32", "fp64", "single", "double")) % 2;
    if ((entry = ini_find(section, "smoothing")))
        scene->is_smoothed = value_yes(entry);
}

void read_run(struct scene *scene, const struct section *section)
{
    const struct entry *entry = ini_either(section, "time", "steps", "200 fs");
    scene->steps =
        strcmp(entry->key, "time") == 0 ? steps_in(entry) : value_whole(entry, 1, STEPS_MAX);
    scene->steps_line = entry->line;
}

void read_boundary(struct scene *scene, const struct section *section)
{
    const struct entry *entry;
    if ((entry = ini_find(section, "layers")))
        scene->layers = (int)value_whole(entry, 2, 256);
    if ((entry = ini_find(section, "damping")))
        scene->is_damped = value_yes(entry);
    scene->has_damping_key = entry;
    for (enum axis axis = X; axis <= Z; axis++) {
        if (!(entry = ini_find(section, AXES[axis])))
            continue;
        enum boundary *sides = scene->boundaries[axis];
        g_auto(GStrv) words = g_regex_split_simple("[\\s,]+", entry->value, 0, 0);
        guint count = g_strv_length(words);
        for (guint side = LOW; side <= HIGH && count; side++)
            sides[side] = choose_word(scene, entry->line, "boundary", words[MIN(side, count - 1)],
                                      WORDS("cpml", "conducting", "periodic", "pml", "pec")) %
                          3;
        if (count < 1 || count > 2 || (sides[LOW] == PERIODIC) != (sides[HIGH] == PERIODIC))
            entry_refuse(entry, "give 'periodic' alone, or 'cpml' or 'conducting' for both faces "
                                "or for each");
        double used = scene->size[axis] * scene->cell_um;
        if (sides[LOW] != ABSORBING && sides[HIGH] != ABSORBING && scene->size[axis] > 1 &&
            fabs(used / scene->asked_um[axis] - 1) > 1e-4)
            scene_warn(scene, scene->size_line,
                       "%s becomes %g um, a whole number of cells; choose "
                       "a cell that divides %g um",
                       AXES[axis], used, scene->asked_um[axis]);
    }
}
