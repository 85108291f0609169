/* Notices when a library is unloaded, since the next library may be loaded at the same
 * addresses. */
#include <dlfcn.h>
#include <errno.h>

#include "libtrace/core/base/forks.h"
#include "libtrace/core/recorder.h"
#include "libtrace/core/signals/sampler.h"
#include "libtrace/core/stacks/unloads.h"

EXPORTED int dlclose(void *handle)
{
    static __typeof__(dlclose) *_Atomic next;
    if (!next)
        next = (__typeof__(dlclose) *)dlsym(RTLD_NEXT, "dlclose");
    sampler_store(); /* before the addresses in the samples lose their meaning */
    int result = next(handle);
    int saved_errno = errno;
    forks_hold();
    unloads_note_close();
    forks_release();
    errno = saved_errno;
    return result;
}
