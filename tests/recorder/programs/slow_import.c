/* Preloaded into a command, it lets a minute pass on the wall clock for each database that the
 * command finishes, as for a large trace. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

static _Atomic int minutes;

int rename(const char *from, const char *to)
{
    minutes++;
    return renameat(AT_FDCWD, from, AT_FDCWD, to);
}

int clock_gettime(clockid_t clock, struct timespec *time)
{
    const long result = syscall(SYS_clock_gettime, clock, time);
    time->tv_sec += clock == CLOCK_REALTIME ? 60L * minutes : 0;
    return (int)result;
}

int gettimeofday(struct timeval *restrict time, void *restrict zone)
{
    const long result = syscall(SYS_gettimeofday, time, zone);
    time->tv_sec += 60L * minutes;
    return (int)result;
}
