#include "libtrace/core/base/interpose.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdatomic.h>
#include <stddef.h>

#include "libtrace/core/base/objects.h"

/* The version that glibc has had on this processor from the start. */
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
        next = found ? found : dlsym; /* on a processor where the preload exports none */
    }
    return next;
}

/* A library that has the function stays loaded, since the caller will keep the address. */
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

static any_function without_a_trace(any_function function, int saved_errno)
{
    dlerror();
    errno = saved_errno;
    return function;
}

any_function interpose_own(const char *name)
{
    int saved_errno = errno;
    return without_a_trace(look_in(name_at(&adopted), name), saved_errno);
}

/* A library that was loaded with RTLD_LOCAL, as Python does, is found only through its user. */
any_function interpose_visible(const char *name, const void *caller)
{
    int saved_errno = errno;
    any_function function = (any_function)interpose_dlsym()(RTLD_NEXT, name);
    if (!function && (function = look_in(name_at(caller), name)) == interpose_own(name))
        function = NULL; /* the caller is linked with the preload */
    return without_a_trace(function, saved_errno);
}

any_function interpose_next(const char *name, const void *caller, const char *const *sonames)
{
    int saved_errno = errno;
    any_function function = interpose_visible(name, caller);
    if (!function)
        function = look_in(adopted, name);
    for (; !function && *sonames; sonames++)
        function = look_in(*sonames, name);
    return without_a_trace(function, saved_errno);
}

void interpose_adopt(any_function function)
{
    int saved_errno = errno;
    const char *name = name_at((const void *)function);
    if (!adopted && name && *name && dlopen(name, RTLD_LAZY | RTLD_NOLOAD))
        atomic_compare_exchange_strong(&adopted, &(const char *){NULL}, name);
    without_a_trace(NULL, saved_errno);
}
