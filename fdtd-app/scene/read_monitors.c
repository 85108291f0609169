/* Probes, fluxes and snapshots. */
#include <math.h>
#include <string.h>

#include "fdtd-app/scene/sections.h"

#define POINTS_DEFAULT 101
#define POINTS_MAX 10000
#define NAME_BYTES_MAX 64

static void read_flux(struct monitor *flux, const struct section *section)
{
    const struct entry *size = ini_need(section, "size", "inf inf 0");
    const struct entry *entry = ini_find(section, "points");
    flux->band = read_band(section);
    flux->is_even_in_wavelength = ini_find(section, "wavelength");
    flux->points = entry ? (int)value_whole(entry, 2, POINTS_MAX) : POINTS_DEFAULT;
    if (flux->band.low == flux->band.high)
        flux->points = 1;
    for (enum axis axis = X; axis <= Z; axis++) {
        if (flux->region.half[axis] == 0 && flux->direction.sign)
            entry_refuse(size, "a flux needs a plane or a box, so at most one side of 0; write inf "
                               "for a side that spans the grid");
        if (flux->region.half[axis] == 0)
            flux->direction = (struct direction){axis, 1};
    }
    if ((entry = ini_find(section, "direction"))) {
        if (!flux->direction.sign || read_direction(entry).axis != flux->direction.axis)
            entry_refuse(entry, "the direction must be along the axis on which the size is 0");
        flux->direction = read_direction(entry);
    }
}

void read_monitor(struct scene *scene, const struct section *section)
{
    GArray *lists[] = {scene->probes, scene->fluxes, scene->snapshots};
    GArray *list =
        lists[choose_word(scene, 0, "", section->kind, WORDS("probe", "flux", "snapshot"))];
    g_autofree char *name =
        g_strdelimit(g_strdup(*section->name ? section->name : section->kind), " ", '_');
    struct monitor monitor = {g_intern_string(name), section->line,
                              read_region(section, list == scene->probes ? 0 : INFINITY),
                              .every = 0};
    if (strlen(name) > NAME_BYTES_MAX || !g_regex_match_simple("^\\w[\\w.+-]*$", name, 0, 0))
        scene_refuse(scene, section->line,
                     "'%s' names a file; use up to %d letters, digits, '.', "
                     "'-' and '_'",
                     name, NAME_BYTES_MAX);
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        EACH (struct monitor, other, lists[i])
            if (other->name == monitor.name)
                scene_refuse(scene, section->line,
                             "line %d has the name '%s' too; write [%s NAME] "
                             "with another",
                             other->line, name, section->kind);
    if (list == scene->fluxes)
        read_flux(&monitor, section);
    if (ini_find(section, "every"))
        monitor.every = steps_in(ini_find(section, "every"));
    g_array_append_val(list, monitor);
}
