#include <glib.h>
#include <stdbool.h>
#include <string.h>

#include "tools/import/format1/format1.h"

enum note_code format1_note_code(const char *probe, const char *text)
{
    static const struct {
        const char *probe;
        enum note_code code;
    } codes[] = {
        {"cuda", NOTE_EVENTS_MISSING},
        {"memory", NOTE_EVENTS_MISSING},
        {"mpi", NOTE_EVENTS_MISSING},
        {"nvtx", NOTE_RANGES_MISSING},
        {"sampler", NOTE_SAMPLES_MISSING},
        {"signals", NOTE_CRASH_PLACE_MISSING},
        {"sandbox", NOTE_ENDED_EARLY},
        {"settings", NOTE_SETTING_IGNORED},
        {"spool", NOTE_SPOOL},
        {"import", NOTE_IMPORT},
        {"nsys", NOTE_FOREIGN},
    };
    enum note_code code = NOTE_UNKNOWN;
    for (size_t i = 0; i < G_N_ELEMENTS(codes); i++)
        if (g_strcmp0(probe, codes[i].probe) == 0)
            code = codes[i].code;
    bool is_of_migrations = code == NOTE_EVENTS_MISSING && text && strstr(text, "managed memory");
    return is_of_migrations ? NOTE_MIGRATIONS_MISSING : code;
}
