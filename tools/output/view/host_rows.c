/* The rows of a process's host side: NVTX ranges, OpenACC constructs, and each thread's calls with
 * the code between them. */
#include "tools/base/arrays.h"
#include "tools/db/schema.h"
#include "tools/output/view/scene.h"

#define THREAD_ROWS_MAX 32  /* further threads share a row */
#define LEVELS_MAX 16       /* of ranges within each other; deeper ones are left out */
#define SAMPLES_WEIGHED 64  /* of one stretch of host code */
#define SAMPLES_TO_SETTLE 2 /* in a row, in one function */

struct span {
    int64_t start, end;
    int64_t thread; /* -1 for a range that belongs to none */
    int64_t order;  /* among those that start together */
    int64_t bytes;
    uint32_t label;
};

struct host {
    struct scene *scene;
    const struct timeline *timeline;
    GHashTable *strings;
    GArray *ranges, *constructs; /* spans */
};

const char *host_rows_given_name(const struct timeline *timeline, const char *kind, int64_t handle)
{
    const char *name = NULL;
    sqlite3_stmt *row =
        DB_QUERY(timeline->db,
                 "SELECT s.text FROM resource_name x LEFT JOIN string s ON s.id = x.name "
                 "WHERE x.handle = ?2 AND " STRING("x.kind") " = ?3 AND " OF_PROCESS("x.id"),
                 INT(timeline->process->base), INT(handle), TEXT(kind));
    while (db_next(timeline->db, row))
        name = db_text(row, 0);
    return name;
}

static const char *string_of(const struct host *host, int64_t id)
{
    return g_hash_table_lookup(host->strings, AS_POINTER(id));
}

/* The cells begin with a start and a duration, which is -1 if it never ended. */
static void add_span(struct host *host, GArray *spans, const int64_t *cells, struct span span)
{
    const struct process *process = host->timeline->process;
    if (cells[0] < process->start || cells[0] > TIME_MAX)
        return;
    span.start = cells[0];
    span.end = cells[1] < 0 ? process->end : cells[0] + MIN(cells[1], DURATION_MAX);
    span.order = spans->len;
    if (scene_shows(host->timeline, span.start, span.end))
        g_array_append_val(spans, span);
}

static void add_range(void *state, const int64_t *cells)
{
    struct host *host = state;
    const char *name = string_of(host, cells[3]);
    struct label label = {name ? name : "unnamed", string_of(host, cells[4]), NULL, HUE_RANGE};
    add_span(host, host->ranges, cells,
             (struct span){.thread = cells[2], .label = scene_label(host->scene, label)});
}

static void add_construct(void *state, const int64_t *cells)
{
    struct host *host = state;
    const char *kind = string_of(host, cells[3]);
    const char *construct = string_of(host, cells[4]);
    struct label label = {construct ? construct : kind, kind,
                          site_of(host->timeline->sites, cells[5]), HUE_RANGE};
    label.name = label.name ? label.name : "OpenACC";
    add_span(host, host->constructs, cells,
             (struct span){
                 .thread = cells[2], .bytes = cells[6], .label = scene_label(host->scene, label)});
}

static int by_thread_and_start(gconstpointer a, gconstpointer b)
{
    const struct span *left = a;
    const struct span *right = b;
    return left->thread != right->thread ? COMPARE(left->thread, right->thread)
           : left->start != right->start ? COMPARE(left->start, right->start)
           : left->end != right->end     ? COMPARE(right->end, left->end)
                                         : COMPARE(left->order, right->order);
}

/* Puts each span on the first level that is free, which for nested ones is their depth. */
static void stack_spans(struct host *host, const struct span *first, const struct span *end,
                        enum row_kind kind, const char *title)
{
    struct row *levels[LEVELS_MAX] = {0};
    int64_t taken_until[LEVELS_MAX] = {0};
    for (const struct span *span = first; span < end; span++) {
        int level = 0;
        while (level < LEVELS_MAX && taken_until[level] > span->start)
            level++;
        if (level == LEVELS_MAX) {
            host->scene->deep_ranges++;
            continue;
        }
        if (!levels[level])
            levels[level] =
                scene_add_row(host->scene, host->timeline->process, kind, "%s", level ? "" : title);
        taken_until[level] = span->end;
        scene_add_mark(host->scene, levels[level],
                       (struct mark){span->start, span->end, span->label, .bytes = span->bytes});
    }
}

static void add_spans(struct host *host, GArray *spans, enum row_kind kind, const char *word)
{
    g_autoptr(GHashTable) threads = g_hash_table_new(NULL, NULL);
    EACH (struct span, span, spans) {
        if (g_hash_table_size(threads) < THREAD_ROWS_MAX)
            g_hash_table_add(threads, AS_POINTER(span->thread));
        else if (!g_hash_table_contains(threads, AS_POINTER(span->thread)))
            span->thread = INT64_MAX;
    }
    array_order(spans, by_thread_and_start);
    const struct span *first = (const struct span *)(void *)spans->data;
    for (guint at = 0, end = 0; at < spans->len; at = end) {
        int64_t thread = first[at].thread;
        while (end < spans->len && first[end].thread == thread)
            end++;
        g_autofree char *title = thread < 0            ? g_strdup_printf("%s start/end", word)
                                 : thread == INT64_MAX ? g_strdup_printf("%s, others", word)
                                 : thread == host->timeline->process->pid
                                     ? g_strdup(word)
                                     : g_strdup_printf("%s, %" G_GINT64_FORMAT, word, thread);
        stack_spans(host, first + at, first + end, kind, title);
    }
}

