#include "fdtd-app/scene/measures.h"

#include <math.h>
#include <string.h>

long steps_in(const struct entry *time)
{
    double steps = ceil(value_positive(time, TIME) / scene_step_fs(time->scene) - 1e-6);
    if (steps > STEPS_MAX)
        entry_refuse(time, "'%s' makes %.3g steps, and the limit is %d; check its unit", time->key,
                     steps, STEPS_MAX);
    return MAX((long)steps, 1);
}

struct region read_region(const struct section *section, double default_size)
{
    const struct scene *scene = section->scene;
    const struct entry *center = ini_find(section, "center");
    const struct entry *size = ini_find(section, "size");
    struct region region = {.half = {default_size, default_size, default_size}};
    if (center)
        value_numbers(center, LENGTH, 3, 3, region.center);
    if (size)
        value_numbers(size, EXTENT, 3, 3, region.half);
    for (enum axis axis = X; axis <= Z; axis++) {
        if (size && region.half[axis] < 0)
            entry_refuse(size, "a size cannot be negative; give 0 or more, or inf");
        region.center[axis] = region.center[axis] / scene->cell_um + scene->size[axis] / 2.0;
        region.half[axis] /= 2 * scene->cell_um;
    }
    return region;
}

struct band read_band(const struct section *section)
{
    const struct entry *entry = ini_either(section, "wavelength", "frequency", "1.3 1.8");
    bool is_length = strcmp(entry->key, "wavelength") == 0;
    double ends[2];
    if (value_numbers(entry, is_length ? LENGTH : FREQUENCY, 1, 2, ends) == 1)
        ends[1] = ends[0];
    for (int i = 0; i < 2; i++) {
        if (ends[i] <= 0)
            entry_refuse(entry, "a %s must be above 0", entry->key);
        ends[i] = is_length ? 2 * M_PI * entry->scene->cell_um / ends[i]
                            : per_cell(entry->scene, ends[i]);
    }
    return (struct band){fmin(ends[0], ends[1]), fmax(ends[0], ends[1])};
}

struct direction read_direction(const struct entry *entry)
{
    int choice = value_choice(entry, WORDS("-x", "-y", "-z", "+x", "+y", "+z", "x", "y", "z"));
    return (struct direction){choice % 3, choice < 3 ? -1 : 1};
}
