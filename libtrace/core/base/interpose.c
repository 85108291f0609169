#include "libtrace/core/base/interpose.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdatomic.h>
#include <stddef.h>

#include "libtrace/core/base/objects.h"

/* The symbol version that dlsym has had on this processor since glibc first supported it. */
#ifdef __x86_64__
#define DLSYM_VERSION "GLIBC_2.2.5"
#else
#define DLSYM_VERSION "GLIBC_2.17"
#endif

static const char *_Atomic adopted;

symbol_lookup *interpose_dlsym(void)
{
    static symbol_lookup *_Atomic next;
    if (!next) {
        symbol_lookup *found = (symbol_lookup *)dlvsym(RTLD_NEXT, "dlsym", DLSYM_VERSION);
        next = found ? found : dlsym; /* on other processors the preload does not replace dlsym */
    }
    return next;
}

/* If the library has the function, it stays loaded, because the caller will keep the address. */
static any_function look_in(const char *loaded, const char *name)
{
    void *library = loaded && *loaded ? dlopen(loaded, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    any_function function = library ? (any_function)interpose_dlsym()(library, name) : NULL;
    if (library && !function)
        dlclose(library);
    return function;
}

static const char *name_at(const void *address)
{
    struct dl_phdr_info object;
    return object_at(address, &object) ? object.dlpi_name : NULL;
}

static any_function clear_errors(any_function function, int saved_errno)
{
    dlerror();
    errno = saved_errno;
    return function;
}

any_function interpose_own(const char *name)
{
    int saved_errno = errno;
    return clear_errors(look_in(name_at(&adopted), name), saved_errno);
}

/* Python loads libraries with RTLD_LOCAL. Such a library can be found only through the object that
 * uses it. */
any_function interpose_visible(const char *name, const void *caller)
{
    int saved_errno = errno;
    any_function function = (any_function)interpose_dlsym()(RTLD_NEXT, name);
    if (!function && (function = look_in(name_at(caller), name)) == interpose_own(name))
        function = NULL; /* the caller is linked with the preload */
    return clear_errors(function, saved_errno);
}

any_function interpose_next(const char *name, const void *caller, const char *const *sonames)
{
    int saved_errno = errno;
    any_function function = interpose_visible(name, caller);
    if (!function)
        function = look_in(adopted, name);
    for (; !function && *sonames; sonames++)
        function = look_in(*sonames, name);
    return clear_errors(function, saved_errno);
}

void interpose_adopt(any_function function)
{
    int saved_errno = errno;
    const char *name = name_at((const void *)function);
    if (!adopted && name && *name && dlopen(name, RTLD_LAZY | RTLD_NOLOAD))
        atomic_compare_exchange_strong(&adopted, &(const char *){NULL}, name);
    clear_errors(NULL, saved_errno);
}
