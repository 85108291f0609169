/* Reads the value of an entry: numbers with units, or one of some words. Each function refuses the
 * scene if the value is not of its kind. */
#ifndef FDTD_SCENE_VALUES_H
#define FDTD_SCENE_VALUES_H

#include "fdtd-app/scene/ini.h"

enum quantity {
    NUMBER,
    LENGTH,      /* gives micrometres */
    EXTENT,      /* a length that may be "inf" */
    TIME,        /* gives femtoseconds */
    FREQUENCY,   /* gives radians a femtosecond */
    OSCILLATOR,  /* a number, then frequencies */
    CONDUCTIVITY /* gives siemens a metre */
};

/* Reads from `least` to `most` numbers, at most three, and returns how many it has read. A unit
 * applies to the numbers before it that have no unit. */
int value_numbers(const struct entry *entry, enum quantity quantity, int least, int most,
                  double *numbers);

double value_positive(const struct entry *entry, enum quantity quantity);
long value_whole(const struct entry *entry, long least, long most);
bool value_yes(const struct entry *entry);

/* Returns the index of `word` in `choices`, which ends with NULL. If the word is absent, it refuses
 * the scene and suggests the most similar choice. `what` names the kind of word. */
int choose_word(const struct scene *scene, int line, const char *what, const char *word,
                const char *const *choices);

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

static inline int value_choice(const struct entry *entry, const char *const *choices)
{
    return choose_word(entry->scene, entry->line, entry->key, entry->value, choices);
}

#endif
