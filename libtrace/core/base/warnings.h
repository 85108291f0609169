/* Warnings on the program's stderr. They bypass stdio, whose state is the program's. */
#ifndef WARPTRACE_CORE_BASE_WARNINGS_H
#define WARPTRACE_CORE_BASE_WARNINGS_H

#include <stdbool.h>

#define MESSAGE_MAX 1024

/* Remembers what stderr is. A program that closes it may get its descriptor back as a data file. */
void trouble_note_stderr(void);

bool trouble_has_first_stderr(void);

void trouble_warn(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
