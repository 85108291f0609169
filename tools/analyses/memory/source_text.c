#include "tools/analyses/memory/source_text.h"

#include <string.h>

#include "tools/base/texts.h"
#include "tools/import/symbols/python.h"

bool is_fortran(const char *file)
{
    const char *dot = file ? strrchr(file, '.') : NULL;
    return dot && (g_ascii_tolower(dot[1]) == 'f' || g_ascii_strcasecmp(dot, ".cuf") == 0);
}

/* Each pattern is compiled once, and never freed. */
static const GRegex *regex_of(const char *pattern, bool is_caseless)
{
    static GMutex lock;
    static GHashTable *compiled;
    const char *key = interned("%s%s", is_caseless ? "(?i)" : "", pattern);
    g_mutex_lock(&lock);
    if (!compiled)
        compiled = g_hash_table_new(NULL, NULL);
    if (!g_hash_table_contains(compiled, key))
        g_hash_table_insert(compiled, (gpointer)key, g_regex_new(key, 0, 0, NULL));
    const GRegex *regex = g_hash_table_lookup(compiled, key);
    g_mutex_unlock(&lock);
    return regex;
}

const char *source_match(const struct place *place, const char *pattern)
{
    if (!place->source)
        return NULL;
    const bool in_fortran = is_fortran(place->file);
    const GRegex *comment = regex_of(in_fortran                    ? "!.*"
                                     : is_python_file(place->file) ? "#.*"
                                                                   : "//.*|/\\*.*?(\\*/|$)|#.*",
                                     false);
    g_autofree char *code = g_regex_replace_literal(comment, place->source, -1, 0, "", 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!code || !g_regex_match(regex_of(pattern, in_fortran), code, 0, &match))
        return NULL;
    g_autofree char *found = g_match_info_fetch(match, g_match_info_get_match_count(match) - 1);
    return intern(found);
}
