#include "tools/graph/receipts.h"

#include "tools/base/arrays.h"

static struct {
    GMutex lock;
    GArray *remedies;
} kept;

static guint keep(struct remedy remedy)
{
    g_mutex_lock(&kept.lock);
    const guint number = ARRAY_ADD(kept.remedies, remedy)->len - 1;
    g_mutex_unlock(&kept.lock);
    return number;
}

/* An analysis has rules only once it finishes. */
void remedy_wire(struct wire *wire, struct remedy *remedy)
{
    struct remedy more = WIRED(wire, *remedy);
    g_assert(!more.rules && !more.receipts);
    if (!more.buckets)
        return;
    if (!wire->is_reading) {
        *remedy = (struct remedy){0};
        if (!wire->is_local)
            (void)WIRED(wire, keep(more));
    } else if (wire->is_local) {
        remedy_take_part(remedy, &more, wire->node_offset);
    } else {
        const struct receipt receipt = {wire->sender, WIRED(wire, (guint){0}), wire->node_offset,
                                        1};
        ARRAY_ADD(remedy->receipts, receipt);
    }
}

void remedy_forget_kept(void)
{
    EACH (struct remedy, remedy, kept.remedies)
        remedy_clear(remedy);
    g_clear_pointer(&kept.remedies, g_array_unref);
}

/* A share is a list of items, each of which follows its kind. */
enum item {
    ITEM_END,
    ITEM_RULE,
    ITEM_RECEIPT,
    ITEM_EDIT
};

static struct wire *begin_item(struct wire *wire, enum item item)
{
    (void)WIRED(wire, (uint8_t)item);
    return wire;
}

void remedy_put_shares(struct wire *wires, const struct remedy *remedy, const struct graph *graph)
{
    struct edit_reader reader = {.remedy = remedy};
    EACH (struct receipt, receipt, remedy->receipts)
        WIRE(begin_item(&wires[receipt->shard], ITEM_RECEIPT), *receipt);
    for (const struct edit *edit; (edit = remedy_next_edit(&reader));) {
        const guint shard = graph_shard_of(graph, reader.node);
        if (shard) {
            WIRE(begin_item(&wires[shard], ITEM_EDIT), reader.node);
            (void)WIRED(&wires[shard], *edit);
        }
    }
    for (guint shard = 1; shard < graph->team.size; shard++) {
        EACH (struct edit, rule, remedy->rules)
            WIRE(begin_item(&wires[shard], ITEM_RULE), *rule);
        begin_item(&wires[shard], ITEM_END);
    }
}

struct remedy remedy_take_share(struct wire *wire)
{
    struct remedy remedy = {0};
    for (enum item item; (item = WIRED(wire, (uint8_t){0})) != ITEM_END;) {
        if (item == ITEM_RECEIPT) {
            const struct receipt receipt = WIRED(wire, (struct receipt){0});
            remedy_add_copy(&remedy, &g_array_index(kept.remedies, struct remedy, receipt.number),
                            receipt.by, receipt.factor);
            continue;
        }
        const uint32_t node = item == ITEM_EDIT ? WIRED(wire, (uint32_t){0}) : ORIGIN;
        const struct edit edit = WIRED(wire, (struct edit){0});
        if (item == ITEM_EDIT)
            remedy_edit(&remedy, node, edit.change, edit.value);
        else
            remedy_rule(&remedy, edit.target, edit.change, edit.value);
    }
    return remedy;
}
