#include "libtrace/format/libraries.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "libtrace/format/settings.h"

static void *open_under(const char *root, const char *soname)
{
    static const char *const folders[] = {".", "lib64", "lib", "extras/CUPTI/lib64",
                                          "compute-sanitizer"};
    void *library = NULL;
    for (size_t i = 0; root && *root && !library && i < sizeof folders / sizeof *folders; i++) {
        char path[PATH_MAX];
        if (snprintf(path, sizeof path, "%s/%s/%s", root, folders[i], soname) < (int)sizeof path)
            library = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
    }
    return library;
}

void *toolkit_library_open(const char *soname, const char *built_with)
{
    void *library = dlopen(soname, RTLD_LAZY | RTLD_NOLOAD);
    if (!library)
        library = open_under(setting_text(SETTING_CUDA_HOME), soname);
    if (!library)
        library = dlopen(soname, RTLD_LAZY | RTLD_LOCAL);
    const char *roots[] = {built_with, getenv("CUDA_HOME"), getenv("CUDA_PATH"), "/usr/local/cuda"};
    for (size_t i = 0; !library && i < sizeof roots / sizeof *roots; i++)
        library = open_under(roots[i], soname);
    return library;
}

const char *symbols_load(void *library, const struct symbol *symbols, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        void *address = dlsym(library, symbols[i].name);
        if (!address)
            return symbols[i].name;
        memcpy(symbols[i].pointer, &address, sizeof address);
    }
    return NULL;
}
