/* Eviction approximates LRU with two lists. Using an active page costs no bookkeeping. The older
 * half of the pages in memory is inactive, so a use of one goes through pages_fetch and makes it
 * active again. The page that has been inactive longest is evicted. */
#include "tools/base/pages.h"

#include <string.h>

struct frame {
    GList link;
    guint number;
    void *block;
};

struct page {
    struct frame *frame; /* or NULL */
    uint32_t place;      /* in the scratch file, or 0 */
};

struct pages *pages_new(int64_t capacity_bytes)
{
    struct pages *pages = g_new0(struct pages, 1);
    pages->capacity = (guint)CLAMP(capacity_bytes / BLOCK_BYTES, 2 * PAGES_HELD + 2, G_MAXINT);
    return pages;
}

static void free_frame(struct frame *frame)
{
    if (frame)
        g_free(frame->block);
    g_free(frame);
}

void pages_free(struct pages *pages)
{
    for (guint i = 0; i < pages->count; i++) {
        free_frame(pages->all[i].frame);
        scratch_free(pages->all[i].place);
    }
    g_free(pages->active_blocks);
    g_free(pages->is_changed);
    g_free(pages->all);
    g_free(pages);
}

/* Returns the frame of the evicted page, or NULL while the cache has room. */
static struct frame *evict(struct pages *pages)
{
    if (pages->active.length + pages->inactive.length < pages->capacity)
        return NULL;
    struct frame *frame = g_queue_pop_head_link(&pages->inactive)->data;
    struct page *page = &pages->all[frame->number];
    if (pages->is_changed[frame->number])
        page->place = scratch_write(page->place, frame->block);
    pages->is_changed[frame->number] = false;
    page->frame = NULL;
    return frame;
}

static void *activate(struct pages *pages, struct frame *frame, guint number)
{
    *frame = (struct frame){{frame, NULL, NULL}, number, frame->block};
    pages->all[number].frame = frame;
    g_queue_push_tail_link(&pages->active, &frame->link);
    if (pages->active.length > pages->capacity / 2) {
        GList *oldest = g_queue_pop_head_link(&pages->active);
        pages->active_blocks[((struct frame *)oldest->data)->number] = NULL;
        g_queue_push_tail_link(&pages->inactive, oldest);
    }
    return pages->active_blocks[number] = frame->block;
}

static struct frame *free_or_new_frame(struct pages *pages)
{
    struct frame *frame = evict(pages);
    if (!frame) {
        frame = g_new(struct frame, 1);
        frame->block = g_malloc(BLOCK_BYTES);
    }
    return frame;
}

static void append(struct pages *pages, struct page page, bool is_changed)
{
    if (pages->count == pages->room) {
        pages->room = MAX(16, 2 * pages->room);
        pages->active_blocks = g_renew(void *, pages->active_blocks, pages->room);
        pages->is_changed = g_renew(bool, pages->is_changed, pages->room);
        pages->all = g_renew(struct page, pages->all, pages->room);
    }
    pages->all[pages->count] = page;
    pages->is_changed[pages->count] = is_changed;
    pages->active_blocks[pages->count] = NULL;
    if (page.frame)
        activate(pages, page.frame, pages->count);
    pages->count++;
}

void pages_add(struct pages *pages)
{
    struct frame *frame = free_or_new_frame(pages);
    memset(frame->block, 0, BLOCK_BYTES);
    append(pages, (struct page){frame, 0}, true);
}

void pages_add_absent(struct pages *pages)
{
    append(pages, (struct page){0}, false);
}

void pages_take(struct pages *pages, struct pages *more, guint number)
{
    struct page *page = &more->all[number];
    if (page->frame)
        free_frame(evict(pages));
    append(pages, *page, more->is_changed[number]);
    *page = (struct page){0};
}

/* A page of our own is on disk, or waits to be written. */
void pages_forget_borrowed(struct pages *pages)
{
    for (guint i = 0; i < pages->count; i++) {
        struct page *page = &pages->all[i];
        if (!page->frame || page->place || pages->is_changed[i])
            continue;
        g_queue_unlink(pages->active_blocks[i] ? &pages->active : &pages->inactive,
                       &page->frame->link);
        pages->active_blocks[i] = NULL;
        g_clear_pointer(&page->frame, free_frame);
    }
}

void *pages_fetch(struct pages *pages, guint number)
{
    const struct page *page = &(pages->source ? pages->source : pages)->all[number];
    if (pages->source && page->frame)
        return pages->active_blocks[number] = page->frame->block;
    struct frame *frame = pages->all[number].frame;
    if (frame) {
        g_queue_unlink(&pages->inactive, &frame->link);
    } else {
        frame = free_or_new_frame(pages);
        if (page->place)
            scratch_read(page->place, 0, BLOCK_BYTES, frame->block);
        else
            pages->borrow(pages->lender, number, frame->block);
    }
    return activate(pages, frame, number);
}

const void *pages_peek(const struct pages *pages, guint number, void *block)
{
    if (pages->all[number].frame)
        return pages->all[number].frame->block;
    scratch_read(pages->all[number].place, 0, BLOCK_BYTES, block);
    return block;
}

struct pages *pages_view(const struct pages *pages, int64_t capacity_bytes)
{
    struct pages *view = pages_new(capacity_bytes);
    view->source = pages;
    view->count = view->room = pages->count;
    view->active_blocks = g_new0(void *, view->count);
    view->is_changed = g_new0(bool, view->count);
    view->all = g_new0(struct page, view->count);
    return view;
}
