#include "tools/graph/remedy.h"

#include <math.h>

#include "tools/base/arrays.h"
#include "tools/graph/layout.h"

#define BUCKET_PAGES 4096
#define BUCKET_NODES (BUCKET_PAGES * PAGE_NODES)

struct bucket {            /* few enough edits to be sorted in memory */
    struct sequence edits; /* their targets count from its first node */
    GArray *starts;        /* once sorted: a uint32_t index where each page's edits begin */
};

static struct bucket *bucket_of(struct remedy *remedy, guint number)
{
    if (!remedy->buckets)
        remedy->buckets = ARRAY_OF(struct bucket);
    if (number >= remedy->buckets->len)
        g_array_set_size(remedy->buckets, number + 1);
    struct bucket *bucket = &g_array_index(remedy->buckets, struct bucket, number);
    g_clear_pointer(&bucket->starts, g_array_unref);
    return bucket;
}

void remedy_edit(struct remedy *remedy, uint32_t node, enum change change, double value)
{
    struct edit edit = {node % BUCKET_NODES, change, (float)value};
    if (node != ORIGIN)
        SEQUENCE_ADD(&bucket_of(remedy, node / BUCKET_NODES)->edits, edit);
}

void remedy_drop_call(struct remedy *remedy, const struct call *call)
{
    remedy_edit(remedy, call->node, call->stretch == STRETCH_SHORT ? DROP_CALL : ERASE, 0);
    if (call->waits)
        remedy_edit(remedy, call->node + 1, ERASE, 0);
}

void remedy_rule(struct remedy *remedy, uint32_t activity, enum change change, double value)
{
    g_assert(change <= SCALE_OWN);
    if (!remedy->rules)
        remedy->rules = ARRAY_OF(struct edit);
    g_array_append_val(remedy->rules, ((struct edit){activity, change, (float)value}));
}

const struct edit *remedy_next_edit(struct edit_reader *reader)
{
    const GArray *buckets = reader->remedy->buckets;
    const struct edit *edit;
    while (!(edit = cursor_next(&reader->edits))) {
        cursor_close(&reader->edits);
        if (!buckets || reader->buckets == buckets->len)
            return NULL;
        reader->edits = cursor_of(&g_array_index(buckets, struct bucket, reader->buckets++).edits);
    }
    reader->node = (reader->buckets - 1) * BUCKET_NODES + edit->target;
    return edit;
}

void remedy_add_copy(struct remedy *remedy, const struct remedy *more, uint32_t by, double factor)
{
    struct edit_reader reader = {.remedy = more};
    for (const struct edit *edit; (edit = remedy_next_edit(&reader));)
        remedy_edit(remedy, reader.node + by, edit->change, factor * edit->value);
    EACH (const struct receipt, own, more->receipts)
        ARRAY_ADD(remedy->receipts,
                  ((struct receipt){own->shard, own->number, own->by + by, own->factor * factor}));
}

void remedy_take_part(struct remedy *remedy, struct remedy *more, uint32_t by)
{
    remedy_add_copy(remedy, more, by, 1);
    if (more->rules)
        EACH (const struct edit, rule, more->rules)
            remedy_rule(remedy, rule->target, rule->change, rule->value);
    remedy_clear(more);
}

void remedy_take(struct remedy *remedy, struct remedy *more)
{
    if (!remedy->buckets)
        remedy->buckets = g_steal_pointer(&more->buckets);
    remedy_take_part(remedy, more, 0);
}

void remedy_renumber(struct remedy *remedy, const guint *pages)
{
    if (!pages)
        return;
    SCOPED(remedy) old = {.buckets = g_steal_pointer(&remedy->buckets)};
    struct edit_reader reader = {.remedy = &old};
    for (const struct edit *edit; (edit = remedy_next_edit(&reader));)
        remedy_edit(remedy, layout_moved(pages, reader.node), edit->change, edit->value);
}

