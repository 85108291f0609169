#include "libtrace/core/stacks/stacks.h"

#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <stdatomic.h>
#include <string.h>

#include "libtrace/core/base/forks.h"
#include "libtrace/core/base/other_tools.h"
#include "libtrace/core/recorder.h"
#include "libtrace/core/spool/key_cache.h"
#include "libtrace/core/stacks/modules.h"
#include "libtrace/core/stacks/python.h"
#include "libtrace/core/stacks/python_places.h"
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

static uint64_t key_of_addresses(void *const *addresses, int depth)
{
    _Static_assert(sizeof(void *) == sizeof(uint64_t), "addresses are stored as 64 bits");
    return key_of_bytes(addresses, (size_t)depth * sizeof *addresses,
                        RECORD_STACK + ((uint64_t)unloads_generation() << 32));
}

/* The cache knows only native stacks, since many lines of a script share each of them. */
static uint64_t joined_key(uint64_t native_key, uint64_t python_key)
{
    return python_key ? key_of_bytes(&python_key, sizeof python_key, native_key) : native_key;
}

/* Writes the stack to the spool. Returns false if the spool had the stack already. */
static bool define(uint64_t key, void *const *addresses, int depth)
{
    if (key_cache_has(key))
        return false;
    const size_t native = python_places_emit_for(addresses, (size_t)depth);
    const struct stack_record record = {key, modules_emit_for(addresses, native)};
    if (warptrace_emit(RECORD_STACK, &record, sizeof record, addresses,
                       (size_t)depth * sizeof *addresses))
        key_cache_add(key);
    return true;
}

uint64_t warptrace_stack(void)
{
    const void *frame = __builtin_frame_address(0);
    void *addresses[JOINED_MAX_DEPTH];
    void **places = addresses + STACK_MAX_DEPTH;
    const int count = python_stack(places);
    const uint64_t python_key = count ? key_of_bytes(places, (size_t)count * sizeof *places, 0) : 0;
    const uint64_t predicted = stack_cache_predict(frame, python_key);
    uint64_t key = predicted ? joined_key(predicted, python_key) : 0;
    if (key && key_cache_has(key))
        return key;
    int saved_errno = errno;
    forks_hold();
    /* libunwind caches the frame layout for each address, also after that code is unloaded. */
    int depth = (unloads_reused() ? backtrace : find_unwinder())(addresses, STACK_MAX_DEPTH);
    if (depth > 0) {
        const uint64_t native_key = key_of_addresses(addresses, depth);
        key = joined_key(native_key, python_key);
        memmove(addresses + depth, places, (size_t)count * sizeof *places);
        /* Most stacks occur only once, so a stack is cached when it occurs again. */
        if (!define(key, addresses, depth + count) && !other_tools_have_valgrind())
            stack_cache_learn(frame, python_key, native_key);
    }
    forks_release();
    errno = saved_errno;
    return key;
}

uint64_t warptrace_python_stack(void)
{
    void *places[PYTHON_MAX_DEPTH];
    const int count = python_stack(places);
    return count ? stacks_key(places, count) : 0;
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
    const uint64_t key = key_of_addresses(addresses, depth);
    if (key_cache_has(key))
        return key;
    int saved_errno = errno;
    forks_hold();
    define(key, addresses, depth);
    forks_release();
    errno = saved_errno;
    return key;
}

uint64_t warptrace_place(uint64_t address)
{
    return stacks_key(&(void *){(void *)(address + 1)}, 1); /* as if it were a return address */
}
