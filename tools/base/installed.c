#include "config.h"

#include "tools/base/installed.h"

#include "tools/base/texts.h"

char *installed_file(const char *name)
{
    g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *directory = g_path_get_dirname(self ? self : ".");
    g_autofree char *absolute = absolute_path(directory, NULL);
    return absolute_path(name, absolute);
}

char *installed_library(const char *name)
{
    char *library = installed_file(interned("%s/%s", BINDIR_TO_LIBDIR, name));
    if (g_file_test(library, G_FILE_TEST_EXISTS))
        return library;
    /* The build tree always has bin and lib side by side, whatever configure was told. */
    g_free(library);
    return installed_file(interned("../lib/%s", name));
}
