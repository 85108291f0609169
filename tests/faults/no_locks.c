/* Makes every file lock fail with ENOLCK, as on a cluster file system that has none.
 *
 *     no_locks COMMAND...
 *
 * A seccomp filter does it, so that it also reaches the importer, which runs without any preload.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The lower half of an argument, on a little-endian machine. */
#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define ALLOW BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)
#define ALLOW_UNLESS(value) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 1, 0), ALLOW
#define FAIL_IF(value)                                \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 0, 1), \
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOLCK)

int main(int argc, char **argv)
{
    struct sock_filter rules[] = {
        LOAD(nr),
        FAIL_IF(SYS_flock),
        ALLOW_UNLESS(SYS_fcntl), /* which lockf calls too */
        LOAD(args[1]),
        FAIL_IF(F_GETLK),
        FAIL_IF(F_SETLK),
        FAIL_IF(F_SETLKW),
        FAIL_IF(F_OFD_GETLK),
        FAIL_IF(F_OFD_SETLK),
        FAIL_IF(F_OFD_SETLKW),
        ALLOW,
    };
    struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
    if (argc > 1 && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0)
        execvp(argv[1], argv + 1);
    perror("no_locks");
    return 127;
}
