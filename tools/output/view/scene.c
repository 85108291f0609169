#include "tools/output/view/scene.h"

#include "tools/base/arrays.h"
#include "tools/trace/filter.h"

#define HELD_BYTES_MAX (64 << 20)
#define ANY INT64_MIN /* the number of the first place of a kind */

struct numbered_label { /* keyed by all of a label */
    struct group_key key;
    uint32_t number; /* from 1 */
};

struct row_place { /* keyed by process, kind and number */
    struct group_key key;
    struct row *row;
};

static void free_row(gpointer data)
{
    struct row *row = data;
    g_clear_pointer(&row->marks.bytes, g_byte_array_unref);
    g_free(row->title);
    g_free(row);
}

void scene_init(struct scene *scene, const struct selection *selection)
{
    *scene = (struct scene){.rows = g_ptr_array_new_with_free_func(free_row),
                            .places = groups_new(sizeof(struct row_place)),
                            .labels = groups_new(sizeof(struct numbered_label)),
                            .windows = ARRAY_OF(struct episode),
                            .steady = ARRAY_OF(struct episode),
                            .until = MARK_TIME_MAX};
    const struct filter *filter = selection->filter;
    if (filter && filter->wish.has_time) {
        scene->from = filter->wish.from_ns;
        scene->until = MIN(filter->wish.until_ns, MARK_TIME_MAX);
    }
}

void scene_clear(struct scene *scene)
{
    g_ptr_array_unref(scene->rows);
    groups_clear(&scene->places);
    groups_clear(&scene->labels);
    g_array_unref(scene->windows);
    g_array_unref(scene->steady);
    sequence_clear(&scene->spilled);
}

int64_t scene_time(const struct scene *scene, const struct process *process, int64_t time)
{
    double since = run_time(scene->timeline_run, process, CLAMP(time, 0, INT64_MAX / 2));
    return (int64_t)CLAMP(since, 0, (double)MARK_TIME_MAX);
}

struct row *scene_add_row(struct scene *scene, const struct process *process, enum row_kind kind,
                          const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    struct row *row = g_new(struct row, 1);
    *row = (struct row){scene->rows->len + 1, kind, process, g_strdup_vprintf(format, arguments),
                        .marks.bytes = g_byte_array_new()};
    va_end(arguments);
    g_ptr_array_add(scene->rows, row);
    struct row **first = scene_place(scene, process, kind, ANY);
    *first = *first ? *first : row;
    return row;
}

void scene_add_mark(const struct scene *scene, struct row *row, struct mark mark)
{
    mark.start = scene_time(scene, row->process, mark.start);
    mark.end = scene_time(scene, row->process, mark.end);
    mark_write(&row->marks, &mark);
}

struct row **scene_place(struct scene *scene, const struct process *process, enum row_kind kind,
                         int64_t number)
{
    struct row_place *place =
        groups_get(&scene->places, (struct group_key){process, NULL, kind, number});
    return &place->row;
}

static uint32_t find_row(const struct scene *scene, const struct process *process,
                         enum row_kind kind, int64_t number)
{
    const struct row_place *place =
        groups_find(&scene->places, (struct group_key){process, NULL, kind, number});
    return place && place->row ? place->row->id : 0;
}

uint32_t scene_row_of(const struct scene *scene, const struct episode *episode)
{
    const struct process *process = episode->process;
    uint32_t id = 0;
    if (episode->device >= 0 && episode->stream >= 0)
        id = find_row(scene, process, ROW_STREAM, stream_number(episode->device, episode->stream));
    if (!id && episode->device >= 0)
        id = find_row(scene, process, ROW_IDLE, episode->device);
    id = id ? id : find_row(scene, process, ROW_THREAD, episode->thread);
    id = id ? id : find_row(scene, process, ROW_THREAD, ANY);
    return id ? id : find_row(scene, process, ROW_STREAM, ANY);
}

uint32_t scene_label(struct scene *scene, struct label label)
{
    struct numbered_label *known =
        groups_get(&scene->labels,
                   (struct group_key){label.name, label.detail, AS_NUMBER(label.site), label.hue});
    if (!known->number)
        known->number = scene->labels.all->len;
    return known->number - 1;
}

struct label scene_label_at(const struct scene *scene, uint32_t index)
{
    const struct group_key *key = scene->labels.all->pdata[index];
    return (struct label){key->first, key->second, AS_POINTER(key->kind), (enum hue)key->detail};
}

static void put_away(struct scene *scene, struct row *row)
{
    row->offset = scene->spilled.len;
    for (guint i = 0; i < row->size; i++)
        SEQUENCE_ADD(&scene->spilled, row->marks.bytes->data[i]);
    g_clear_pointer(&row->marks.bytes, g_byte_array_unref);
}

void scene_store(struct scene *scene)
{
    for (; scene->stored < scene->rows->len; scene->stored++) {
        struct row *row = scene->rows->pdata[scene->stored];
        row->size = row->marks.bytes->len;
        if (scene->held_bytes + row->size > HELD_BYTES_MAX)
            put_away(scene, row);
        else
            scene->held_bytes += row->size;
    }
}

GBytes *scene_load(const struct scene *scene, const struct row *row)
{
    if (row->marks.bytes)
        return g_bytes_new_static(row->marks.bytes->data, row->size);
    uint8_t *bytes = g_malloc(row->size);
    sequence_read(&scene->spilled, row->offset, row->size, bytes);
    return g_bytes_new_take(bytes, row->size);
}
