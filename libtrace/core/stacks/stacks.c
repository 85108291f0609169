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

/* libunwind exports _Unwind_*. If it were linked or in the global scope, those would hide libgcc's
 * functions and break C++ exceptions. If libunwind is missing, libc's slower unwinder gives the
 * same stacks. libc's is also used under valgrind, which would report how libunwind and the stack
 * cache read the stack.
 *
 * Threads may race here, and all store the same value. A lock could deadlock with the loader's
 * lock. */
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

/* Sets the record's key, and writes the stack to the spool. Returns false if the spool had the
 * stack already. */
static bool define(struct stack_record *record, void *const *addresses, size_t depth)
{
    _Static_assert(sizeof(void *) == sizeof(uint64_t), "addresses are stored as 64 bits");
    size_t size = depth * sizeof *addresses;
    record->key =
        key_of_bytes(addresses, size, RECORD_STACK + ((uint64_t)unloads_generation() << 32));
    if (key_cache_has(record->key))
        return false;
    record->modules_known = modules_emit_for(addresses, depth);
    if (warptrace_emit(RECORD_STACK, record, sizeof *record, addresses, size))
        key_cache_add(record->key);
    return true;
}

uint64_t warptrace_stack(void)
{
    const void *frame = __builtin_frame_address(0);
    struct stack_record record = {.key = stack_cache_predict(frame)};
    if (record.key && key_cache_has(record.key))
        return record.key;
    int saved_errno = errno;
    void *addresses[STACK_MAX_DEPTH];
    forks_hold();
    /* libunwind caches the frame layout for each address, also after that code is unloaded. */
    int depth = (unloads_reused() ? backtrace : find_unwinder())(addresses, STACK_MAX_DEPTH);
    /* Most stacks occur only once, so a stack is cached when it occurs again. */
    if (depth > 0 && !define(&record, addresses, (size_t)depth) && !other_tools_have_valgrind())
        stack_cache_learn(frame, record.key);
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
