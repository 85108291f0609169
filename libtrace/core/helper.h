/* Runs the importer on a finished log, in a process that the program cannot see. */
#ifndef WARPTRACE_CORE_HELPER_H
#define WARPTRACE_CORE_HELPER_H

/* Returns when the import is over or has taken too long. On failure the log stays, and the next
 * warptrace command imports it. */
void helper_import(const char *log_path);

#endif
