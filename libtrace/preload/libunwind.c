#include "libtrace/preload/libunwind.h"

#include <errno.h>
#include <limits.h>
#include <string.h>

#include "libtrace/core/base/signal_masks.h"
#include "libtrace/format/libraries.h"
#include "libtrace/preload/bindings.h"

#define FAKE_FD INT_MAX /* the kernel never gives out this number */

static int fake_pipe(int ends[2], int flags)
{
    (void)flags;
    ends[0] = ends[1] = FAKE_FD;
    return 0;
}

static ssize_t fake_read(int fd, void *buffer, size_t size)
{
    if (fd != FAKE_FD)
        return syscall(SYS_read, fd, buffer, size);
    errno = EAGAIN;
    return -1;
}

static ssize_t fake_write(int fd, const void *buffer, size_t size)
{
    if (fd != FAKE_FD)
        return syscall(SYS_write, fd, buffer, size);
    return signals_can_read(buffer) ? (ssize_t)size : -1;
}

static long fake_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    return number == SYS_write ? fake_write((int)a, (const void *)b, (size_t)c)
                               : syscall(number, a, b, c, d, e, f);
}

static void *to_fake(const struct binding *binding)
{
    static const struct {
        const char *name;
        void *function;
    } fakes[] = {{"pipe2", (void *)fake_pipe},
                 {"read", (void *)fake_read},
                 {"write", (void *)fake_write},
                 {"syscall", (void *)fake_syscall}};
    for (size_t i = 0; i < sizeof fakes / sizeof *fakes; i++)
        if (strcmp(binding->name, fakes[i].name) == 0)
            return fakes[i].function;
    return binding->target;
}

bool libunwind_is(const struct dl_phdr_info *object)
{
    return strstr(object->dlpi_name, "/" LIBUNWIND_SONAME);
}

void libunwind_replace_pipe(const struct dl_phdr_info *object)
{
    bindings_change(object, to_fake, true);
}
