#include "libtrace/core/signals/signal_stack.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "libtrace/core/recorder.h"
#include "libtrace/core/signals/fatal.h"

#define GUARD_BYTES (64 << 10)
#define SPARE_BYTES (256 << 10)     /* the program's handlers may run on it too */
#define SHARED_BYTES_MIN (16 << 10) /* room for a handler of the program's, with ours on top */

static _Thread_local struct {
    char *spare;
    void (*on_change)(void);
    bool is_too_small;
} thread __attribute__((tls_model("initial-exec")));

static bool is_too_small(const stack_t *stack)
{
    return !(stack->ss_flags & SS_DISABLE) && stack->ss_size < SHARED_BYTES_MIN;
}

EXPORTED int sigaltstack(const stack_t *wanted, stack_t *before)
{
    const stack_t spare = {.ss_sp = thread.spare, .ss_size = SPARE_BYTES};
    if (wanted && is_too_small(wanted))
        fatal_note_small_stack();
    if (thread.spare && wanted && (thread.is_too_small || is_too_small(wanted)))
        thread.on_change();
    if (thread.spare && wanted && wanted->ss_flags == SS_DISABLE)
        wanted = &spare;
    int result = (int)syscall(SYS_sigaltstack, wanted, before);
    if (thread.spare && result == 0 && before && before->ss_sp == thread.spare)
        *before = (stack_t){.ss_flags = SS_DISABLE};
    return result;
}

static char *new_spare(void)
{
    char *room = mmap(NULL, GUARD_BYTES + SPARE_BYTES, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (room == MAP_FAILED)
        return NULL;
    mprotect(room, GUARD_BYTES, PROT_NONE);
    return room + GUARD_BYTES;
}

bool signal_stack_provide(void (*on_change)(void))
{
    stack_t now;
    thread.on_change = on_change;
    thread.spare = thread.spare ? thread.spare : new_spare();
    if (!thread.spare || syscall(SYS_sigaltstack, NULL, &now) != 0)
        return false;
    thread.is_too_small = is_too_small(&now);
    if (!(now.ss_flags & SS_DISABLE))
        return !thread.is_too_small;
    now = (stack_t){.ss_sp = thread.spare, .ss_size = SPARE_BYTES};
    return syscall(SYS_sigaltstack, &now, NULL) == 0;
}

void signal_stack_release(void)
{
    stack_t now;
    char *spare = thread.spare;
    if (!spare || syscall(SYS_sigaltstack, NULL, &now) != 0 ||
        (now.ss_sp == spare &&
         syscall(SYS_sigaltstack, &(stack_t){.ss_flags = SS_DISABLE}, NULL) != 0))
        return;
    thread.spare = NULL;
    munmap(spare - GUARD_BYTES, GUARD_BYTES + SPARE_BYTES);
}
