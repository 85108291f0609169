#include "tools/import/symbols/fortran.h"

#include <string.h>

#define LINES_SEARCHED 40
#define CONTINUATIONS_MAX 20

/* "wait" for the binding ompi_wait_f, pmpi_wait__ or mpi_wait_f08_, else NULL. The caller frees it.
 */
static char *bound_call(const char *function)
{
    static GRegex *binding;
    g_autoptr(GMatchInfo) match = NULL;
    if (!binding)
        binding = g_regex_new("^[op]?mpir?_([a-z_]+?)(_f|_f08|_f08ts)?_*$", 0, 0, NULL);
    return g_regex_match(binding, function, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
}

static bool calls(const char *source, const char *call)
{
    g_autofree char *code = g_ascii_strdown(source, (gssize)strcspn(source, "!"));
    g_autofree char *name = g_strconcat("mpi_", call, NULL);
    const char *found = strstr(code, name);
    return found && !g_ascii_isalnum(found[strlen(name)]) && found[strlen(name)] != '_';
}

/* A statement that is continued has the number of its last line. In fixed form the continuation
 * mark may be any character, so an unmatched closing parenthesis is taken as the sign. */
static bool statement_calls(const struct frame *frame, const char *call, int64_t recorded)
{
    int unopened = 0;
    for (int line = frame->line; line > frame->line - CONTINUATIONS_MAX; line--) {
        const char *source = source_line(frame->file, line, recorded);
        if (!source || calls(source, call))
            return true;
        for (const char *at = source; *at && *at != '!'; at++)
            unopened += (*at == ')') - (*at == '(');
        if (unopened <= 0)
            break;
    }
    return false;
}

void fortran_correct_lines(GArray *frames, int64_t recorded)
{
    for (guint i = 1; i < frames->len; i++) {
        struct frame *frame = &g_array_index(frames, struct frame, i);
        const char *suffix = frame->line_before && frame[-1].function && !frame[-1].file
                                 ? strrchr(frame->file, '.')
                                 : NULL;
        g_autofree char *call =
            suffix && g_ascii_tolower(suffix[1]) == 'f' ? bound_call(frame[-1].function) : NULL;
        if (!call || statement_calls(frame, call, recorded))
            continue;
        for (int line = frame->line_before + 1; line <= frame->line_before + LINES_SEARCHED;
             line++) {
            const char *source = source_line(frame->file, line, recorded);
            if (source && calls(source, call)) {
                frame->line = line;
                break;
            }
        }
    }
}
