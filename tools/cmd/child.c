#include "tools/cmd/child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static const int forwarded[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM};

/* The pipe closes by itself if exec succeeds, and carries errno if it does not. */
static void start(struct child *child, char **arguments, char **environment, const sigset_t *mask,
                  const struct sigaction *on_child)
{
    int report[2];
    if (pipe2(report, O_CLOEXEC) != 0) {
        child->exec_error = errno;
        return;
    }
    child->pid = fork();
    if (child->pid == 0) {
        sigaction(SIGCHLD, on_child, NULL);
        sigprocmask(SIG_SETMASK, mask, NULL);
        execvpe(arguments[0], arguments, environment);
        (void)!write(report[1], &errno, sizeof errno);
        _exit(127);
    }
    child->exec_error = child->pid < 0 ? errno : 0;
    close(report[1]);
    (void)!read(report[0], &child->exec_error, sizeof child->exec_error);
    close(report[0]);
}

struct child child_run(char **arguments, char **environment)
{
    sigset_t awaited;
    sigset_t before;
    sigemptyset(&awaited);
    sigaddset(&awaited, SIGCHLD);
    for (size_t i = 0; i < sizeof forwarded / sizeof *forwarded; i++)
        sigaddset(&awaited, forwarded[i]);
    sigprocmask(SIG_BLOCK, &awaited, &before);
    struct sigaction on_child; /* if our caller ignores SIGCHLD, there would be no status */
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &on_child);

    struct child child = {0};
    start(&child, arguments, environment, &before, &on_child);
    while (child.pid > 0 && waitpid(child.pid, &child.status, WNOHANG) == 0) {
        siginfo_t info;
        int number = sigwaitinfo(&awaited, &info);
        /* What the terminal sends, it sends to the child too. */
        if (number > 0 && number != SIGCHLD && info.si_code != SI_KERNEL)
            kill(child.pid, number);
    }
    sigprocmask(SIG_SETMASK, &before, NULL);
    return child;
}

int child_pass_on(const struct child *child)
{
    if (child->exec_error)
        return child->exec_error == ENOENT ? 127 : 126;
    if (!WIFSIGNALED(child->status))
        return WEXITSTATUS(child->status);
    int number = WTERMSIG(child->status);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}); /* ours would overwrite the child's */
    signal(number, SIG_DFL);
    raise(number);
    return 128 + number;
}
