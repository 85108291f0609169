/* Copies the rows of one process from one database into another. */
#ifndef WARPTRACE_DB_COPY_H
#define WARPTRACE_DB_COPY_H

#include "tools/db/db.h"

struct process_copy {
    const char *file;
    int64_t base, new_base;                           /* of the process's ids */
    int64_t (*move_time)(const void *clock, int64_t); /* applied to every time */
    const void *clock;
};

/* `target` comes from db_create. */
void db_copy_process(struct db *target, const struct process_copy *copy);

#endif
