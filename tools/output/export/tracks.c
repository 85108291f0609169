#include "tools/output/export/tracks.h"

#include "tools/base/arrays.h"

static void clear_lane(gpointer lane)
{
    g_array_unref(((struct track_lane *)lane)->ends);
}

GArray *tracks_new_row(void)
{
    GArray *lanes = ARRAY_OF(struct track_lane);
    g_array_set_clear_func(lanes, clear_lane);
    return lanes;
}

/* The end of the innermost slice that is open at that time, or INT64_MAX. */
static int64_t room_at(struct track_lane *lane, int64_t time)
{
    GArray *ends = lane->ends;
    while (ends->len && g_array_index(ends, int64_t, ends->len - 1) <= time)
        g_array_set_size(ends, ends->len - 1);
    return ends->len ? g_array_index(ends, int64_t, ends->len - 1) : INT64_MAX;
}

struct track_lane *tracks_place(GArray *lanes, enum stacking stacking, int64_t start, int64_t *end)
{
    const guint last = stacking == STACK_ALWAYS ? 0 : LANES_MAX - 1;
    for (guint i = 0;; i++) {
        if (i == lanes->len)
            g_array_append_val(lanes, ((struct track_lane){0, ARRAY_OF(int64_t)}));
        struct track_lane *lane = &g_array_index(lanes, struct track_lane, i);
        const int64_t room = room_at(lane, start);
        if (i == last || room == INT64_MAX || (stacking == STACK_IF_INSIDE && *end <= room)) {
            *end = MIN(*end, room);
            g_array_append_val(lane->ends, *end);
            return lane;
        }
    }
}
