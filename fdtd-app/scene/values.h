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

/* Reads `least` to `most` numbers, at most three, and returns how many. A unit counts for the
 * numbers before it that have none. */
int value_numbers(const struct entry *entry, enum quantity quantity, int least, int most,
                  double *numbers);

double value_positive(const struct entry *entry, enum quantity quantity);
long value_whole(const struct entry *entry, long least, long most);
bool value_yes(const struct entry *entry);

/* The index of `word` among `choices`, which end with NULL. Else refuses, with the likeliest one.
 * `what` names the kind of word. */
int choose_word(const struct scene *scene, int line, const char *what, const char *word,
                const char *const *choices);

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

static inline int value_choice(const struct entry *entry, const char *const *choices)
{
    return choose_word(entry->scene, entry->line, entry->key, entry->value, choices);
}

#endif
