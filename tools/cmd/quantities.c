#include "tools/cmd/quantities.h"

#include <math.h>

#include "tools/errors.h"

#define DIMENSIONS_MOST 6
#define ELEMENTS_MOST 1e18

struct unit_factor {
    const char *name;
    double factor;
};

/* A plain decimal number above 0, or NAN. */
static double number_of(const char *text, const char **rest)
{
    char *end;
    double number = g_ascii_strtod(text, &end);
    *rest = end;
    return end > text && !memchr(text, 'x', end - text) && number > 0 && isfinite(number) ? number
                                                                                          : NAN;
}

bool quantity_size(const char *flag, const char *text, struct size *size, GError **error)
{
    g_auto(GStrv) sides = g_regex_split_simple("\\s*[xX*\u00d7]\\s*", text, 0, 0);
    *size = (struct size){1, 0};
    for (char **side = sides; *side; side++) {
        const char *rest;
        double length = number_of(*side, &rest);
        double power = *rest == '^' ? number_of(rest + 1, &rest) : 1;
        if (*rest || !(length >= 1) || power != floor(power) || power > DIMENSIONS_MOST)
            size->elements = NAN;
        else
            *size =
                (struct size){size->elements * pow(length, power), size->dimensions + (int)power};
    }
    if (size->elements <= ELEMENTS_MOST && size->dimensions >= 1 &&
        size->dimensions <= DIMENSIONS_MOST)
        return true;
    return fail(
        error,
        "--%s takes a size such as 512^3, 100x100x400 or 1e9, in up to %d dimensions, not '%s'",
        flag, DIMENSIONS_MOST, text);
}

/* Letter case tells bytes from bits, so it matters. */
static bool with_unit(const char *text, const struct unit_factor *units, double *value)
{
    const char *rest;
    double number = number_of(text, &rest);
    for (rest += strspn(rest, " "); units->name; units++) {
        if (strcmp(rest, units->name) == 0 && number > 1e-6 && number < 1e9) {
            *value = number * units->factor;
            return true;
        }
    }
    return false;
}

bool quantity_rate(const char *flag, const char *text, double *bytes_per_second, GError **error)
{
    static const struct unit_factor units[] = {
        {"MB/s", 1e6},    {"GB/s", 1e9},      {"TB/s", 1e12},   {"GiB/s", 1 << 30},
        {"Gb/s", 1.25e8}, {"Gbit/s", 1.25e8}, {"Gbps", 1.25e8}, {0}};
    return !text || with_unit(text, units, bytes_per_second) ||
           fail(error,
                "--%s takes a rate with its unit, such as 25GB/s, 4.2TB/s or 400Gb/s, not '%s'",
                flag, text);
}

bool quantity_time(const char *flag, const char *text, double *ns, GError **error)
{
    static const struct unit_factor units[] = {{"ns", 1},        {"us", 1e3}, {"\u00b5s", 1e3},
                                               {"\u03bcs", 1e3}, {"ms", 1e6}, {0}};
    return !text || with_unit(text, units, ns) ||
           fail(error, "--%s takes a time with its unit, such as 2us or 800ns, not '%s'", flag,
                text);
}

bool quantity_count(const char *flag, const char *text, int64_t most, int64_t *count,
                    GError **error)
{
    return !text || g_ascii_string_to_signed(text, 10, 1, most, count, NULL) ||
           fail(error, "--%s takes a whole number from 1 to %" G_GINT64_FORMAT ", not '%s'", flag,
                most, text);
}
