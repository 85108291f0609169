#include "libtrace/core/interpose.h"

#include <dlfcn.h>
#include <errno.h>

#include "libtrace/format/libraries.h"

static void look_in(const char *loaded, const struct symbol *symbol)
{
    void *library = *loaded ? dlopen(loaded, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    if (library)
        symbols_load(library, symbol, 1);
}

/* A library that was loaded with RTLD_LOCAL, as Python does, is found only through its user. */
any_function interpose_next(const char *name, void *caller, const char *const *sonames)
{
    int saved_errno = errno;
    any_function function = NULL;
    struct symbol symbol = {name, &function};
    Dl_info user;
    if (symbols_load(RTLD_NEXT, &symbol, 1) && dladdr(caller, &user))
        look_in(user.dli_fname, &symbol);
    for (; !function && *sonames; sonames++)
        look_in(*sonames, &symbol);
    dlerror();
    errno = saved_errno;
    return function;
}
