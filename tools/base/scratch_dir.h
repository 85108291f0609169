/* A private directory under TMPDIR, which goes even if the command is killed. It holds only files.
 */
#ifndef WARPTRACE_BASE_SCRATCH_DIR_H
#define WARPTRACE_BASE_SCRATCH_DIR_H

#include <glib.h>

char *scratch_dir_new(GError **error);

/* Frees the path too, which may be NULL. */
void scratch_dir_remove(char *path);

#endif
