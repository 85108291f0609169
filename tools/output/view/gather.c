#include "tools/output/view/gather.h"

#include "tools/base/arrays.h"
#include "tools/db/schema.h"
#include "tools/timeline/matching.h"

#define WINDOWS_MAX 256 /* of a process; later ones are shown as one */

void gathering_clear(struct gathering *gathering)
{
    g_clear_pointer(&gathering->pairing, pairing_finish);
    scene_clear(&gathering->scene);
    charts_clear(&gathering->charts);
    g_array_unref(gathering->arrows);
}

static uint32_t row_of_end(const struct scene *scene, const struct message_end *end)
{
    return scene_row_of(scene,
                        &(struct episode){end->process, .device = -1, .thread = end->thread});
}

static void add_arrow(void *state, const struct message_pair *pair)
{
    struct gathering *gathering = state;
    struct scene *scene = &gathering->scene;
    struct mark mark = {scene_time(scene, pair->send.process, pair->send.start),
                        scene_time(scene, pair->receive.process, pair->receive.end),
                        scene_label(scene, (struct label){"message", .hue = HUE_MPI}),
                        .from = row_of_end(scene, &pair->send),
                        .to = row_of_end(scene, &pair->receive),
                        .bytes = pair->bytes};
    const struct message_end *own =
        pair->send.process == gathering->timeline->process ? &pair->send : &pair->receive;
    if (mark.from && mark.to && scene_shows(gathering->timeline, own->start, own->end))
        g_array_append_val(gathering->arrows, mark);
}

static int by_start(gconstpointer a, gconstpointer b)
{
    return COMPARE(((const struct mark *)a)->start, ((const struct mark *)b)->start);
}

static void add_arrows(struct gathering *gathering, const struct timeline *timeline)
{
    gathering->timeline = timeline;
    pairing_add(gathering->pairing, timeline->db, timeline->process);
    if (!gathering->arrows->len)
        return;
    struct row *row = scene_add_row(&gathering->scene, timeline->process, ROW_MESSAGES, "messages");
    g_array_sort(gathering->arrows, by_start);
    EACH (const struct mark, mark, gathering->arrows)
        mark_write(&row->marks, mark);
    g_array_set_size(gathering->arrows, 0);
}

static struct episode episode_of(const struct scene *scene, const struct process *process,
                                 int64_t start, int64_t end)
{
    return (struct episode){process, .start = scene_time(scene, process, start),
                            .end = scene_time(scene, process, end)};
}

static void add_windows(struct scene *scene, const struct timeline *timeline)
{
    const struct process *process = timeline->process;
    sqlite3_stmt *row = DB_QUERY(timeline->db,
                                 "SELECT start_ns, coalesce(end_ns, ?2) FROM recorded_window "
                                 "WHERE " OF_PROCESS("id") " ORDER BY 1",
                                 INT(process->base), INT(process->end));
    for (int count = 0; db_next(timeline->db, row); count++) {
        struct episode window = episode_of(scene, process, db_int(row, 0), db_int(row, 1));
        if (count < WINDOWS_MAX)
            g_array_append_val(scene->windows, window);
        else
            g_array_index(scene->windows, struct episode, scene->windows->len - 1).end = window.end;
    }
}

void gathering_init(struct gathering *gathering, const struct selection *selection,
                    const struct document *document)
{
    *gathering = (struct gathering){document, .arrows = ARRAY_OF(struct mark)};
    scene_init(&gathering->scene, selection);
    charts_init(&gathering->charts);
    gathering->scene.timeline_run = selection->timeline;
    if (selection->timeline)
        gathering->pairing = pairing_new(selection->timeline, add_arrow, gathering);
}

static void visit(void *state, const struct batch *batch)
{
    struct gathering *gathering = state;
    const struct timeline *timeline = batch->timeline;
    if (!timeline) {
        charts_add_warps(&gathering->charts, batch->db, batch->process);
        return;
    }
    struct scene *scene = &gathering->scene;
    struct episode steady =
        episode_of(scene, timeline->process, timeline->steady_start, timeline->steady_end);
    g_array_append_val(scene->steady, steady);
    host_rows_add(scene, timeline);
    gpu_rows_add(scene, timeline);
    add_arrows(gathering, timeline);
    add_windows(scene, timeline);
    scene_store(scene);
    charts_add_copies(&gathering->charts, timeline);
}

static void finish(void *state, struct analysis_results *results)
{
    struct gathering *gathering = state;
    int64_t unpaired =
        gathering->pairing ? pairing_finish(g_steal_pointer(&gathering->pairing)) : 0;
    gathering->scene.unpaired =
        results->context->selection->filter ? 0 : unpaired; /* else they may be hidden */
}

struct analysis_instance gathering_analysis(struct gathering *gathering)
{
    static const struct analysis analysis = {"gather", SUBJECT_ALL,
                                             INPUT_MEMORY_PASS | INPUT_TIMELINE | INPUT_TABLES,
                                             .visit = visit, .finish = finish};
    return (struct analysis_instance){&analysis, gathering};
}

static const enum hue path_hues[PATH_KIND_COUNT] = {[PATH_KERNELS] = HUE_KERNEL,
                                                    [PATH_COPIES] = HUE_COPY,
                                                    [PATH_MEMSETS] = HUE_COPY,
                                                    [PATH_NCCL] = HUE_MPI,
                                                    [PATH_LAUNCHING] = HUE_LAUNCH,
                                                    [PATH_HOST_CODE] = HUE_HOST,
                                                    [PATH_PAGE_FAULTS] = HUE_ALLOCATION,
                                                    [PATH_UNRECORDED] = HUE_OTHER,
                                                    [PATH_MPI] = HUE_MPI,
                                                    [PATH_CUDA_CALLS] = HUE_OTHER};

void gathering_add_path(struct gathering *gathering)
{
    struct scene *scene = &gathering->scene;
    const GArray *path = gathering->document->path;
    if (!path || !path->len)
        return;
    struct row *row = scene_add_row(scene, NULL, ROW_PATH, "critical path");
    struct mark open = {0};
    EACH (const struct episode, episode, path) {
        if (episode->end < scene->from || episode->start > scene->until)
            continue;
        struct label label = {path_kind_name(episode->kind), .hue = path_hues[episode->kind]};
        struct mark mark = {episode->start, episode->end, scene_label(scene, label),
                            .to = scene_row_of(scene, episode)};
        if (mark.label == open.label && mark.to == open.to && mark.start <= open.end) {
            open.end = MAX(open.end, mark.end);
            continue;
        }
        if (open.end > open.start)
            mark_write(&row->marks, &open);
        open = mark;
    }
    if (open.end > open.start)
        mark_write(&row->marks, &open);
    scene_store(scene);
}
