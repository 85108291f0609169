/* A program without MPI that prints its pid and records a mark. Then it runs its arguments as a
 * child, if there are any, and exits as that did. */
#include <nvtx3/nvToolsExt.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/workloads/expect.h"

int main(int argc, char **argv)
{
    printf("%d\n", (int)getpid());
    fflush(stdout);
    nvtxMarkA("mark");
    if (argc == 1)
        return 0;
    pid_t child;
    int status;
    OK(posix_spawnp(&child, argv[1], NULL, NULL, argv + 1, environ));
    REQUIRE(waitpid(child, &status, 0) == child && WIFEXITED(status));
    return WEXITSTATUS(status);
}
