/* Frees the spool directory, which is usually in RAM, of the tails of dead processes. */
#ifndef WARPTRACE_IMPORT_SPOOL_TAILS_H
#define WARPTRACE_IMPORT_SPOOL_TAILS_H

/* Looks only at the user's own tails. A tail whose log exists moves beside that log, where any host
 * can import it. A tail whose log is gone is deleted. If we cannot tell, as for a process in a
 * container, the tail is deleted a week after its process was last alive. */
void tails_collect(const char *directory);

#endif
