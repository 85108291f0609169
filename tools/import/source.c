#include "tools/import/source.h"

#include <glib.h>
#include <sys/stat.h>

#include "tools/texts.h"

#define FILE_MAX_BYTES (64 << 20)
#define LINE_MAX_BYTES 400
#define CLOCK_SLACK_S 2 /* between a file server and the recording host */

/* Lines are asked for in bunches, so the last file is kept. */
static char **lines_of(const char *file, guint *count)
{
    static char *last_file;
    static char **last_lines;
    static guint last_count;
    if (g_strcmp0(file, last_file) != 0) {
        char *text = NULL;
        g_free(last_file);
        g_strfreev(last_lines);
        last_file = g_strdup(file);
        last_lines = g_strsplit(g_file_get_contents(file, &text, NULL, NULL) ? text : "", "\n", -1);
        last_count = g_strv_length(last_lines);
        g_free(text);
    }
    *count = last_count;
    return last_lines;
}

const char *source_line(const char *file, int line, int64_t recorded)
{
    struct stat info;
    if (!file || line <= 0 || stat(file, &info) != 0 || !S_ISREG(info.st_mode) ||
        info.st_size > FILE_MAX_BYTES || info.st_mtime > recorded / 1000000000 + CLOCK_SLACK_S)
        return NULL;
    guint count;
    char **lines = lines_of(file, &count);
    if ((guint)line > count)
        return NULL;
    g_autofree char *cut = g_strndup(g_strstrip(lines[line - 1]), LINE_MAX_BYTES);
    g_autofree char *valid = g_utf8_make_valid(g_strdelimit(cut, "\t", ' '), -1);
    return intern(valid);
}
