/* Appends records to the calling thread's chunk; warptrace_emit is its main entry. */
#ifndef WARPTRACE_CORE_SPOOL_WRITER_H
#define WARPTRACE_CORE_SPOOL_WRITER_H

/* A forked child must not write to its parent's chunk. */
void writer_reset_in_child(void);

#endif
