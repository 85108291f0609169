#include "tools/import/symbols/demangle.h"

#include <glib.h>
#include <stdlib.h>
#include <string.h>

#include "tools/base/texts.h"

#define BRIEF_BYTES 60
#define KEPT_BRACKET_BYTES 28
#define KEPT_TYPES 2
#define MAIN_MODULE_MARK "__main__::"
#define LAMBDA_MARK "::{lambda"
#define ANONYMOUS_MARK "(anonymous namespace)::"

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
    /* Numba's names begin with the module, and end with long tags that encode its options. */
    if (g_str_has_prefix(start, MAIN_MODULE_MARK) && start + strlen(MAIN_MODULE_MARK) < end)
        start += strlen(MAIN_MODULE_MARK);
    const char *tags = g_strstr_len(start, end - start, "[abi:");
    if (tags && end[-1] == ']' && !memchr(start, '<', (size_t)(tags - start)))
        end = tags;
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

static bool is_in_identifier(char c)
{
    return g_ascii_isalnum(c) || c == '_';
}

/* Returns the end of the brackets that open at `open`, or that of the text if they never close. */
static const char *end_of_brackets(const char *open)
{
    const char *at = open;
    for (int depth = 0; *at && (depth || at == open); at++)
        depth += (strchr("<(", *at) != NULL) - (strchr(">)", *at) != NULL);
    return at;
}

/* Appends the brackets that open at `open`, unless they are long. */
static void append_if_short(GString *label, const char *open)
{
    const gssize length = end_of_brackets(open) - open;
    if (length <= KEPT_BRACKET_BYTES)
        g_string_append_len(label, open, length);
}

/* The first lambda among the template arguments, or NULL. */
static const char *first_lambda(const char *name)
{
    const char *arguments = strchr(name, '<');
    return arguments ? strstr(arguments, LAMBDA_MARK) : NULL;
}

/* Finds the bare name of the function around that lambda, and sets `*end` to its end. */
static const char *owner_of_lambda(const char *name, const char **end)
{
    const char *arguments = strchr(name, '<');
    const char *at = first_lambda(name);
    if (at - name > (int)strlen(" const") && g_str_has_prefix(at - strlen(" const"), " const"))
        at -= strlen(" const");
    while (at > arguments + 1 && (at[-1] == ')' || at[-1] == '>'))
        at = opening_of(arguments, at - 1);
    *end = at;
    while (at > arguments && is_in_identifier(at[-1]))
        at--;
    return at;
}

char *function_around_lambda(const char *name)
{
    const char *end;
    const char *start = first_lambda(name) ? owner_of_lambda(name, &end) : NULL;
    return start ? g_strndup(start, (gsize)(end - start)) : NULL;
}

/* Names the first lambda among the template arguments, as in "step<float>::lambda#2". A lambda
 * inside that one adds its number, as in "main::lambda#2.1". Compilers count the lambdas of each
 * list of parameters apart, so a list of several is kept, as in "main::lambda(int, int)#1". */
static char *lambda_among_arguments(const char *name)
{
    const char *lambda = first_lambda(name);
    const char *end;
    const char *start = owner_of_lambda(name, &end);
    GString *label = g_string_new_len(start, end - start);
    if (*end == '<')
        append_if_short(label, end);
    g_string_append(label, "::lambda");
    const char *parameters = lambda + strlen(LAMBDA_MARK);
    if (*parameters == '(' && memchr(parameters, ',', end_of_brackets(parameters) - parameters))
        append_if_short(label, parameters);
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

bool name_is_in_framework(const char *name)
{
    static const char *const namespaces[] = {
        "Kokkos::", "RAJA::", "camp::", "desul::", "thrust::", "cub::", "cuda::std::"};
    for (size_t i = 0; name && i < G_N_ELEMENTS(namespaces); i++)
        if (g_str_has_prefix(name, namespaces[i]))
            return true;
    return false;
}

static bool is_type_of_user(const char *type)
{
    static const char *const built_in[] = {"bool",  "char",   "short",    "int",    "long",
                                           "float", "double", "unsigned", "signed", "void",
                                           "const", "true",   "false",    NULL};
    return g_ascii_isalpha(*type) && !g_strv_contains(built_in, type) &&
           !name_is_in_framework(type) && !g_str_has_prefix(type, "std::") &&
           !g_str_has_prefix(type, "cuda::");
}

/* Names the user's first types among the arguments of a framework's template, without their
 * namespaces. Those are a functor and its tag, as in "Force<double>, Half". Returns NULL if there
 * are none. */
static char *types_among_arguments(const char *name)
{
    g_autoptr(GPtrArray) types = g_ptr_array_new_with_free_func(g_free);
    for (const char *at = strchr(name, '<'); at && *at && types->len < KEPT_TYPES;) {
        const size_t length = strspn(at, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_:");
        g_autofree char *type = g_strndup(at, length);
        const bool is_user_s = is_type_of_user(type);
        at += g_str_has_prefix(at, ANONYMOUS_MARK) ? strlen(ANONYMOUS_MARK) : MAX(length, 1);
        if (!is_user_s)
            continue;
        const char *colon = strrchr(type, ':');
        g_autoptr(GString) label = g_string_new(colon ? colon + 1 : type);
        if (*at == '<') {
            append_if_short(label, at);
            at = end_of_brackets(at);
        }
        if (!g_ptr_array_find_with_equal_func(types, label->str, g_str_equal, NULL))
            g_ptr_array_add(types, g_strdup(label->str));
    }
    g_ptr_array_add(types, NULL);
    return types->len > 1 ? g_strjoinv(", ", (char **)types->pdata) : NULL;
}

char *name_in_brief(const char *name)
{
    char *brief = g_strdup(name);
    for (int deepest = 2; deepest >= 0 && strlen(brief) > BRIEF_BYTES; deepest--) {
        g_free(brief);
        brief = down_to_depth(name, deepest, NULL);
    }
    if (strcmp(brief, name) == 0 || strstr(brief, "{lambda"))
        return brief;
    /* A framework launches all loops through one template. Only the user's lambda or functor tells
     * them apart. */
    g_autofree char *kept = first_lambda(name)           ? lambda_among_arguments(name)
                            : name_is_in_framework(name) ? types_among_arguments(name)
                                                         : NULL;
    if (kept) {
        g_free(brief);
        brief = down_to_depth(name, 0, kept);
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
