#include "tools/base/errors.h"

bool fail(GError **error, const char *format, ...)
{
    if (error && !*error) {
        va_list arguments;
        va_start(arguments, format);
        *error = g_error_new_valist(g_quark_from_static_string("warptrace"), 0, format, arguments);
        va_end(arguments);
    }
    return false;
}
