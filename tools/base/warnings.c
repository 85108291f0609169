#include "tools/base/warnings.h"

#include "tools/base/arrays.h"

static void clear_warning(gpointer warning)
{
    g_free(((struct warning *)warning)->text);
}

GArray *warnings_new(void)
{
    GArray *warnings = ARRAY_OF(struct warning);
    g_array_set_clear_func(warnings, clear_warning);
    return warnings;
}

void warnings_remove(GArray *warnings, enum warning_code code)
{
    for (guint i = warnings->len; i-- > 0;)
        if (g_array_index(warnings, struct warning, i).code == code)
            g_array_remove_index(warnings, i);
}

const char *warning_id(enum warning_code code)
{
    static const char *const ids[] = {
#define WARNING(enumerator, id) id,
        NOTE_CODES(WARNING)
#include "tools/base/warnings.def"
#undef WARNING
    };
    return ids[code];
}