static void add_annotations(struct host *host)
{
    struct db *db = host->timeline->db;
    int64_t base = host->timeline->process->base;
    db_scan(db,
            "SELECT scan(start_ns, CASE WHEN is_mark THEN 0 ELSE coalesce(duration_ns, -1) END, "
            "CASE WHEN depth IS NULL AND NOT is_mark THEN -1 ELSE thread END, name, domain) "
            "FROM main.nvtx_event WHERE " OF_PROCESS("id"),
            base, add_range, host);
    db_scan(db,
            "SELECT scan(start_ns, coalesce(duration_ns, -1), thread, kind, construct, stack, "
            "bytes) FROM main.acc_event WHERE root = id AND " OF_PROCESS("id"),
            base, add_construct, host);
    add_spans(host, host->ranges, ROW_RANGES, "NVTX");
    add_spans(host, host->constructs, ROW_OPENACC, "OpenACC");
}

static void add_thread_rows(struct scene *scene, const struct timeline *timeline)
{
    const struct process *process = timeline->process;
    struct row *others = NULL;
    int count = 0;
    EACH (const struct call, call, timeline->calls) {
        struct row **row = scene_place(scene, process, ROW_THREAD, call->thread);
        if (*row || call->is_hidden)
            continue;
        if (count++ >= THREAD_ROWS_MAX) {
            others = others ? others : scene_add_row(scene, process, ROW_THREAD, "other threads");
            *row = others;
            scene->folded_threads++;
            continue;
        }
        const char *name = host_rows_given_name(timeline, "thread", call->thread);
        if (!name && call->thread == process->pid)
            name = "main thread";
        *row = name ? scene_add_row(scene, process, ROW_THREAD, "%s", name)
                    : scene_add_row(scene, process, ROW_THREAD, "thread %u", call->thread);
    }
}

/* Where most samples of that stretch are, or NULL. */
static const struct site *busiest_site(const struct timeline *timeline, uint32_t thread,
                                       int64_t start, int64_t end)
{
    const struct host_sample *samples;
    guint count = timeline_samples(timeline, thread, start, end, &samples);
    guint step = count / SAMPLES_WEIGHED + 1;
    const struct site *busiest = NULL;
    int most = 0;
    for (guint i = 0; i < count; i += step) {
        int alike = 0;
        for (guint j = i; samples[i].site->place.function && j < count; j += step)
            alike += samples[j].site->place.function == samples[i].site->place.function;
        busiest = alike > most ? samples[i].site : busiest;
        most = MAX(most, alike);
    }
    return busiest;
}

static void add_host_code(struct scene *scene, const struct timeline *timeline, struct row *row,
                          const struct call *call, int64_t start, int64_t end)
{
    const struct site *site = busiest_site(timeline, call->thread, start, end);
    struct label label = {"host code", "after the call at this line", call_before(call)->site,
                          HUE_HOST};
    if (call->stretch == STRETCH_PAGING)
        label = (struct label){"page faults", "on managed memory", site, HUE_ALLOCATION};
    else if (site)
        label = (struct label){site->place.function, "host code, by its samples", site, HUE_HOST};
    scene_add_mark(scene, row, (struct mark){start, end, .label = scene_label(scene, label)});
}

/* The code before a call, split where the samples settle in another function. */
static void add_stretch(struct scene *scene, const struct timeline *timeline, struct row *row,
                        const struct call *call)
{
    const struct call *before = call_before(call);
    if (!before || before->thread != call->thread || call->hides_work ||
        (call->stretch != STRETCH_HOST_WORK && call->stretch != STRETCH_PAGING))
        return;
    const struct host_sample *samples;
    guint count = timeline_samples(timeline, call->thread, before->end, call->start, &samples);
    const char *settled = NULL;
    int64_t start = before->end;
    for (guint first = 0, end = 0; first < count; first = end) {
        const char *function = samples[first].site->place.function;
        while (end < count && samples[end].site->place.function == function)
            end++;
        if (!function || end - first < SAMPLES_TO_SETTLE)
            continue;
        if (settled && function != settled) {
            add_host_code(scene, timeline, row, call, start, samples[first - 1].time + 1);
            start = samples[first - 1].time + 1;
        }
        settled = function;
    }
    add_host_code(scene, timeline, row, call, start, call->start);
}

static void add_call(struct scene *scene, struct row *row, const struct call *call)
{
    static const enum hue hues[] = {
        [CALL_OTHER] = HUE_OTHER, [CALL_LAUNCH] = HUE_LAUNCH,         [CALL_COPY] = HUE_COPY,
        [CALL_SYNC] = HUE_SYNC,   [CALL_ALLOCATION] = HUE_ALLOCATION, [CALL_LOADING] = HUE_OTHER,
        [CALL_MPI] = HUE_MPI};
    bool hangs = call->is_unfinished && call->end == call->start;
    struct label label = {call->function->name,
                          hangs              ? "never returned"
                          : call->is_poll    ? "polling"
                          : call->has_failed ? "returned an error"
                                             : NULL,
                          call->site, hues[call->kind]};
    scene_add_mark(scene, row,
                   (struct mark){call->start, hangs ? row->process->end : call->end,
                                 .label = scene_label(scene, label)});
}

void host_rows_add(struct scene *scene, const struct timeline *timeline)
{
    struct host host = {scene, timeline, timeline_strings(timeline), ARRAY_OF(struct span),
                        ARRAY_OF(struct span)};
    add_annotations(&host);
    g_hash_table_destroy(host.strings);
    g_array_unref(host.ranges);
    g_array_unref(host.constructs);
    add_thread_rows(scene, timeline);
    EACH (const struct call, call, timeline->calls) {
        if (call->is_hidden)
            continue;
        struct row *row = *scene_place(scene, timeline->process, ROW_THREAD, call->thread);
        add_stretch(scene, timeline, row, call);
        add_call(scene, row, call);
    }
}
