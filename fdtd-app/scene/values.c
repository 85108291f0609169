#include "fdtd-app/scene/values.h"

#include <math.h>
#include <string.h>

#define HBAR_EV_FS 0.6582119569
#define MAGNITUDE_MAX 1e30
#define SEPARATORS " \t,()"
#define WORD_MAX 64 /* longer ones are not compared for a suggestion */

static const struct unit {
    enum quantity quantity;
    const char *name;
    double factor;
} units[] = {
    {LENGTH, "nm", 1e-3},
    {LENGTH, "um", 1},
    {LENGTH, "\u03bcm", 1},
    {LENGTH, "mm", 1e3},
    {LENGTH, "cm", 1e4},
    {LENGTH, "m", 1e6},
    {TIME, "fs", 1},
    {TIME, "ps", 1e3},
    {TIME, "ns", 1e6},
    {TIME, "s", 1e15},
    {FREQUENCY, "THz", 2e-3 * M_PI},
    {FREQUENCY, "GHz", 2e-6 * M_PI},
    {FREQUENCY, "MHz", 2e-9 * M_PI},
    {FREQUENCY, "Hz", 2e-15 * M_PI},
    {FREQUENCY, "eV", 1 / HBAR_EV_FS},
    {FREQUENCY, "meV", 1e-3 / HBAR_EV_FS},
    {FREQUENCY, "rad/s", 1e-15},
    {CONDUCTIVITY, "S/m", 1},
};

static char *unit_names(enum quantity quantity)
{
    GString *names = g_string_new(NULL);
    for (const struct unit *unit = units; unit < units + G_N_ELEMENTS(units); unit++)
        if (unit->quantity == quantity)
            g_string_append_printf(names, "%s%s", names->len ? ", " : "", unit->name);
    return g_string_free(names, FALSE);
}

static double unit_factor(const struct entry *entry, enum quantity quantity, const char *word)
{
    for (const struct unit *unit = units; unit < units + G_N_ELEMENTS(units); unit++)
        if (unit->quantity == quantity && g_ascii_strcasecmp(unit->name, word) == 0)
            return unit->factor;
    if (quantity == NUMBER)
        entry_refuse(entry, "'%s' is not a number; write it like 1.5 or 2e-3", word);
    entry_refuse(entry, "'%s' is neither a number nor a unit of '%s'; its units are %s", word,
                 entry->key, unit_names(quantity));
}

/* "1,55" could be one number or two. */
static void refuse_decimal_comma(const struct entry *entry, int least)
{
    const char *value = entry->value;
    if (g_regex_match_simple("\\d,\\d", value, 0, 0) && !strchr(value, '.') &&
        !(least == 3 && g_regex_match_simple("^[^ ,]+,[^ ,]+,[^,]+$", value, 0, 0)))
        entry_refuse(entry,
                     "the comma in '%s' is ambiguous; write decimals with a point, and put "
                     "a space between numbers",
                     value);
}

int value_numbers(const struct entry *entry, enum quantity quantity, int least, int most,
                  double *numbers)
{
    const enum quantity measured = quantity == EXTENT       ? LENGTH
                                   : quantity == OSCILLATOR ? FREQUENCY
                                                            : quantity;
    int count = 0;
    int scaled = quantity == OSCILLATOR;
    refuse_decimal_comma(entry, least);
    for (char *at = entry->value, *end; *(at += strspn(at, SEPARATORS)) && count <= most;
         at = end) {
        double number = g_ascii_strtod(at, &end);
        if (end == at) {
            end = at + strcspn(at, SEPARATORS);
            g_autofree char *word = g_strndup(at, end - at);
            if (strcmp(word, "x") == 0 || strcmp(word, "\u00d7") == 0 || strcmp(word, "to") == 0)
                continue;
            const double factor = unit_factor(entry, measured, word);
            if (scaled >= count)
                entry_refuse(
                    entry,
                    "the unit '%s' has no number to count for; write each unit after its numbers",
                    word);
            for (; scaled < count; scaled++)
                numbers[scaled] *= factor;
        } else if (!(fabs(number) < MAGNITUDE_MAX || (quantity == EXTENT && number == INFINITY)) ||
                   strchr(".+-", *end ? *end : ' ') || memchr(at, 'x', end - at)) {
            entry_refuse(entry, "'%s' takes finite numbers with spaces between them, not '%s'",
                         entry->key, entry->value);
        } else if (count++ < most) {
            numbers[count - 1] = number;
        }
    }
    if (count < least || count > most)
        entry_refuse(entry, "'%s' takes %s, not '%s'", entry->key,
                     most == 1    ? "one number"
                     : most == 3  ? "three numbers"
                     : least == 2 ? "two numbers"
                                  : "one or two numbers",
                     entry->value);
    if (measured == FREQUENCY && scaled < count)
        entry_refuse(entry, "'%s' needs a unit after its numbers: %s", entry->key,
                     unit_names(FREQUENCY));
    return count;
}

double value_positive(const struct entry *entry, enum quantity quantity)
{
    double number = 0;
    value_numbers(entry, quantity, 1, 1, &number);
    if (number < 1 / MAGNITUDE_MAX)
        entry_refuse(entry, "'%s' must be above 0, not '%s'", entry->key, entry->value);
    return number;
}

long value_whole(const struct entry *entry, long least, long most)
{
    double number = 0;
    value_numbers(entry, NUMBER, 1, 1, &number);
    if (number != floor(number) || number < (double)least || number > (double)most)
        entry_refuse(entry, "'%s' takes a whole number from %ld to %ld, not '%s'", entry->key,
                     least, most, entry->value);
    return (long)number;
}

bool value_yes(const struct entry *entry)
{
    return value_choice(entry, WORDS("yes", "no", "true", "false", "on", "off", "1", "0")) % 2 == 0;
}

/* Returns the Levenshtein distance. */
static size_t distance(const char *a, const char *b)
{
    size_t row[WORD_MAX + 1];
    const size_t length = MIN(strlen(b), WORD_MAX);
    for (size_t j = 0; j <= length; j++)
        row[j] = j;
    for (; *a; a++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= length; j++) {
            size_t changed = diagonal + (*a != b[j - 1]);
            diagonal = row[j];
            row[j] = MIN(changed, MIN(row[j], row[j - 1]) + 1);
        }
    }
    return row[length];
}

int choose_word(const struct scene *scene, int line, const char *what, const char *word,
                const char *const *choices)
{
    for (int i = 0; choices[i]; i++)
        if (strcmp(word, choices[i]) == 0)
            return i;
    const char *nearest = choices[0];
    for (int i = 1; choices[i]; i++)
        if (distance(word, choices[i]) < distance(word, nearest))
            nearest = choices[i];
    if (strlen(word) > 2 && distance(word, nearest) <= MAX(2, strlen(word) / 3) &&
        distance(word, nearest) < strlen(nearest))
        scene_refuse(scene, line, "unknown %s '%s'; did you mean '%s'?", what, word, nearest);
    scene_refuse(scene, line, "unknown %s '%s'; choose from %s", what, word,
                 g_strjoinv(", ", (char **)choices));
}
