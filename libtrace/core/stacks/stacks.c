#include "libtrace/core/stacks/stacks.h"

#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <stdatomic.h>

#include "libtrace/core/base/forks.h"
#include "libtrace/core/base/other_tools.h"
#include "libtrace/core/recorder.h"
#include "libtrace/core/spool/key_cache.h"
#include "libtrace/core/stacks/modules.h"
#include "libtrace/core/stacks/stack_cache.h"
#include "libtrace/core/stacks/unloads.h"
#include "libtrace/format/libraries.h"

typedef int unwinder(void **addresses, int size);

void *stacks_libunwind(void)
{
    return other_tools_have_valgrind() ? NULL : libunwind_open();
}

/* libunwind exports _Unwind_*, which would shadow libgcc's and break C++ exceptions if it were
 * linked or in the global scope. Where it is missing, libc's slower unwinder gives the same
 * stacks. It also serves under valgrind, which reports how libunwind and the routes probe the
 * stack. Threads may race here: a lock could deadlock against the dynamic loader's. */
static unwinder *find_unwinder(void)
{
    static unwinder *_Atomic chosen;
    unwinder *unwind = chosen;
    if (!unwind) {
        void *library = stacks_libunwind();
        if (!library || symbols_load(library, &(struct symbol){"unw_backtrace", &unwind}, 1)) {
            dlerror(); /* the program must not find our error */
            unwind = backtrace;
        }
        chosen = unwind;
    }
    return unwind;
}

/* False if the spool had it already. */
static bool define(struct stack_record *record, void *const *addresses, size_t depth)
{
    _Static_assert(sizeof(void *) == sizeof(uint64_t), "addresses are stored as 64 bits");
    size_t size = depth * sizeof *addresses;
    record->key = names_key(addresses, size, RECORD_STACK + ((uint64_t)unloads_generation() << 32));
    if (names_known(record->key))
        return false;
    record->modules_known = modules_emit_for(addresses, depth);
    if (warptrace_emit(RECORD_STACK, record, sizeof *record, addresses, size))
        names_remember(record->key);
    return true;
}

uint64_t warptrace_stack(void)
{
    const void *frame = __builtin_frame_address(0);
    struct stack_record record = {.key = routes_predict(frame)};
    if (record.key && names_known(record.key))
        return record.key;
    int saved_errno = errno;
    void *addresses[STACK_MAX_DEPTH];
    forks_hold();
    /* libunwind remembers the layout of the frame at each address, also after its code has gone. */
    int depth = (unloads_reused() ? backtrace : find_unwinder())(addresses, STACK_MAX_DEPTH);
    /* Most stacks occur once, and are not worth a route. */
    if (depth > 0 && !define(&record, addresses, (size_t)depth) && !other_tools_have_valgrind())
        routes_learn(frame, record.key);
    forks_release();
    errno = saved_errno;
    return record.key;
}

int stacks_unwind(void *addresses[STACK_MAX_DEPTH])
{
    return find_unwinder()(addresses, STACK_MAX_DEPTH);
}

void stacks_prepare(void)
{
    forks_hold();
    stacks_unwind((void *[STACK_MAX_DEPTH]){0});
    forks_release();
}

uint64_t stacks_key(void *const *addresses, int depth)
{
    int saved_errno = errno;
    struct stack_record record;
    forks_hold();
    define(&record, addresses, (size_t)depth);
    forks_release();
    errno = saved_errno;
    return record.key;
}

uint64_t warptrace_place(uint64_t address)
{
    return stacks_key(&(void *){(void *)(address + 1)}, 1); /* as if it were a return address */
}
