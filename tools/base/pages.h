/* Numbered blocks that are read and changed in any order. Those that were used last are in memory,
 * and the others in the scratch file. Only one thread may use them at a time; others take views. */
#ifndef WARPTRACE_BASE_PAGES_H
#define WARPTRACE_BASE_PAGES_H

#include <stdbool.h>

#include "tools/base/scratch.h"

/* A page's address stays valid while so many others are fetched. */
#define PAGES_HELD 32

struct pages {
    void **at_hand; /* by page; NULL where it takes pages_fetch */
    bool *is_changed;
    struct page *all;
    guint count, room;
    guint capacity;             /* of memory, in pages */
    GQueue used, resting;       /* those in memory, the oldest first; the first are at hand */
    const struct pages *source; /* of a view */
};

struct pages *pages_new(int64_t capacity_bytes);
void pages_free(struct pages *pages);

/* Adds a zeroed page. */
void pages_add(struct pages *pages);

/* Takes over all of `more`, which are in memory, and frees that. The capacity grows to hold them.
 */
void pages_take(struct pages *pages, struct pages *more);

void *pages_fetch(struct pages *pages, guint number);

static inline const void *pages_read(struct pages *pages, guint number)
{
    void *page = pages->at_hand[number];
    return G_LIKELY(page) ? page : pages_fetch(pages, number);
}

static inline void *pages_change(struct pages *pages, guint number)
{
    void *page = (void *)pages_read(pages, number);
    pages->is_changed[number] = true;
    return page;
}

/* As long as the pages are not used otherwise, any threads may call these two. */

/* The page where it is in memory, or else read into `block`. */
const void *pages_peek(const struct pages *pages, guint number, void *block);

/* Pages that only read those, with memory of their own for the ones on disk. */
struct pages *pages_view(const struct pages *pages, int64_t capacity_bytes);

#endif
