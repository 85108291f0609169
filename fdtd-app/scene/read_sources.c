/* Dipoles and plane waves. */
#include <math.h>
#include <string.h>

#include "fdtd-app/scene/sections.h"

void read_source(struct scene *scene, const struct section *section)
{
    bool is_wave = strcmp(section->kind, "plane-wave") == 0;
    struct source source = {section->line, is_wave, .amplitude = 1, .band = read_band(section),
                            .region = read_region(section, is_wave ? INFINITY : 0)};
    const struct entry *entry;
    if ((entry = ini_find(section, "amplitude")))
        value_numbers(entry, NUMBER, 1, 1, &source.amplitude);
    if (entry && (fabs(source.amplitude) < 1e-9 || fabs(source.amplitude) > 1e9))
        entry_refuse(entry, "keep the amplitude between 1e-9 and 1e9; the equations are linear");
    if (is_wave) {
        source.direction = read_direction(ini_need(section, "direction", "+z"));
        entry = ini_need(section, "polarization", "x");
        source.component = (struct component){ELECTRIC, value_choice(entry, AXES)};
        if (source.component.axis == source.direction.axis)
            entry_refuse(entry, "E must be across the direction of travel; choose another axis");
        if (!ini_find(section, "size"))
            source.region.half[source.direction.axis] = 0;
    } else {
        int choice = value_choice(ini_need(section, "component", "ez"),
                                  WORDS("ex", "ey", "ez", "hx", "hy", "hz"));
        source.component = (struct component){choice < 3 ? ELECTRIC : MAGNETIC, choice % 3};
        /* This scaling makes a dipole radiate the same power with any cell size. */
        source.amplitude /= scene->cell_um * scene->cell_um;
    }
    g_array_append_val(scene->sources, source);
}
