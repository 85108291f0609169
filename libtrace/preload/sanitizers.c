#include "libtrace/preload/sanitizers.h"

#include <dlfcn.h>
#include <stddef.h>
#include <string.h>

#include "libtrace/core/base/install.h"
#include "libtrace/core/base/interpose.h"
#include "libtrace/core/base/objects.h"
#include "libtrace/preload/bindings.h"
#include "libtrace/preload/libunwind.h"

extern void __tsan_init(void) __attribute__((weak));
extern void __msan_init(void) __attribute__((weak));

/* These calls stay with the sanitizer. It owns the heap, and must know each thread that uses the
 * heap. */
static const char *const shared[] = {"malloc",
                                     "calloc",
                                     "realloc",
                                     "free",
                                     "posix_memalign",
                                     "aligned_alloc",
                                     "pthread_create",
                                     "pthread_join",
                                     "pthread_timedjoin_np",
                                     NULL};

static void *function_in(const char *soname, const char *name)
{
    void *library = dlopen(soname, RTLD_LAZY | RTLD_NOLOAD);
    return library ? interpose_dlsym()(library, name) : NULL;
}

static void *to_libc(const struct binding *binding)
{
    for (const char *const *name = shared; *name; name++)
        if (strcmp(*name, binding->name) == 0)
            return binding->target;
    void *function = binding->is_function ? function_in("libc.so.6", binding->name) : NULL;
    if (!function && binding->is_function)
        function = function_in("libpthread.so.0", binding->name); /* before glibc 2.34 */
    return function ? function : binding->target;
}

void sanitizers_bypass(const struct dl_phdr_info *object)
{
    if ((__tsan_init || __msan_init) &&
        (object_holds(object, shared) || install_holds(object->dlpi_name) ||
         libunwind_is(object))) {
        bindings_change(object, to_libc, true);
        dlerror(); /* the program must not find our errors */
    }
}
