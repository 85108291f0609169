/* The members of MPI communicators. A program may make a communicator in each of its steps, so the
 * lists lie in a temporary table, and memory holds only those in recent use. */
#ifndef WARPTRACE_IMPORT_SPOOL_MEMBERS_H
#define WARPTRACE_IMPORT_SPOOL_MEMBERS_H

#include "tools/db/db.h"
#include "tools/import/spool/spool_reader.h"

/* A database can have one. */
struct members *members_new(struct db *db);
void members_free(struct members *members);

/* Takes a RECORD_MPI_COMM, and writes its rows. */
void members_add(struct members *members, const struct record *record);

/* Negative if unknown, as for a process outside MPI_COMM_WORLD. */
int members_world_rank(struct members *members, int64_t comm, int peer);

#endif
