#include "tools/base/texts.h"

#include <limits.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define TEXT_BLOCK_BYTES (64 << 10)

G_LOCK_DEFINE_STATIC(texts);

const char *intern(const char *text)
{
    static GStringChunk *texts;
    if (!text)
        return NULL;
    G_LOCK(texts);
    if (!texts)
        texts = g_string_chunk_new(TEXT_BLOCK_BYTES);
    const char *copy = g_string_chunk_insert_const(texts, text);
    G_UNLOCK(texts);
    return copy;
}

const char *interned(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return intern(text);
}

int variable_number(const char *name, int least, int otherwise)
{
    const char *text = g_getenv(name);
    guint64 number;
    return text && g_ascii_string_to_unsigned(text, 10, least, G_MAXINT, &number, NULL)
               ? (int)number
               : otherwise;
}

static void go_up(GString *path, bool follows_links)
{
    char real[PATH_MAX];
    if (follows_links && realpath(path->str, real))
        g_string_assign(path, real);
    g_string_truncate(path, path->len ? strrchr(path->str, '/') - path->str : 0);
}

char *absolute_path(const char *path, const char *base)
{
    g_autofree char *here = *path == '/' || (base && *base == '/') ? NULL : g_get_current_dir();
    g_autofree char *start = g_strconcat(here ? here : "", "/", base, NULL);
    g_autofree char *whole = g_strconcat(*path == '/' ? "" : start, "/", path, NULL);
    g_auto(GStrv) parts = g_strsplit(whole, "/", -1);
    GString *plain = g_string_new(NULL);
    for (char **part = parts; *part; part++) {
        if (strcmp(*part, "..") == 0)
            go_up(plain, !base);
        else if (**part && strcmp(*part, ".") != 0)
            g_string_append_printf(plain, "/%s", *part);
    }
    return g_string_free(plain->len ? plain : g_string_append_c(plain, '/'), FALSE);
}
