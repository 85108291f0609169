/* Turns the sections of a file into a scene, in the grid's units. */
#include <math.h>
#include <string.h>

#include "fdtd-app/backends/work.h"
#include "fdtd-app/scene/values.h"

#define VACUUM_IMPEDANCE_OHM 376.730313668
#define POINTS_DEFAULT 101
#define POINTS_MOST 10000
#define NAME_BYTES_MOST 64

#define AXES WORDS("x", "y", "z")

static struct overrides overrides;
static double size_um[3];

static double per_cell(const struct scene *scene, double per_fs)
{
    return per_fs * scene->cell_um / LIGHT_UM_PER_FS;
}

static long steps_in(const struct entry *time)
{
    double steps = ceil(value_positive(time, TIME) / scene_step_fs(time->scene) - 1e-6);
    if (steps > STEPS_MOST)
        entry_refuse(time, "'%s' makes %.3g steps, and the limit is %d; check its unit", time->key,
                     steps, STEPS_MOST);
    return MAX((long)steps, 1);
}

/* Exactly one of two keys. */
static const struct entry *either(const struct section *section, const char *key, const char *other,
                                  const char *example)
{
    const struct entry *second = ini_find(section, other);
    if (second && ini_find(section, key))
        entry_refuse(second, "give '%s' or '%s', not both", key, other);
    return second ? second : ini_need(section, key, example);
}

static void read_grid(struct scene *scene, const struct section *section)
{
    const struct entry *size = ini_need(section, "size", "2 2 4");
    const struct entry *entry;
    value_numbers(size, LENGTH, 3, 3, size_um);
    scene->size_line = size->line;
    scene->courant_line = section->line;
    scene->cell_um = value_positive(ini_need(section, "cell", "20 nm"), LENGTH);
    double longest = fmax(fmax(size_um[X], size_um[Y]), size_um[Z]);
    if (longest <= 0 || fmin(fmin(size_um[X], size_um[Y]), size_um[Z]) < 0)
        entry_refuse(size, "no side may be negative, and one must be above 0");
    if (overrides.size)
        scene->cell_um = longest / overrides.size;
    for (enum axis axis = X; axis <= Z; axis++) {
        double cells = fmax(round(size_um[axis] / scene->cell_um), 1);
        if (cells > SIDE_MOST)
            entry_refuse(size,
                         "%s has %.6g cells, and the limit is %d; use a cell of %.3g um or "
                         "more, or check the units",
                         AXES[axis], cells, SIDE_MOST, 1.01 * longest / SIDE_MOST);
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

static void read_run(struct scene *scene, const struct section *section)
{
    const struct entry *entry = either(section, "time", "steps", "200 fs");
    scene->steps =
        strcmp(entry->key, "time") == 0 ? steps_in(entry) : value_whole(entry, 1, STEPS_MOST);
    scene->steps_line = entry->line;
}

static void read_boundary(struct scene *scene, const struct section *section)
{
    const struct entry *entry;
    if ((entry = ini_find(section, "layers")))
        scene->layers = (int)value_whole(entry, 2, 256);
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
            fabs(used / size_um[axis] - 1) > 1e-4)
            scene_warn(scene, scene->size_line,
                       "%s becomes %g um, a whole number of cells; choose "
                       "a cell that divides %g um",
                       AXES[axis], used, size_um[axis]);
    }
}

static void read_pole(struct material *material, const struct entry *entry)
{
    bool is_drude = strcmp(entry->key, "drude") == 0;
    double given[3] = {0};
    if (is_drude)
        value_numbers(entry, FREQUENCY, 2, 2, given + 1);
    else
        value_numbers(entry, OSCILLATOR, 3, 3, given);
    if (given[0] < 0 || given[1] <= 0 || given[2] < 0)
        entry_refuse(entry, "a pole needs a frequency above 0, and a negative number would make it "
                            "amplify without bound; correct its signs");
    if (material->pole_count == POLES_MOST)
        entry_refuse(entry, "a material takes at most %d poles; fit it with fewer", POLES_MOST);
    double frequency = per_cell(entry->scene, given[1]);
    material->poles[material->pole_count++] =
        (struct pole){(is_drude ? 1 : given[0]) * frequency * frequency, is_drude ? 0 : frequency,
                      per_cell(entry->scene, given[2])};
}

