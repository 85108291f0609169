#include "libtrace/core/session/sandbox.h"

#include "libtrace/core/base/forks.h"
#include "libtrace/core/base/signal_masks.h"
#include "libtrace/core/recorder.h"
#include "libtrace/core/session/session.h"
#include "libtrace/core/session/window.h"
#include "libtrace/core/signals/fatal.h"
#include "libtrace/core/signals/sampler.h"
#include "libtrace/core/spool/log_thread.h"

static void end_recording(void)
{
    warptrace_note(NOTE_ENDED_EARLY, "sandbox",
                   "the recording ends before the program does, because its seccomp "
                   "filter forbids system calls that the recorder needs");
    window_close_permanently();
    sampler_stop_all();
    fatal_withdraw();
    session_close();
}

bool sandbox_prepare(enum confinement level)
{
    if (!forks_is_own_process())
        return false;
    if (level == CONFINED_NO_CALLS && session_is_ours())
        end_recording();
    else if (level == CONFINED_NO_CALLS)
        window_close_permanently();
    confinement_raise(level);
    return true;
}

static long thread_count(void)
{
    struct process_status status;
    return process_status_read(getpid(), &status) ? status.threads : 0;
}

/* The kernel counts a thread for a moment after it has been joined. */
static void await_single_thread(void)
{
    for (int64_t deadline = now_ns() + NS_PER_S; thread_count() > 1 && now_ns() < deadline;)
        sleep_ns(NS_PER_MS / 10);
}

bool sandbox_stop_threads(void)
{
    int cancel_state = disable_cancellation();
    bool stops = session_is_ours() && thread_count() == 1 + LOG_THREADS && log_thread_stop();
    if (stops)
        await_single_thread();
    pthread_setcancelstate(cancel_state, NULL);
    return stops;
}

/* After the process has created a PID namespace, it cannot start threads. It must not start an
 * importer either: that would be the first process of the namespace, and its end would close the
 * namespace. */
void sandbox_restart_threads(void)
{
    if (!log_thread_start())
        confinement_raise(CONFINED_NO_IMPORT);
}
