/* Appends records to the calling thread's chunk; warptrace_emit is its main entry. */
#ifndef WARPTRACE_CORE_SPOOL_WRITER_H
#define WARPTRACE_CORE_SPOOL_WRITER_H

/* Lets go of the parent's chunk in a forked child. */
void writer_forget(void);

#endif