void remedy_clear(struct remedy *remedy)
{
    if (remedy->buckets) {
        EACH (struct bucket, bucket, remedy->buckets) {
            sequence_clear(&bucket->edits);
            g_clear_pointer(&bucket->starts, g_array_unref);
        }
    }
    g_clear_pointer(&remedy->buckets, g_array_unref);
    g_clear_pointer(&remedy->rules, g_array_unref);
    g_clear_pointer(&remedy->receipts, g_array_unref);
}

/* Fills `starts`. True if the edits are in order already. */
static bool count_edits(struct bucket *bucket)
{
    struct cursor edits = cursor_of(&bucket->edits);
    GArray *starts = bucket->starts = ARRAY_OF(uint32_t);
    bool is_sorted = true;
    for (const struct edit *edit; (edit = cursor_next(&edits));) {
        guint after = edit->target / PAGE_NODES + 1;
        is_sorted &= after + 1 >= starts->len;
        if (after >= starts->len)
            g_array_set_size(starts, after + 1);
        g_array_index(starts, uint32_t, after)++;
    }
    cursor_close(&edits);
    for (guint i = 1; i < starts->len; i++)
        g_array_index(starts, uint32_t, i) += g_array_index(starts, uint32_t, i - 1);
    return is_sorted;
}

static void sort_bucket(struct bucket *bucket)
{
    if (bucket->starts || count_edits(bucket))
        return;
    const uint64_t count = bucket->edits.len;
    struct edit *sorted = g_new0(struct edit, count);
    uint32_t *next = copy_of(bucket->starts->data, bucket->starts->len * sizeof *next);
    struct cursor edits = cursor_of(&bucket->edits);
    for (const struct edit *edit; (edit = cursor_next(&edits));)
        sorted[next[edit->target / PAGE_NODES]++] = *edit;
    cursor_close(&edits);
    g_free(next);
    sequence_clear(&bucket->edits);
    for (uint64_t i = 0; i < count; i++)
        SEQUENCE_ADD(&bucket->edits, sorted[i]);
    g_free(sorted);
}

void remedy_sort(struct remedy *remedy)
{
    if (remedy->buckets)
        EACH (struct bucket, bucket, remedy->buckets)
            sort_bucket(bucket);
}

void remedy_edits_of(const struct remedy *remedy, guint page, GArray *edits)
{
    const struct bucket *bucket =
        remedy->buckets && page / BUCKET_PAGES < remedy->buckets->len
            ? &g_array_index(remedy->buckets, struct bucket, page / BUCKET_PAGES)
            : NULL;
    g_array_set_size(edits, 0);
    if (!bucket || page % BUCKET_PAGES + 1 >= bucket->starts->len)
        return;
    const uint32_t *start = &g_array_index(bucket->starts, uint32_t, page % BUCKET_PAGES);
    sequence_load(&bucket->edits, start[0], start[1] - start[0], edits);
    EACH (struct edit, edit, edits)
        edit->target %= PAGE_NODES;
}

void edit_apply(const struct edit *edit, float *lead, float *delay, float *own)
{
    switch ((enum change)edit->change) {
    case CAP_LEAD:
        *lead = MIN(*lead, edit->value);
        break;
    case CAP_DELAY:
        *delay = MIN(*delay, edit->value);
        break;
    case CAP_OWN:
        *own = MIN(*own, edit->value);
        break;
    case SCALE_OWN:
        *own *= edit->value;
        break;
    case ADD_LEAD:
        *lead = time_plus(*lead, edit->value);
        break;
    case ADD_OWN:
        *own = time_plus(*own, edit->value);
        break;
    case ADD_DELAY:
        *delay += edit->value;
        break;
    case DROP_LAUNCH:
        *lead = MIN(*lead, 0);
        *delay = MIN(*delay, 0);
        *own = MIN(*own, edit->value);
        break;
    case ERASE:
    case DROP_CALL:
        *lead = edit->change == ERASE ? *lead : 0;
        *delay = -INFINITY;
        *own = 0;
        break;
    }
}
