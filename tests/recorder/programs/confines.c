/* Confines itself between two groups of ranges. The first argument picks how, and the second says
 * how many ranges come before. */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <nvtx3/nvToolsExt.h>
#include <sched.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/workloads/expect.h"

#define RANGES_AFTER 50000 /* several chunks */
#define LOAD_NUMBER BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr))
#define IF_CALL(number, action) \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1), BPF_STMT(BPF_RET | BPF_K, action)
#define OTHERWISE(action) BPF_STMT(BPF_RET | BPF_K, action)
#define PROGRAM(steps) (&(struct sock_fprog){sizeof(steps) / sizeof *(steps), steps})

static void ranges(const char *name, long count)
{
    for (long i = 0; i < count; i++) {
        nvtxRangePushA(name);
        nvtxRangePop();
    }
}

static void forbid(unsigned first, unsigned second)
{
    struct sock_filter steps[] = {LOAD_NUMBER, IF_CALL(first, SECCOMP_RET_KILL_PROCESS),
                                  IF_CALL(second, SECCOMP_RET_KILL_PROCESS),
                                  OTHERWISE(SECCOMP_RET_ALLOW)};
    OK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    OK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, PROGRAM(steps)));
}

static void no_exec(void)
{
    forbid(SYS_execve, SYS_execveat);
}

static void no_clone(void)
{
    forbid(SYS_clone, SYS_clone3);
}

/* For all threads, and through the call that libseccomp uses. */
static void only_output(void)
{
    struct sock_filter steps[] = {LOAD_NUMBER, IF_CALL(SYS_write, SECCOMP_RET_ALLOW),
                                  IF_CALL(SYS_exit_group, SECCOMP_RET_ALLOW),
                                  OTHERWISE(SECCOMP_RET_KILL_PROCESS)};
    OK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    OK(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, PROGRAM(steps)));
}

static void user_namespace(void)
{
    printf("%d\n", unshare(CLONE_NEWUSER) ? errno : 0);
}

/* The first child is the namespace's process 1. */
static void pid_namespace(void)
{
    int status;
    printf("%d\n", unshare(CLONE_NEWUSER | CLONE_NEWPID) ? errno : 0);
    if (fork() == 0)
        _exit(getpid() == 1);
    REQUIRE(wait(&status) > 0);
    printf("%d\n", status);
}

int main(int argc, char **argv)
{
    static const struct choice ways[] = {CHOICE(no_exec),       CHOICE(no_clone),
                                         CHOICE(only_output),   CHOICE(user_namespace),
                                         CHOICE(pid_namespace), {0}};
    REQUIRE(argc == 3);
    puts("start");
    ranges("before", strtol(argv[2], NULL, 10));
    run_choice(ways, argv[1]);
    ranges("after", RANGES_AFTER);
    puts("end");
    return 0;
}
