/* The table of passes. A pass is one way to record a process, and a process has exactly one.
 * Probes that cannot work in the same process belong to different passes. */
#ifndef WARPTRACE_FORMAT_PASSES_H
#define WARPTRACE_FORMAT_PASSES_H

#include <stdbool.h>
#include <string.h>

/* ROW(enumerator, number, name, setting, is_timed)
 *
 * number    Spools store it. Count up from 0, and never change a number.
 * name      Databases store it, and the views show it.
 * setting   The switch of settings.h that selects the pass, or NO_SETTING for the default pass.
 * is_timed  The pass records events with true times. Only such a pass samples the host, and obeys
 *           --probes and --max-size. */
#define PASSES(ROW)                                     \
    ROW(PASS_TIMELINE, 0, "timeline", NO_SETTING, true) \
    ROW(PASS_MEMORY, 1, "memory", SETTING_MEMORY, false)

enum pass {
#define PASS_ENUMERATOR(pass, number, ...) pass = (number),
    PASSES(PASS_ENUMERATOR)
#undef PASS_ENUMERATOR
    PASS_COUNT
};

/* Returns NULL for an unknown number, which a damaged or newer file may hold. */
static inline const char *pass_name(enum pass pass)
{
#define PASS_NAME(pass, number, name, ...) [pass] = (name),
    static const char *const pass_names[PASS_COUNT] = {PASSES(PASS_NAME)};
#undef PASS_NAME
    return (unsigned)pass < PASS_COUNT ? pass_names[pass] : NULL;
}

/* Returns PASS_COUNT if no pass has this name, or if the name is NULL. */
static inline enum pass pass_named(const char *name)
{
    enum pass pass = 0;
    while (pass < PASS_COUNT && (!name || strcmp(name, pass_name(pass)) != 0))
        pass++;
    return pass;
}

static inline bool pass_is_timed(enum pass pass)
{
#define PASS_IS_TIMED(pass, number, name, setting, is_timed) [pass] = (is_timed),
    static const bool timed_passes[PASS_COUNT] = {PASSES(PASS_IS_TIMED)};
#undef PASS_IS_TIMED
    return (unsigned)pass < PASS_COUNT && timed_passes[pass];
}

#endif
