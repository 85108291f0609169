#include "libtrace/preload/exits.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "libtrace/core/base/warnings.h"
#include "libtrace/core/recorder.h"
#include "libtrace/core/session/session.h"
#include "libtrace/core/signals/crash_record.h"
#include "libtrace/format/identity.h"
#include "libtrace/format/libraries.h"

typedef int exec_function(const char *file, char *const arguments[], char *const environment[]);
typedef void exit_function(int status);

static struct {
    exit_function *exit, *quick_exit;
    exec_function *at_path, *on_search_path;
    __typeof__(fexecve) *at_descriptor;
} next;

static int quick_status;
static bool is_last_handler;

/* The look-up is done early, since a child of vfork must not enter the dynamic loader. */
static void find_next(void)
{
    const struct symbol symbols[] = {{"_exit", &next.exit},
                                     {"quick_exit", &next.quick_exit},
                                     {"execve", &next.at_path},
                                     {"execvpe", &next.on_search_path},
                                     {"fexecve", &next.at_descriptor}};
    if (!next.at_descriptor)
        symbols_load(RTLD_NEXT, symbols, sizeof symbols / sizeof *symbols);
}

/* In glibc, fcloseall closes nothing: it is the flush that exit performs last. fflush(NULL) would
 * wait for a thread that is blocked reading a stream. */
static void after_exit_handlers(int status, void *unused)
{
    (void)unused;
    if (!session_is_ours())
        return;
    crash_record_at_exit(status);
    fcloseall();
    session_exit(status, is_last_handler);
}

static void after_quick_exit_handlers(void)
{
    crash_record_at_exit(quick_status);
    session_exit(quick_status, is_last_handler);
}

void exits_watch(bool is_late)
{
    find_next();
    is_last_handler = !is_late;
    if (is_last_handler)
        on_exit(after_exit_handlers, NULL);
    at_quick_exit(after_quick_exit_handlers);
}

/* A handler that a destructor registers runs after all the other destructors. */
__attribute__((destructor)) static void watch_exit_late(void)
{
    if (!is_last_handler)
        on_exit(after_exit_handlers, NULL);
}

EXPORTED void quick_exit(int status)
{
    find_next();
    quick_status = status;
    next.quick_exit(status);
    __builtin_unreachable();
}

/* Python's multiprocessing and many forked workers end with _exit. Crash handlers do too, but
 * almost no function is safe there. So after a crash the spool is left for a later import. */
EXPORTED void _exit(int status)
{
    if (session_is_ours() && crash_record_at_immediate_exit(status))
        session_exit(status, true);
    if (next.exit)
        next.exit(status);
    for (;;)
        syscall(SYS_exit_group, status);
}

EXPORTED void _Exit(int status)
{
    _exit(status);
}

static bool is_program(const char *path)
{
    struct stat file;
    return stat(path, &file) == 0 && S_ISREG(file.st_mode) && access(path, X_OK) == 0;
}

/* execve runs only these files. The exec functions that search PATH give other files to the
 * shell. */
static bool is_binary_or_script(const char *path)
{
    char start[5];
    return is_program(path) && (read_small_file(path, start, sizeof start) < 0 ||
                                strcmp(start, "\177ELF") == 0 || strncmp(start, "#!", 2) == 0);
}

static bool is_on_search_path(const char *name)
{
    if (strchr(name, '/'))
        return is_program(name);
    const char *folder = getenv("PATH");
    for (folder = folder ? folder : "/bin:/usr/bin";; folder++) {
        char path[PATH_MAX];
        int length = (int)strcspn(folder, ":");
        snprintf(path, sizeof path, "%.*s%s%s", length, folder, length ? "/" : "", name);
        if (is_program(path))
            return true;
        folder += length;
        if (!*folder)
            return false;
    }
}

static int after_exec(int result, bool has_closed)
{
    if (has_closed)
        warnings_print("this process is no longer recorded: its recording was ended for an exec, "
                       "which then failed");
    return result;
}

/* Programs try one path after another. So the recording ends only before an exec that is likely to
 * succeed. */
EXPORTED int execve(const char *path, char *const arguments[], char *const environment[])
{
    find_next();
    bool has_closed = session_is_ours() && is_binary_or_script(path) && session_close();
    return after_exec(next.at_path(path, arguments, environment), has_closed);
}

EXPORTED int execvpe(const char *name, char *const arguments[], char *const environment[])
{
    find_next();
    bool has_closed = session_is_ours() && is_on_search_path(name) && session_close();
    return after_exec(next.on_search_path(name, arguments, environment), has_closed);
}

EXPORTED int fexecve(int fd, char *const arguments[], char *const environment[])
{
    find_next();
    bool has_closed = session_close();
    return after_exec(next.at_descriptor(fd, arguments, environment), has_closed);
}

/* libc's other exec functions call its execve directly, so each needs a replacement here. */

EXPORTED int execv(const char *path, char *const arguments[])
{
    return execve(path, arguments, environ);
}

EXPORTED int execvp(const char *name, char *const arguments[])
{
    return execvpe(name, arguments, environ);
}

static int exec_list(exec_function *execute, const char *file, const char *first, va_list rest,
                     bool has_environment)
{
    size_t count = 1;
    va_list counted;
    va_copy(counted, rest);
    for (const char *word = first; word; word = va_arg(counted, const char *))
        count++;
    va_end(counted);
    char *arguments[count];
    arguments[0] = (char *)first;
    for (size_t i = 1; i < count; i++)
        arguments[i] = va_arg(rest, char *);
    return execute(file, arguments, has_environment ? va_arg(rest, char **) : environ);
}

#define LIST_FORM(name, execute, has_environment)                            \
    EXPORTED int name(const char *file, const char *first, ...)              \
    {                                                                        \
        va_list rest;                                                        \
        va_start(rest, first);                                               \
        int result = exec_list(execute, file, first, rest, has_environment); \
        va_end(rest);                                                        \
        return result;                                                       \
    }
LIST_FORM(execl, execve, false)
LIST_FORM(execle, execve, true)
LIST_FORM(execlp, execvpe, false)
