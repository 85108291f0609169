/* The members of MPI communicators. A program may make a communicator in each of its steps, so the
 * lists lie in a temporary table, and memory holds only those in recent use. */
#ifndef WARPTRACE_IMPORT_SPOOL_MEMBERS_H
#define WARPTRACE_IMPORT_SPOOL_MEMBERS_H

#include "tools/import/spool/spool_reader.h"
#include "tools/import/writer.h"

/* Call it once for a database. The writer's pool owns the result. */
struct members *members_new(struct writer *writer);

/* Takes a RECORD_MPI_COMM, and writes its rows. */
void members_add(struct members *members, const struct record *record);

/* The result is negative if it is unknown, as for a process outside MPI_COMM_WORLD. */
int members_world_rank(struct members *members, int64_t comm, int peer);

#endif
