/* Writes the notes that every report on the trace shows. Probes use the functions in recorder.h. */
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "libtrace/core/base/warnings.h"
#include "libtrace/core/recorder.h"

static void note(bool warn, enum note_code code, const char *probe, const char *format,
                 va_list arguments)
{
    char text[MESSAGE_MAX];
    vsnprintf(text, sizeof text, format, arguments);
    if (warn)
        warnings_print("%s: %s", probe, text);
    struct note_record record = {.probe = warptrace_name(probe), .code = code};
    warptrace_emit(RECORD_NOTE, &record, sizeof record, text, strlen(text));
}

void warptrace_note(enum note_code code, const char *probe, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    note(false, code, probe, format, arguments);
    va_end(arguments);
}

void warptrace_warn(enum note_code code, const char *probe, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    note(true, code, probe, format, arguments);
    va_end(arguments);
}
