#include "tools/base/units.h"

#include <glib.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

static struct words scaled(double value, const char *const *units, const char *suffix)
{
    const char *const *unit = units;
    for (; unit[1] && fabs(value) >= 999.5; unit++)
        value /= 1000;
    int decimals = unit == units || fabs(value) >= 99.95 ? 0 : fabs(value) >= 9.995 ? 1 : 2;
    struct words words;
    g_snprintf(words.text, sizeof words.text, "%.*f %s%s", decimals, value, *unit, suffix);
    return words;
}

static const char *const byte_units[] = {"B", "kB", "MB", "GB", "TB", "PB", NULL};

struct words words_ns(double ns)
{
    static const char *const units[] = {"ns", "us", "ms", "s", NULL};
    return scaled(ns, units, "");
}

struct words words_bytes(double bytes)
{
    return scaled(bytes, byte_units, "");
}

struct words words_rate(double bytes_per_second)
{
    return scaled(bytes_per_second, byte_units, "/s");
}

struct words words_count(int64_t count)
{
    char digits[24];
    int length = snprintf(digits, sizeof digits, "%" PRId64, count);
    struct words words = {""};
    for (int i = 0, at = 0; i < length; i++) {
        if (i > (count < 0) && (length - i) % 3 == 0)
            words.text[at++] = ',';
        words.text[at++] = digits[i];
    }
    return words;
}

struct words words_share(double part, double whole)
{
    double percent = whole > 0 ? 100 * part / whole : 0;
    struct words words;
    g_snprintf(words.text, sizeof words.text, "%.*f%%", percent > 0 && percent < 9.95, percent);
    return words;
}

struct words words_change(double share)
{
    struct words words;
    if (share > -1 && share < -0.995) { /* -100% would say that nothing is left */
        g_snprintf(words.text, sizeof words.text, "%.1f%%", 100 * MAX(share, -0.999));
        return words;
    }
    g_snprintf(words.text, sizeof words.text, "%s%.40s",
               share > 0   ? "+"
               : share < 0 ? "-"
                           : "",
               words_share(fabs(share), 1).text);
    return words;
}

struct words words_of(int64_t count, const char *one, const char *many)
{
    struct words words;
    g_snprintf(words.text, sizeof words.text, "%s %s", words_count(count).text,
               count == 1 ? one : many);
    return words;
}
