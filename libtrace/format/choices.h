/* Parses the settings that select what is recorded. Uses libc alone and allocates nothing. */
#ifndef WARPTRACE_FORMAT_CHOICES_H
#define WARPTRACE_FORMAT_CHOICES_H

#include <stdbool.h>
#include <stdint.h>

#include "libtrace/format/probes.h"

#define CHOICE_TEXT_MAX 1024
#define CHOICE_PROBLEM_MAX 900

/* A zero or an empty text means that there is no limit. */
struct choices {
    int64_t delay_ns, duration_ns;
    uint64_t max_bytes;
    unsigned probes_off; /* a bit for each enum probe */
    bool starts_paused, ignores_pauses, is_exhaustive;
    char range[CHOICE_TEXT_MAX], kernels[CHOICE_TEXT_MAX];
    char instances[CHOICE_TEXT_MAX], ranks[CHOICE_TEXT_MAX]; /* lists, such as 0,4-7,100- */
};

/* Reads the settings from the environment. An invalid value counts as unset. Then the result is
 * false, and `problem` describes each invalid value. */
bool choices_read(struct choices *options, char problem[CHOICE_PROBLEM_MAX]);

/* The pass that the settings select. If they select several, the last in the table wins. */
enum pass pass_from_settings(void);

/* An empty list contains every number. */
bool choices_list_has(const char *list, uint64_t number);

#endif
