/* Reads a scene file into sections, keys and values, each with its line number. All text is in
 * lower case. */
#ifndef FDTD_SCENE_INI_H
#define FDTD_SCENE_INI_H

#include "fdtd-app/scene/scene.h"

struct entry {
    const struct scene *scene;
    char *key, *value;
    int line;
};

struct section { /* [kind name] */
    const struct scene *scene;
    char *kind, *name; /* the name may be empty */
    int line;
    GArray *entries;
};

#define entry_refuse(entry, ...) scene_refuse((entry)->scene, (entry)->line, __VA_ARGS__)

/* Rank 0 reads the scene's file, and every rank gets its sections. */
GArray *ini_read(const struct scene *scene);
void ini_free(GArray *sections);

/* NULL if the section has no such key. */
const struct entry *ini_find(const struct section *section, const char *key);

/* Refuses the scene if the section lacks the key. The message shows the example. */
const struct entry *ini_need(const struct section *section, const char *key, const char *example);

/* Like ini_need, for exactly one of two keys. The example is for the first key. */
const struct entry *ini_either(const struct section *section, const char *key, const char *other,
                               const char *example);

#endif