static void read_material(struct scene *scene, const struct section *section)
{
    struct material material = {g_intern_string(section->name), section->line, .permittivity = 1};
    EACH (struct material, other, scene->materials)
        if (!*material.name || strcmp(other->name, material.name) == 0)
            scene_refuse(scene, section->line,
                         "give the material a name of its own, such as "
                         "[material glass]");
    if (ini_find(section, "permittivity") || ini_find(section, "index")) {
        const struct entry *entry = either(section, "permittivity", "index", "");
        material.permittivity = pow(value_positive(entry, NUMBER), *entry->key == 'i' ? 2 : 1);
    }
    EACH (const struct entry, entry, section->entries) {
        if (strcmp(entry->key, "drude") == 0 || strcmp(entry->key, "lorentz") == 0)
            read_pole(&material, entry);
        if (strcmp(entry->key, "conductivity") != 0)
            continue;
        value_numbers(entry, CONDUCTIVITY, 1, 1, &material.conductivity);
        if (material.conductivity < 0)
            entry_refuse(entry,
                         "a negative conductivity would amplify without bound; use 0 or more");
        material.conductivity *= VACUUM_IMPEDANCE_OHM * scene->cell_um * 1e-6;
    }
    g_array_append_val(scene->materials, material);
}

static int material_of(const struct entry *entry)
{
    const char *names[MATERIALS_MOST + 1] = {0};
    for (guint i = 0; i < entry->scene->materials->len; i++)
        names[i] = scene_material(entry->scene, (int)i)->name;
    return choose_word(entry->scene, entry->line, "material", entry->value, names);
}

/* Without a `size`, each side has this one. */
static struct region read_region(const struct section *section, double usual_size)
{
    const struct scene *scene = section->scene;
    const struct entry *center = ini_find(section, "center");
    const struct entry *size = ini_find(section, "size");
    struct region region = {.half = {usual_size, usual_size, usual_size}};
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

static void read_object(struct scene *scene, const struct section *section)
{
    struct object object = {
        .shape = choose_word(scene, 0, "", section->kind, WORDS("box", "sphere", "cylinder")),
        .axis = Z,
        .material = material_of(ini_need(section, "material", "glass"))};
    const struct entry *entry;
    if (object.shape == BOX) {
        ini_need(section, "size", "1 1 inf");
        object.bounds = read_region(section, 0);
    } else {
        object.bounds =
            read_region(section, 2 * value_positive(ini_need(section, "radius", "0.5"), LENGTH));
    }
    if ((entry = ini_find(section, "axis")))
        object.axis = value_choice(entry, AXES);
    if (object.shape == CYLINDER)
        object.bounds.half[object.axis] =
            value_positive(ini_need(section, "height", "inf"), EXTENT) / (2 * scene->cell_um);
    for (enum axis axis = X; axis <= Z; axis++) {
        double beyond =
            fabs(object.bounds.center[axis] - scene->size[axis] / 2.0) - scene->size[axis] / 2.0;
        if (object.bounds.half[axis] == 0 || beyond > object.bounds.half[axis])
            scene_refuse(scene, section->line,
                         "the %s has no part in the grid, which spans %s = "
                         "+-%g um; check its center and size",
                         section->kind, AXES[axis], scene->size[axis] * scene->cell_um / 2);
    }
    g_array_append_val(scene->objects, object);
}

static struct band read_band(const struct section *section)
{
    const struct entry *entry = either(section, "wavelength", "frequency", "1.3 1.8");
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

static struct direction read_direction(const struct entry *entry)
{
    int choice = value_choice(entry, WORDS("-x", "-y", "-z", "+x", "+y", "+z", "x", "y", "z"));
    return (struct direction){choice % 3, choice < 3 ? -1 : 1};
}

static void read_source(struct scene *scene, const struct section *section)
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
        source.amplitude /=
            scene->cell_um * scene->cell_um; /* so that it radiates alike on any grid */
    }
    g_array_append_val(scene->sources, source);
}

