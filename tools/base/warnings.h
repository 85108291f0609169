/* A warning has a code for programs and a text for people. No code may look into the text. A list
 * of warnings is a GArray of struct warning, which owns the texts. */
#ifndef WARPTRACE_BASE_WARNINGS_H
#define WARPTRACE_BASE_WARNINGS_H

#include <glib.h>

#include "libtrace/format/notes.h"

/* The first codes have the numbers of enum note_code, so a note's code can be cast to this. */
enum warning_code {
#define WARNING(enumerator, id) WARNING_NOTE_##enumerator,
    NOTE_CODES(WARNING)
#undef WARNING
#define WARNING(enumerator, id) WARNING_##enumerator,
#include "tools/base/warnings.def"
#undef WARNING
};

struct warning {
    enum warning_code code;
    char *text;
};

GArray *warnings_new(void);
#define warnings_add(warnings, code, ...) \
    g_array_append_val(warnings, ((struct warning){code, g_strdup_printf(__VA_ARGS__)}))
void warnings_remove(GArray *warnings, enum warning_code code);

/* The name of a code in JSON, such as "records-lost". */
const char *warning_id(enum warning_code code);

#endif
