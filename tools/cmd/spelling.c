#include "tools/cmd/spelling.h"

#include <string.h>

#include "tools/base/errors.h"
#include "tools/results/findings.h"

static size_t edit_distance(const char *a, const char *b)
{
    size_t length = strlen(b);
    size_t *costs = g_new(size_t, length + 1);
    for (size_t j = 0; j <= length; j++)
        costs[j] = j;
    for (; *a; a++) {
        size_t diagonal = costs[0]++;
        for (size_t j = 1; j <= length; j++) {
            size_t replaced = diagonal + (*a != b[j - 1]);
            diagonal = costs[j];
            costs[j] = MIN(replaced, MIN(costs[j], costs[j - 1]) + 1);
        }
    }
    size_t distance = costs[length];
    g_free(costs);
    return distance;
}

const char *closest_word(const char *typed, const char *const *known, size_t count)
{
    const char *closest = NULL;
    size_t least = 3;
    for (size_t i = 0; i < count; i++) {
        size_t distance = edit_distance(typed, known[i]);
        if (distance < least) {
            closest = known[i];
            least = distance;
        }
    }
    return closest;
}

bool fail_with_ids(const char *typed, GError **error)
{
    g_autofree char *plain = g_strdelimit(g_ascii_strdown(typed, -1), "_ ", '-');
    g_autoptr(GPtrArray) ids = g_ptr_array_new();
    g_autoptr(GString) containing = g_string_new(NULL);
    EACH_FINDING_ID (id) {
        const char *name = finding_name(id);
        g_ptr_array_add(ids, (gpointer)name);
        if (*plain && strstr(name, plain))
            g_string_append_printf(containing, "%s%s", containing->len ? " or " : "", name);
    }
    const char *meant = containing->len
                            ? containing->str
                            : closest_word(plain, (const char *const *)ids->pdata, ids->len);
    if (meant)
        return fail(error, "there is no finding '%s'; did you mean %s?", typed, meant);
    g_ptr_array_add(ids, NULL);
    g_autofree char *all = g_strjoinv(", ", (char **)ids->pdata);
    return fail(error, "there is no finding '%s'; choose from: %s", typed, all);
}
