/* The pool of chunks in the tail file.
 *
 * A chunk is free, then owned by one thread, then retired, and free again once the log has all of
 * it. One mutex guards those changes; appending to an owned chunk takes none. */
#ifndef WARPTRACE_CORE_SPOOL_CHUNKS_H
#define WARPTRACE_CORE_SPOOL_CHUNKS_H

#include <stdbool.h>

#include "libtrace/format/spool.h"

struct chunk_view {
    struct chunk *chunk;
    uint32_t logged; /* bytes of its data that the log has */
    bool retired;
};

/* Creates the tail in `directory` and stores its path in the header. If that fails, the chunks
 * live in anonymous memory and the path stays empty. False if there is no memory either. */
bool chunks_open(struct spool_header *header, const char *directory, const char *log_path);

/* Frees the lock when all other threads have been ended, at any moment. */
void chunks_take_over(void);

/* Drops the parent's pool in a forked child. */
void chunks_forget(void);

/* Returns a chunk for the calling thread, or NULL if the log cannot keep up. */
struct chunk *chunks_take(void);
bool chunks_are_stalled(void); /* so that chunks_take would return NULL at once */
void chunks_retire(struct chunk *chunk);

void chunks_count_dropped(uint64_t records);
uint64_t chunks_dropped(void);

void chunks_note_exit(void);

struct drafts *chunks_drafts(void); /* DRAFT_THREADS of them */
struct ending_record *chunks_ending(void);

/* For the one thread that writes the log: */

/* Sleeps until retired chunks pile up, someone calls chunks_wake, or a heartbeat is due. Meanwhile
 * it keeps the tail's pulse going. */
void chunks_wait(void);
void chunks_wake(void);

/* Lists the chunks in use, oldest first, which keeps each thread's records in order. */
size_t chunks_list(struct chunk_view views[CHUNK_LIMIT]);

/* Stores the views' progress, and frees the retired chunks that the log has all of. */
void chunks_logged(const struct chunk_view *views, size_t count);

#endif
