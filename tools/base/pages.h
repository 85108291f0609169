/* A page cache: numbered blocks that are read and changed in any order. Recently used pages are in
 * memory, and the others are in the scratch file. Only one thread may use the pages at a time. For
 * several threads, see pages_view.
 *
 * An *absent* page is kept by someone else. It can be read if the cache has a way to borrow it. */
#ifndef WARPTRACE_BASE_PAGES_H
#define WARPTRACE_BASE_PAGES_H

#include <stdbool.h>

#include "tools/base/scratch.h"

/* A page's address stays valid until this many other pages have been fetched. */
#define PAGES_HELD 32

struct pages {
    void **active_blocks; /* by page number; NULL unless the page is active */
    bool *is_changed;
    struct page *all;
    guint count, room;
    guint capacity;             /* pages in memory, at most */
    GQueue active, inactive;    /* the pages in memory, oldest first */
    const struct pages *source; /* of a view: the pages that it reads */
    void (*borrow)(void *lender, guint number, void *block); /* or NULL */
    void *lender;
};

struct pages *pages_new(int64_t capacity_bytes);
void pages_free(struct pages *pages);

/* Adds a zeroed page. */
void pages_add(struct pages *pages);

void pages_add_absent(struct pages *pages);

/* Appends one page of `more`. After that, pages of `more` may only be taken or freed. */
void pages_take(struct pages *pages, struct pages *more, guint number);

/* Drops the copies of absent pages, because those have changed. */
void pages_forget_borrowed(struct pages *pages);

void *pages_fetch(struct pages *pages, guint number);

static inline const void *pages_read(struct pages *pages, guint number)
{
    void *page = pages->active_blocks[number];
    return G_LIKELY(page) ? page : pages_fetch(pages, number);
}

static inline void *pages_change(struct pages *pages, guint number)
{
    void *page = (void *)pages_read(pages, number);
    pages->is_changed[number] = true;
    return page;
}

/* Returns the page if it is in memory, and otherwise reads it into `block`. Several threads may
 * call this and pages_view at once, while no thread calls any other function on the pages. */
const void *pages_peek(const struct pages *pages, guint number, void *block);

/* A read-only view for one thread. It has its own cache for the pages that are on disk. */
struct pages *pages_view(const struct pages *pages, int64_t capacity_bytes);

#endif
