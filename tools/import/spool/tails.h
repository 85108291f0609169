/* Frees the spool directory, which is usually in RAM, of the tails of dead processes. */
#ifndef WARPTRACE_IMPORT_SPOOL_TAILS_H
#define WARPTRACE_IMPORT_SPOOL_TAILS_H

/* Looks at the user's own tails alone. One whose log is there moves beside that log, where any host
 * can import it. One whose log is gone is deleted. Where we cannot tell, as for a container's, the
 * tail is deleted a week after its process last lived. */
void tails_collect(const char *directory);

#endif