static void read_flux(struct monitor *flux, const struct section *section)
{
    const struct entry *size = ini_need(section, "size", "inf inf 0");
    const struct entry *entry = ini_find(section, "points");
    flux->band = read_band(section);
    flux->is_even_in_wavelength = ini_find(section, "wavelength");
    flux->points = entry ? (int)value_whole(entry, 2, POINTS_MOST) : POINTS_DEFAULT;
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

static void read_monitor(struct scene *scene, const struct section *section)
{
    GArray *lists[] = {scene->probes, scene->fluxes, scene->snapshots};
    GArray *list =
        lists[choose_word(scene, 0, "", section->kind, WORDS("probe", "flux", "snapshot"))];
    g_autofree char *name =
        g_strdelimit(g_strdup(*section->name ? section->name : section->kind), " ", '_');
    struct monitor monitor = {g_intern_string(name), section->line,
                              read_region(section, list == scene->probes ? 0 : INFINITY),
                              .every = 0};
    if (strlen(name) > NAME_BYTES_MOST || !g_regex_match_simple("^\\w[\\w.+-]*$", name, 0, 0))
        scene_refuse(scene, section->line,
                     "'%s' names a file; use up to %d letters, digits, '.', "
                     "'-' and '_'",
                     name, NAME_BYTES_MOST);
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

#define BAND_KEYS "wavelength", "frequency"

/* In the order in which they are read. Those that share a reader keep the order of the file. */
static const struct kind {
    const char *name;
    void (*read)(struct scene *, const struct section *);
    int most;
    const char *keys[9];
} kinds[] = {
    {"grid", read_grid, 1, {"size", "cell", "courant", "precision", "background", "smoothing"}},
    {"run", read_run, 1, {"time", "steps"}},
    {"boundary", read_boundary, 1, {"x", "y", "z", "layers"}},
    {"material",
     read_material,
     MATERIALS_MOST - 2,
     {"permittivity", "index", "conductivity", "drude", "lorentz"}},
    {"box", read_object, 100000, {"material", "center", "size"}},
    {"sphere", read_object, 100000, {"material", "center", "radius"}},
    {"cylinder", read_object, 100000, {"material", "center", "radius", "height", "axis"}},
    {"dipole", read_source, 10000, {"center", "component", BAND_KEYS, "amplitude"}},
    {"plane-wave",
     read_source,
     16,
     {"center", "size", "direction", "polarization", BAND_KEYS, "amplitude"}},
    {"probe", read_monitor, 256, {"center"}},
    {"flux", read_monitor, 256, {"center", "size", "direction", BAND_KEYS, "points"}},
    {"snapshot", read_monitor, 256, {"center", "size", "every"}},
};

static const struct kind *kind_of(const struct section *section)
{
    const char *names[G_N_ELEMENTS(kinds) + 1] = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        names[i] = kinds[i].name;
    return &kinds[choose_word(section->scene, section->line, "section", section->kind, names)];
}

/* Returns the [grid] section. */
static const struct section *check_words(const struct scene *scene, GArray *sections)
{
    const struct section *grid = NULL;
    int counts[G_N_ELEMENTS(kinds)] = {0};
    EACH (const struct section, section, sections) {
        const struct kind *kind = kind_of(section);
        if (++counts[kind - kinds] > kind->most)
            scene_refuse(scene, section->line, "a scene takes at most %d [%s]; %s", kind->most,
                         kind->name, kind->most == 1 ? "join this with the first" : "remove some");
        grid = kind->read == read_grid ? section : grid;
        EACH (const struct entry, entry, section->entries) {
            g_autofree char *what = g_strdup_printf("[%s] key", kind->name);
            choose_word(scene, entry->line, what, entry->key, kind->keys);
            const struct entry *first = ini_find(section, entry->key);
            if (first != entry && !g_strv_contains(WORDS("drude", "lorentz"), entry->key))
                entry_refuse(entry, "line %d sets '%s' too; remove one", first->line, entry->key);
        }
    }
    if (!grid)
        scene_refuse(scene, 0, "it has no [grid]; add one, with 'size' and 'cell'");
    return grid;
}

const struct scene *scene_read(const char *path, const struct overrides *given)
{
    struct scene *scene = scene_new(path);
    GArray *sections = ini_read(scene);
    const struct entry *background = ini_find(check_words(scene, sections), "background");
    overrides = *given;
    for (const struct kind *kind = kinds; kind < kinds + G_N_ELEMENTS(kinds); kind++) {
        if (kind > kinds && kind[-1].read == kind->read)
            continue;
        EACH (const struct section, section, sections)
            if (kind_of(section)->read == kind->read)
                kind->read(scene, section);
    }
    if (background && (scene->background = material_of(background)) == PEC)
        entry_refuse(background,
                     "no field lives in a conductor; use 'pec' for boxes or boundaries");
    ini_free(sections);
    if (overrides.steps) {
        scene->steps = overrides.steps;
        scene->steps_line = 0;
    }
    if (overrides.precision)
        scene->is_fp64 = overrides.precision == 64;
    scene_check(scene);
    return scene;
}
