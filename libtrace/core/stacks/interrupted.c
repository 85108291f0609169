/* libunwind takes the loader's lock and a lock of its own. So a signal handler must not unwind if
 * the interrupted code is taking or holding one of them, or while a library is half loaded. */
#include "libtrace/core/stacks/interrupted.h"

#include <dlfcn.h>
#include <link.h>
#include <signal.h>
#include <string.h>
#include <sys/auxv.h>
#include <ucontext.h>
#include <unistd.h>

#include "libtrace/core/base/forks.h"
#include "libtrace/core/base/signal_masks.h"
#include "libtrace/core/stacks/modules.h"
#include "libtrace/core/stacks/stacks.h"
#include "libtrace/core/stacks/unloads.h"
#include "libtrace/format/libraries.h"

#if defined __x86_64__
#define PC(machine) ((machine)->gregs[REG_RIP])
#define SP(machine) ((machine)->gregs[REG_RSP])
#define LINK(machine) 0
#elif defined __aarch64__
#define PC(machine) ((machine)->pc)
#define SP(machine) ((machine)->sp)
#define LINK(machine) ((machine)->regs[30])
#elif defined __powerpc64__
#define PC(machine) ((machine)->gp_regs[32])
#define SP(machine) ((machine)->gp_regs[1])
#define LINK(machine) ((machine)->gp_regs[36])
#else
#define UNKNOWN_PROCESSOR
#define PC(machine) 0
#define SP(machine) 0
#define LINK(machine) 0
#endif

#define ITERATOR_BYTES 1024 /* more than the size of dl_iterate_phdr */
#define LOCKING_WORDS 24    /* stack words between a lock's innermost function and its caller */
#define UNWINDING_BYTES (64 << 10) /* more stack than libunwind needs */

enum {
    LOADER,
    ITERATOR,
    LIBUNWIND,
    LIBGCC,
    LOCKING_CODE_COUNT
};

static struct extent locking_code[LOCKING_CODE_COUNT], libc, locks;
static const struct r_debug *loader_state;

static void *symbol_in(void *handle, const char *name)
{
    void *symbol = handle ? dlsym(handle, name) : NULL;
    dlerror(); /* the program must not find our error */
    return symbol;
}

static void *symbol_of(const char *library, const char *name)
{
    return symbol_in(dlopen(library, RTLD_NOW | RTLD_LOCAL), name);
}

bool interrupted_prepare(void)
{
    uintptr_t iterator = (uintptr_t)symbol_of("libc.so.6", "dl_iterate_phdr");
    locking_code[LOADER] = modules_code_at(getauxval(AT_BASE));
    locking_code[ITERATOR] = (struct extent){iterator, iterator + ITERATOR_BYTES};
    locking_code[LIBUNWIND] =
        modules_code_at((uintptr_t)symbol_in(stacks_libunwind(), "unw_backtrace"));
    locking_code[LIBGCC] =
        modules_code_at((uintptr_t)symbol_of(LIBGCC_SONAME, "_Unwind_Backtrace"));
    libc = modules_code_at(iterator);
    locks = modules_code_at((uintptr_t)symbol_of("libpthread.so.0", "pthread_mutex_lock"));
    loader_state = symbol_of(NULL, "_r_debug");
#ifdef UNKNOWN_PROCESSOR
    return false;
#else
    return loader_state != NULL;
#endif
}

static bool holds(struct extent extent, uintptr_t address)
{
    return address >= extent.start && address < extent.end;
}

static bool is_locking_code(uintptr_t address)
{
    bool found = false;
    for (int i = 0; i < LOCKING_CODE_COUNT; i++)
        found |= holds(locking_code[i], address);
    return found;
}

/* The signal stack may be the program's own, and too small. If the interrupted code has blocked
 * even SIGURG, it has blocked all signals, as libunwind does while it holds a lock. */
static bool handler_may_unwind(const ucontext_t *context)
{
    uintptr_t room = (uintptr_t)__builtin_frame_address(0) - (uintptr_t)context->uc_stack.ss_sp;
    return room >= UNWINDING_BYTES && room < context->uc_stack.ss_size &&
           !sigismember(&context->uc_sigmask, SIGURG);
}

/* Inside libc, the interrupted code may be taking a lock for the loader or the unwinder. The top of
 * its stack then has a return address into their code. Without libunwind nothing is unwound,
 * because libc's unwinder is not safe in a signal handler. */
static bool may_unwind(const mcontext_t *machine)
{
    uintptr_t pc = (uintptr_t)PC(machine);
    bool is_safe = locking_code[LIBUNWIND].end && !unloads_vacated(pc) &&
                   loader_state->r_state == RT_CONSISTENT && !is_locking_code(pc);
    if (!is_safe || !(holds(libc, pc) || holds(locks, pc)))
        return is_safe;
    const uintptr_t *words = (const uintptr_t *)SP(machine);
    if ((uintptr_t)words % PAGE_BYTES_MIN + LOCKING_WORDS * sizeof pc > PAGE_BYTES_MIN &&
        !signals_can_read(&words[LOCKING_WORDS - 1]))
        return false; /* the stack ends there */
    for (int i = 0; i < LOCKING_WORDS; i++)
        is_safe &= !is_locking_code(words[i]);
    return is_safe && !is_locking_code(LINK(machine));
}

void *interrupted_place(const void *context)
{
    return (void *)((uintptr_t)PC(&((const ucontext_t *)context)->uc_mcontext) + 1);
}

static int stack_from(const void *context, bool unwinds, void *addresses[STACK_MAX_DEPTH])
{
    void *place = interrupted_place(context);
    int depth = unwinds ? stacks_unwind(addresses) : 0;
    int ours = 0;
    while (ours < depth && (uintptr_t)addresses[ours] + 1 != (uintptr_t)place)
        ours++;
    memmove(addresses, addresses + ours, (size_t)(depth - ours) * sizeof *addresses);
    addresses[0] = place;
    return ours < depth ? depth - ours : 1;
}

int interrupted_stack(const void *context, void *addresses[STACK_MAX_DEPTH])
{
    const mcontext_t *machine = &((const ucontext_t *)context)->uc_mcontext;
    bool unwinds = handler_may_unwind(context) && may_unwind(machine) && forks_try_hold();
    int depth = stack_from(context, unwinds, addresses);
    if (unwinds)
        forks_release();
    return depth;
}

int interrupted_stack_anyway(const void *context, void *addresses[STACK_MAX_DEPTH])
{
    return stack_from(context, true, addresses);
}
