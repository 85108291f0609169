/* Reads what the first release stored. Format 1 is frozen, and so is all that this folder knows. */
#ifndef WARPTRACE_IMPORT_FORMAT1_FORMAT1_H
#define WARPTRACE_IMPORT_FORMAT1_FORMAT1_H

#include "libtrace/format/notes.h"

/* Format 1 gave notes no code, in spools as in databases. Both arguments may be NULL. */
enum note_code format1_note_code(const char *probe, const char *text);

#endif
