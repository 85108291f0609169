/* Suggests what a mistyped command, flag or finding id was meant to be. */
#include "tools/cmd/command.h"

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

const char *finding_ids(void)
{
    const char *ids = NULL;
    EACH_FINDING_ID (id)
        ids = ids ? interned("%s, %s", ids, finding_name(id)) : finding_name(id);
    return ids;
}

bool fail_with_ids(const char *typed, GError **error)
{
    g_autofree char *plain = g_strdelimit(g_ascii_strdown(typed, -1), "_ ", '-');
    g_auto(GStrv) ids = g_strsplit(finding_ids(), ", ", -1);
    const char *meant = NULL;
    for (char **id = ids; *plain && *id; id++)
        if (strstr(*id, plain))
            meant = meant ? interned("%s or %s", meant, *id) : *id;
    meant = meant ? meant : closest_word(plain, (const char *const *)ids, g_strv_length(ids));
    return meant ? fail(error, "there is no finding '%s'; did you mean %s?", typed, meant)
                 : fail(error, "there is no finding '%s'; choose from: %s", typed, finding_ids());
}
