/* Preloaded, it kills a process that is about to publish a database, as a lack of memory would. */
#include <signal.h>
#include <unistd.h>

int fsync(int fd)
{
    (void)fd;
    return raise(SIGKILL);
}
