/* The names of the signals that end a process. Their numbers differ between processors. */
#ifndef WARPTRACE_FORMAT_SIGNAL_NAMES_H
#define WARPTRACE_FORMAT_SIGNAL_NAMES_H

#include <signal.h>
#include <string.h>

#include "libtrace/format/records.h"

/* Returns NULL for a signal that is not in this list. */
static inline const char *signal_name(int number)
{
#define NAMED(signal) [signal] = #signal
    static const char *const names[NSIG] = {
        NAMED(SIGHUP),  NAMED(SIGINT),  NAMED(SIGQUIT), NAMED(SIGILL),  NAMED(SIGTRAP),
        NAMED(SIGABRT), NAMED(SIGBUS),  NAMED(SIGFPE),  NAMED(SIGKILL), NAMED(SIGUSR1),
        NAMED(SIGSEGV), NAMED(SIGUSR2), NAMED(SIGPIPE), NAMED(SIGALRM), NAMED(SIGTERM),
        NAMED(SIGXCPU), NAMED(SIGXFSZ), NAMED(SIGSYS)};
#undef NAMED
    return number > 0 && number < NSIG ? names[number] : NULL;
}

/* Starts the record of a death by this signal, for which signal_name must have a name. */
static inline struct ending_record ending_by(int number)
{
    struct ending_record ending = {.signal = number, .sender = -1};
    strncpy(ending.signal_name, signal_name(number), sizeof ending.signal_name - 1);
    return ending;
}

#endif
