/* Reads what the first release stored. Format 1 is frozen, and so is all that this folder knows. */
#ifndef WARPTRACE_IMPORT_FORMAT1_FORMAT1_H
#define WARPTRACE_IMPORT_FORMAT1_FORMAT1_H

#include "libtrace/format/notes.h"
#include "tools/db/db.h"

/* Copies the database of format 1 at `path`, which stays as it is, into `target`. */
void format1_convert(const char *path, struct db *target);

/* Format 1 gave notes no code, in spools as in databases. Both arguments may be NULL. */
enum note_code format1_note_code(const char *probe, const char *text);

struct db *format1_create(const char *path); /* TRANSITION */

#endif
