#include "libtrace/core/trouble.h"

#include <errno.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#include "libtrace/core/recorder.h"

#define MESSAGE_MAX 1024

void trouble_warn(const char *format, ...)
{
    int saved_errno = errno;
    char text[MESSAGE_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    /* A closed pipe would kill the program with SIGPIPE, and a full one would block it. */
    struct pollfd out = {.fd = STDERR_FILENO, .events = POLLOUT};
    if (poll(&out, 1, 100) == 1 && out.revents == POLLOUT) {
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
