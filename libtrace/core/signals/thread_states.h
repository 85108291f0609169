/* Records whether each thread of the process runs, sleeps or waits for another thread.
 *
 * A rank whose thread is blocked in MPI is not deadlocked while another of its threads can still
 * send. That thread may not have made a recorded call yet, so the log thread asks the kernel. It
 * sends no signal to any thread. A probe starts this with warptrace_watch_threads. */
#ifndef WARPTRACE_CORE_SIGNALS_THREAD_STATES_H
#define WARPTRACE_CORE_SIGNALS_THREAD_STATES_H

/* For the log thread, at each pulse. It allocates nothing. */
void thread_states_write(void);

void thread_states_reset_in_child(void); /* in a forked child */

#endif
