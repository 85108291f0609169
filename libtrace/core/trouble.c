#include "libtrace/core/trouble.h"

#include <errno.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "libtrace/core/recorder.h"
#include "libtrace/core/signals.h"

#define MESSAGE_MAX 1024

static struct stat first_stderr;

void trouble_note_stderr(void)
{
    fstat(STDERR_FILENO, &first_stderr);
}

/* A closed pipe would kill the program with SIGPIPE, and a full one would block it. */
static bool stderr_is_safe(void)
{
    struct stat now;
    struct pollfd out = {.fd = STDERR_FILENO, .events = POLLOUT};
    return fstat(STDERR_FILENO, &now) == 0 && now.st_dev == first_stderr.st_dev &&
           now.st_ino == first_stderr.st_ino &&
           (!S_ISREG(now.st_mode) || signals_allow_file_size((size_t)now.st_size + 1)) &&
           poll(&out, 1, 100) == 1 && out.revents == POLLOUT;
}

void trouble_warn(const char *format, ...)
{
    int saved_errno = errno;
    char text[MESSAGE_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (stderr_is_safe()) {
        struct iovec line[] = {{"warptrace: ", 11}, {text, strlen(text)}, {"\n", 1}};
        (void)!writev(STDERR_FILENO, line, 3);
    }
    errno = saved_errno;
}

static void note(bool warn, const char *probe, const char *format, va_list arguments)
{
    char text[MESSAGE_MAX];
    vsnprintf(text, sizeof text, format, arguments);
    if (warn)
        trouble_warn("%s: %s", probe, text);
    struct note_record record = {.probe = warptrace_name(probe)};
    warptrace_emit(RECORD_NOTE, &record, sizeof record, text, strlen(text));
}

void warptrace_note(const char *probe, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    note(false, probe, format, arguments);
    va_end(arguments);
}

void warptrace_trouble(const char *probe, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    note(true, probe, format, arguments);
    va_end(arguments);
}
