/* Copies the selected processes into one database, and puts their times on their run's clock. */
#ifndef WARPTRACE_TRACE_MERGE_H
#define WARPTRACE_TRACE_MERGE_H

#include "tools/trace/selection.h"

/* `target` comes from db_create. Files are attached one at a time, so any number will do.
 * Returns how many processes were copied, or -1. */
int merge_selection(struct db *target, const struct selection *selection, GError **error);

#endif
