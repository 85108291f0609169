#include "tools/cmd/quantities.h"

#include <math.h>

#include "tools/base/arrays.h"
#include "tools/base/errors.h"
#include "tools/trace/filter.h"

#define DIMENSIONS_MAX 6
#define ELEMENTS_MAX 1e18
#define VALUE_MAX 1e18

/* Letter case matters, because it tells bytes from bits. */
static const struct {
    const char *name;
    enum quantity kind;
    double factor;
} all_units[] = {{"", QUANTITY_PLAIN, 1},           {"%", QUANTITY_SHARE, 0.01},
                 {"x", QUANTITY_FACTOR, 1},         {"ns", QUANTITY_NS, 1},
                 {"us", QUANTITY_NS, 1e3},          {"\u00b5s", QUANTITY_NS, 1e3},
                 {"\u03bcs", QUANTITY_NS, 1e3},     {"ms", QUANTITY_NS, 1e6},
                 {"s", QUANTITY_NS, 1e9},           {"min", QUANTITY_NS, 60e9},
                 {"h", QUANTITY_NS, 3600e9},        {"B", QUANTITY_BYTES, 1},
                 {"kB", QUANTITY_BYTES, 1e3},       {"KB", QUANTITY_BYTES, 1e3},
                 {"MB", QUANTITY_BYTES, 1e6},       {"GB", QUANTITY_BYTES, 1e9},
                 {"TB", QUANTITY_BYTES, 1e12},      {"KiB", QUANTITY_BYTES, 0x1p10},
                 {"MiB", QUANTITY_BYTES, 0x1p20},   {"GiB", QUANTITY_BYTES, 0x1p30},
                 {"TiB", QUANTITY_BYTES, 0x1p40},   {"k", QUANTITY_BYTES, 1e3},
                 {"K", QUANTITY_BYTES, 1e3},        {"M", QUANTITY_BYTES, 1e6},
                 {"G", QUANTITY_BYTES, 1e9},        {"MB/s", QUANTITY_RATE, 1e6},
                 {"GB/s", QUANTITY_RATE, 1e9},      {"TB/s", QUANTITY_RATE, 1e12},
                 {"GiB/s", QUANTITY_RATE, 0x1p30},  {"Gb/s", QUANTITY_RATE, 1.25e8},
                 {"Gbit/s", QUANTITY_RATE, 1.25e8}, {"Gbps", QUANTITY_RATE, 1.25e8}};

static size_t number_length(const char *text)
{
    size_t length = strspn(text, "0123456789.");
    bool has_exponent =
        length && g_ascii_tolower(text[length]) == 'e' && g_ascii_isdigit(text[length + 1]);
    return has_exponent ? length + 1 + strspn(text + length + 1, "0123456789") : length;
}

/* Returns the kind of the unit that follows the number, or 0 if it is none of `kinds`. */
static enum quantity apply_unit(double number, const char *unit, unsigned kinds, double *value)
{
    unit += strspn(unit, " ");
    for (size_t i = 0; i < G_N_ELEMENTS(all_units); i++) {
        *value = number * all_units[i].factor;
        if (kinds & all_units[i].kind && strcmp(unit, all_units[i].name) == 0)
            return all_units[i].kind;
    }
    return 0;
}

enum quantity quantity_of(const char *text, unsigned kinds, double *value)
{
    g_autofree char *digits = g_strndup(text, number_length(text));
    char *end;
    double number = g_ascii_strtod(digits, &end);
    enum quantity kind = apply_unit(number, text + strlen(digits), kinds, value);
    return *digits && !*end && *value <= VALUE_MAX ? kind : 0;
}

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
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    g_auto(GStrv) sides = g_regex_split_simple("\\s*[xX*\u00d7]\\s*", valid, 0, 0);
    *size = (struct size){1, 0};
    for (char **side = sides; *side; side++) {
        const char *rest;
        double length = number_of(*side, &rest);
        double power = *rest == '^' ? number_of(rest + 1, &rest) : 1;
        if (*rest || !(length >= 1) || power != floor(power) || power > DIMENSIONS_MAX)
            size->elements = NAN;
        else
            *size =
                (struct size){size->elements * pow(length, power), size->dimensions + (int)power};
    }
    if (size->elements <= ELEMENTS_MAX && size->dimensions >= 1 &&
        size->dimensions <= DIMENSIONS_MAX)
        return true;
    return fail(
        error,
        "--%s takes a size such as 512^3, 100x100x400 or 1e9, in up to %d dimensions, not '%s'",
        flag, DIMENSIONS_MAX, text);
}

static bool positive_with_unit(const char *text, enum quantity kind, double *value)
{
    const char *unit;
    double number = number_of(text, &unit);
    return number > 1e-6 && number < 1e9 && apply_unit(number, unit, kind, value);
}

bool quantity_rate(const char *flag, const char *text, double *bytes_per_second, GError **error)
{
    return !text || positive_with_unit(text, QUANTITY_RATE, bytes_per_second) ||
           fail(error,
                "--%s takes a rate with its unit, such as 25GB/s, 4.2TB/s or 400Gb/s, not '%s'",
                flag, text);
}

bool quantity_time(const char *flag, const char *text, double *ns, GError **error)
{
    return !text || positive_with_unit(text, QUANTITY_NS, ns) ||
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

bool quantity_ranks(const char *flag, const char *text, GArray **ranks, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(text, ",", -1);
    *ranks = *ranks ? *ranks : ARRAY_OF(struct rank_span);
    for (char **part = parts; *part; part++) {
        g_auto(GStrv) ends = g_strsplit(g_strstrip(*part), "-", 2);
        guint64 first;
        guint64 last;
        if (!ends[0] || !g_ascii_string_to_unsigned(ends[0], 10, 0, G_MAXINT, &first, NULL) ||
            !g_ascii_string_to_unsigned(ends[ends[1] != NULL], 10, first, G_MAXINT, &last, NULL))
            return fail(error, "--%s takes ranks such as 3 or 0,4-7, not '%s'", flag, text);
        g_array_append_val(*ranks, ((struct rank_span){(int)first, (int)last}));
    }
    return true;
}

/* `unit` applies if the text has none. An empty text leaves `*ns` as it is. */
static bool end_of_stretch(const char *text, const char *unit, int64_t *ns)
{
    g_autofree char *whole = g_strconcat(text, text[number_length(text)] ? "" : unit, NULL);
    double value;
    if (*text && !quantity_of(whole, QUANTITY_NS, &value))
        return false;
    *ns = *text ? llround(value) : *ns;
    return true;
}

bool quantity_stretch(const char *flag, const char *text, int64_t *from_ns, int64_t *until_ns,
                      GError **error)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    g_auto(GStrv) ends = g_regex_split_simple("\\s*(?:\\.\\.|[-:,])\\s*", valid, 0, 0);
    *from_ns = 0;
    *until_ns = FILTER_OPEN_END;
    bool ok = g_strv_length(ends) == 2 && (*ends[0] || *ends[1]);
    const char *unit = ok ? ends[1] + number_length(ends[1]) : "";
    if (!ok || !end_of_stretch(ends[0], *unit ? unit : "s", from_ns) ||
        !end_of_stretch(ends[1], "s", until_ns))
        return fail(
            error,
            "--%s takes two times since the run began, as in 200ms-1.5s, 2s- or -500ms, not '%s'",
            flag, text);
    return *from_ns < *until_ns ||
           fail(error, "--%s must end after it starts, which '%s' does not", flag, text);
}
