#include "tools/import/symbols/demangle.h"

#include <glib.h>
#include <stdlib.h>
#include <string.h>

#include "tools/base/texts.h"

#define BRIEF_BYTES 60

/* The C++ ABI's demangler, from libstdc++. Its header is C++ only. */
char *abi_demangle(const char *mangled, char *buffer, size_t *size,
                   int *status) __asm__("__cxa_demangle");

char *demangle(const char *symbol)
{
    /* Without the prefix, a kernel called "f" would be read as the type "float". */
    char *readable = g_str_has_prefix(symbol, "_Z") ? abi_demangle(symbol, NULL, NULL, NULL) : NULL;
    char *name = g_strdup(readable ? readable : symbol);
    free(readable);
    return name;
}

/* Where the parameter list opens, or the end of a name that has none. */
static const char *parameters_of(const char *name)
{
    const char *end = name + strlen(name);
    const char *close = strrchr(name, ')');
    if (!close || (close[1] && close[1] != ' '))
        return end;
    int depth = 0;
    for (const char *at = close; at > name; at--) {
        depth += (*at == ')') - (*at == '(');
        if (depth == 0)
            return at;
    }
    return end;
}

char *name_without_signature(const char *name)
{
    const char *end = parameters_of(name);
    const char *start = name;
    int depth = 0;
    if (strstr(name, "$lto_priv$")) /* GCC tells static functions of one name apart with this */
        end = strstr(name, "$lto_priv$");
    /* Only a template's name has a return type, which ends at the last space outside brackets. */
    for (const char *at = name; at < end && *end && end[-1] == '>'; at++) {
        if (g_str_has_prefix(at, "operator"))
            break;
        depth += (strchr("<({[", *at) != NULL) - (strchr(">)}]", *at) != NULL);
        if (*at == ' ' && depth == 0)
            start = at + 1;
    }
    /* nvcc puts the static device functions of each file into a namespace of this name. */
    const char *colons = g_str_has_prefix(start, "_INTERNAL_") ? strstr(start, "::") : NULL;
    if (colons && colons < end - 2)
        start = colons + 2;
    return g_strndup(start, (gsize)(end - start));
}

const char *function_of_symbol(const char *symbol)
{
    /* gfortran spells a procedure of a module __module_MOD_name, or __module.submodule_MOD_name. */
    const char *mark = g_str_has_prefix(symbol, "__") ? strstr(symbol + 2, "_MOD_") : NULL;
    const char *name = mark ? mark + strlen("_MOD_") : symbol;
    /* Leaves out a symbol version, and marks of the optimiser such as ".cold" and ".isra.0". */
    g_autofree char *bare = g_strndup(name, strcspn(name, "@."));
    if (mark)
        return interned("%.*s::%s", (int)(mark - symbol - 2), symbol + 2, bare);
    g_autofree char *readable = demangle(*bare ? bare : symbol);
    g_autofree char *brief = name_without_signature(readable);
    return intern(brief);
}

/* `kept` stands in the first list of arguments that is left out, or is NULL. */
static char *down_to_depth(const char *name, int deepest, const char *kept)
{
    GString *brief = g_string_new(NULL);
    int depth = 0;
    for (const char *at = name; *at; at++) {
        depth -= *at == '>' && depth > 0;
        if (depth <= deepest)
            g_string_append_c(brief, *at);
        if (*at == '<' && depth++ == deepest) {
            g_string_append_printf(brief, kept ? "... %s" : "...", kept);
            kept = NULL;
        }
    }
    return g_string_free(brief, FALSE);
}

/* Returns where the bracket opens that `close` ends, or `name` if it never opens. */
static const char *opening_of(const char *name, const char *close)
{
    const char open = *close == ')' ? '(' : '<';
    int depth = 0;
    for (const char *at = close; at > name; at--) {
        depth += (*at == *close) - (*at == open);
        if (depth == 0)
            return at;
    }
    return name;
}

/* The first lambda among the template arguments, as in "main::lambda#2", or NULL. A lambda inside
 * that one adds its number, as in "main::lambda#2.1". */
static char *lambda_among_arguments(const char *name)
{
    const char *arguments = strchr(name, '<');
    const char *lambda = arguments ? strstr(arguments, "::{lambda") : NULL;
    if (!lambda)
        return NULL;
    const char *end = lambda;
    if (end - name > (int)strlen(" const") && g_str_has_prefix(end - strlen(" const"), " const"))
        end -= strlen(" const");
    while (end > arguments + 1 && (end[-1] == ')' || end[-1] == '>'))
        end = opening_of(arguments, end - 1);
    const char *start = end;
    while (start > arguments && (g_ascii_isalnum(start[-1]) || start[-1] == '_'))
        start--;
    GString *label = g_string_append(g_string_new_len(start, end - start), "::lambda");
    const char *separator = "#";
    int depth = 0;
    for (const char *at = lambda; *at && depth >= 0 && (depth || *at != ','); at++) {
        depth += (strchr("<(", *at) != NULL) - (strchr(">)", *at) != NULL);
        if (*at == '#' && depth == 0) {
            g_string_append_printf(label, "%s%.*s", separator, (int)strspn(at + 1, "0123456789"),
                                   at + 1);
            separator = ".";
        }
    }
    return g_string_free(label, FALSE);
}

char *name_in_brief(const char *name)
{
    char *brief = g_strdup(name);
    for (int deepest = 2; deepest >= 0 && strlen(brief) > BRIEF_BYTES; deepest--) {
        g_free(brief);
        brief = down_to_depth(name, deepest, NULL);
    }
    /* A framework launches all loops through one template, and only the lambda tells them apart. */
    g_autofree char *lambda = strstr(brief, "{lambda") ? NULL : lambda_among_arguments(name);
    if (lambda) {
        g_free(brief);
        brief = down_to_depth(name, 0, lambda);
    }
    return brief;
}

char *name_in_short(const char *name)
{
    g_autofree char *bare = name_without_signature(name);
    return name_in_brief(bare);
}

const char *cuda_name_as_written(const char *name)
{
    g_autoptr(GRegex) suffix = g_regex_new("(_v[0-9]+|_ptsz|_ptds)+$", 0, 0, NULL);
    g_autofree char *plain = g_regex_replace_literal(suffix, name, -1, 0, "", 0, NULL);
    return intern(plain ? plain : name);
}
