/* Reads the CUDA and MPI calls into one list, in which no two of a thread overlap. */
#include "tools/analyses/debug/cuda_errors.h"
#include "tools/base/groups.h"
#include "tools/timeline/reader.h"

#define NEAR 32             /* ids */
#define TELLING_NS 50000000 /* of polling, in which samples cannot miss computing */
#define MPI_CELLS 7

struct index {
    uint32_t id, call;
};

struct event { /* of OpenACC */
    uint32_t id, root;
    enum directive directive; /* as a root */
    int line;
    const char *file;
};

struct rows {
    struct reader *reader;
    struct groups origins;
    GArray *events;
    GArray *rare_polls; /* the cells of each */
    int64_t last_end;   /* of a row with valid times */
    bool follows_hole;
};

struct origin { /* keyed by the ids of a name and a stack */
    struct group_key key;
    const struct function *function;
    const struct site *site;
};

static const char *string_of(const struct reader *reader, int64_t id)
{
    const char *text = g_hash_table_lookup(reader->strings, AS_POINTER(id));
    return text ? text : "";
}

#define CALL_COLUMNS "id, name, stack, thread, start_ns, duration_ns"

/* NULL if the row has no valid start. Until the calls are woven, `node` holds the row's id. */
static struct call *add_call(struct rows *rows, enum domain domain, const int64_t *cells)
{
    struct timeline *timeline = rows->reader->timeline;
    int64_t start = cells[4];
    int64_t duration = cells[5];
    if (start <= 0 || start < timeline->process->start || start > TIME_MAX) {
        rows->follows_hole = true;
        timeline->untimed++;
        return NULL;
    }
    if (rows->follows_hole)
        spans_add(&timeline->unknown, rows->last_end, start);
    struct origin *origin =
        groups_get(&rows->origins, (struct group_key){.kind = cells[1], .detail = cells[2]});
    if (!origin->function) {
        origin->function = function_of(domain, string_of(rows->reader, cells[1]));
        origin->site = site_of(timeline->sites, cells[2]);
    }
    bool is_unfinished = duration <= 0 || duration > DURATION_MAX;
    timeline->untimed += duration < 0;
    struct call call = {start,
                        is_unfinished ? start : start + duration,
                        origin->function,
                        origin->site,
                        (uint32_t)cells[3],
                        .node = (uint32_t)cells[0],
                        .kind = (enum call_kind)origin->function->role,
                        .is_poll = function_is(origin->function, FN_PROBES),
                        .is_unfinished = is_unfinished};
    rows->follows_hole = false;
    rows->last_end = call.end;
    return &g_array_index(g_array_append_val(timeline->calls, call), struct call,
                          timeline->calls->len - 1);
}

/* For all structs here that begin with an id. */
static int by_id(gconstpointer a, gconstpointer b)
{
    return COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

static void add_event(void *state, const int64_t *cells)
{
    struct rows *rows = state;
    const char *kind = cells[0] == cells[1] ? string_of(rows->reader, cells[2]) : "";
    struct event event = {(uint32_t)cells[0], (uint32_t)cells[1],
                          strcmp(kind, "compute_construct") == 0 ? DIRECTIVE_COMPUTE
                          : g_str_has_suffix(kind, "_data")      ? DIRECTIVE_DATA
                                                                 : DIRECTIVE_OTHER,
                          (int)cells[4], cells[4] ? string_of(rows->reader, cells[3]) : NULL};
    g_array_append_val(rows->events, event);
}

/* Their ids count from 1, with hardly a hole. */
static const struct event *find_event(const GArray *events, uint32_t id)
{
    const struct event *all = (const struct event *)(void *)events->data;
    if (id - 1 < events->len && all[id - 1].id == id)
        return &all[id - 1];
    return events->len ? bsearch(&id, all, events->len, sizeof *all, by_id) : NULL;
}

/* Until the calls are woven, `distance` holds the id of the outermost OpenACC event. */
static void add_cuda_call(void *state, const int64_t *cells)
{
    struct rows *rows = state;
    struct call *call = add_call(rows, DOMAIN_CUDA, cells);
    const struct event *event = cells[7] ? find_event(rows->events, (uint32_t)cells[7]) : NULL;
    const struct event *root = event ? find_event(rows->events, event->root) : NULL;
    if (!call)
        return;
    call->has_failed = cells[6] != 0;
    call->is_poll = cells[6] == ERROR_NOT_READY;
    if (!root)
        return;
    call->distance = root->id;
    call->directive = root->directive;
    if (event->line > 0 && event->line != call->site->place.line)
        call->site =
            site_moved(call->site, (struct place){.file = event->file, .line = event->line},
                       process_start_date(rows->reader->timeline->process));
}

static void keep_mpi_call(struct rows *rows, const int64_t *cells, bool naps)
{
    struct call *call = add_call(rows, DOMAIN_MPI, cells);
    if (call) {
        call->is_poll |= cells[6] != 0;
        call->naps = naps;
    }
}

/* Polls count as waiting only where the thread did little else between them. */
static void add_mpi_call(void *state, const int64_t *cells)
{
    struct rows *rows = state;
    int64_t inside_ns = cells[6];
    if (inside_ns && inside_ns < cells[5] / 10)
        g_array_append_vals(rows->rare_polls, cells, MPI_CELLS);
    else
        keep_mpi_call(rows, cells, false);
}

struct polling { /* keyed by stack */
    struct group_key key;
    double ns, cpu_ns;
};

/* Or slept, as the samples show. */
static void add_sleepy_polls(struct rows *rows)
{
    const struct timeline *timeline = rows->reader->timeline;
    struct groups places = groups_new(sizeof(struct polling));
    const guint count = timeline->is_sampled ? rows->rare_polls->len : 0;
    for (guint at = 0; at < count; at += MPI_CELLS) {
        const int64_t *cells = &g_array_index(rows->rare_polls, int64_t, at);
        const struct host_sample *samples;
        struct polling *place = groups_get(&places, (struct group_key){.kind = cells[2]});
        int64_t start = CLAMP(cells[4], 0, TIME_MAX);
        place->ns += (double)cells[5];
        for (guint i = timeline_samples(timeline, (uint32_t)cells[3], start,
                                        start + MIN(cells[5], DURATION_MAX), &samples);
             i-- > 0;)
            place->cpu_ns += (double)samples[i].cpu_ns;
    }
    for (guint at = 0; at < count; at += MPI_CELLS) {
        const int64_t *cells = &g_array_index(rows->rare_polls, int64_t, at);
        const struct polling *place = groups_get(&places, (struct group_key){.kind = cells[2]});
        rows->follows_hole = false;
        if (place->ns >= TELLING_NS && place->cpu_ns < place->ns / 4)
            keep_mpi_call(rows, cells, true);
    }
    groups_clear(&places);
}

static enum api api_of(const struct call *call)
{
    return call->kind == CALL_MPI ? API_MPI : API_CUDA;
}

static bool ends_polling(const struct call *polls, const struct call *call)
{
    int64_t nap_ns = polls->naps && polls->site == call->site ? polls->end - polls->start : 0;
    return polls->is_poll && api_of(polls) == api_of(call) &&
           call->start - polls->end < HOST_WORK_MIN_NS + 2 * nap_ns &&
           (call->kind == CALL_MPI || call_is(call, FN_POLLS));
}

/* True if `call` has become part of the thread's last one. */
static bool absorb(struct timeline *timeline, struct call *last, const struct call *call)
{
    if (last->is_unfinished) { /* its end is lost, or it is the MPI call around this one */
        spans_add(&timeline->unknown, last->start, call->start);
        last->end = call->start;
    } else if (call->start < last->end) {
        last->end = MAX(last->end, call->end);
        return true;
    } else if (ends_polling(last, call)) {
        last->end = call->end;
        last->function = call->function;
        last->site = call->site;
        last->is_poll = call->is_poll;
        last->kind = call->kind == CALL_MPI ? CALL_MPI : CALL_SYNC;
        return true;
    }
    return false;
}

static void weave(struct reader *reader)
{
    GArray *calls = reader->timeline->calls;
    g_autoptr(GHashTable) lasts = g_hash_table_new(NULL, NULL); /* by thread */
    guint kept = 0;
    struct call *last = NULL;
    EACH (const struct call, row, calls) {
        struct call call = *row;
        struct call *all = &g_array_index(calls, struct call, 0);
        if (last && last->thread != call.thread) {
            g_hash_table_insert(lasts, AS_POINTER(last->thread), last);
            last = g_hash_table_lookup(lasts, AS_POINTER(call.thread));
        }
        if (!last || !absorb(reader->timeline, last, &call)) {
            all[kept] = call;
            all[kept].node = call.distance; /* for the next call to compare with */
            all[kept].continues_directive = last && call.distance && call.distance == last->node;
            all[kept].distance = last ? (uint32_t)(all + kept - last) : 0;
            last = all + kept++;
        }
        g_array_append_val(reader->indices[api_of(&call)],
                           ((struct index){call.node, (uint32_t)(last - all)}));
    }
    g_array_set_size(calls, kept);
}

void calls_read(struct reader *reader)
{
    struct db *db = reader->timeline->db;
    GArray *calls = reader->timeline->calls;
    struct rows rows = {reader, groups_new(sizeof(struct origin)), .events = ARRAY_OF(struct event),
                        .rare_polls = ARRAY_OF(int64_t)};
    db_scan(db, "SELECT scan(id, root, kind, file, line) FROM acc_event WHERE " OF_PROCESS("id"),
            reader->base, add_event, &rows);
    db_scan(db,
            "SELECT scan(" CALL_COLUMNS
            ", result, acc_event) FROM cuda_call WHERE " OF_PROCESS("id"),
            reader->base, add_cuda_call, &rows);
    array_order(calls, by_int64);
    guint sorted = calls->len;
    rows.last_end = 0;
    db_scan(db, "SELECT scan(" CALL_COLUMNS ", inside_ns) FROM mpi_call WHERE " OF_PROCESS("id"),
            reader->base, add_mpi_call, &rows);
    array_merge(calls, sorted, by_int64);
    sorted = calls->len;
    add_sleepy_polls(&rows);
    array_merge(calls, sorted, by_int64);
    g_array_unref(rows.rare_polls);
    groups_clear(&rows.origins);
    g_array_unref(rows.events);
    for (enum api api = API_CUDA; api <= API_MPI; api++)
        reader->indices[api] = ARRAY_OF(struct index);
    weave(reader);
    for (enum api api = API_CUDA; api <= API_MPI; api++)
        array_order(reader->indices[api], by_id);
}

/* Ids are mostly asked for in order, so the search starts near the last one. */
struct call *calls_find(struct reader *reader, enum api api, int64_t id)
{
    const GArray *indices = reader->indices[api];
    const struct index *all = (const struct index *)(void *)indices->data;
    const struct index wanted = {(uint32_t)id, 0};
    if (!id || !indices->len)
        return NULL;
    const struct index *found = all + reader->last_found[api];
    for (int step = 0; step < NEAR && found->id != wanted.id; step++) {
        bool is_later = found->id < wanted.id;
        found += is_later ? found + 1 < all + indices->len : -(found > all);
    }
    if (found->id != wanted.id)
        found = bsearch(&wanted, all, indices->len, sizeof wanted, by_id);
    if (!found)
        return NULL;
    reader->last_found[api] = (guint)(found - all);
    return &g_array_index(reader->timeline->calls, struct call, found->call);
}

/* Measured beside an H100, as the time that a recorded loop of such calls takes longer. */
int64_t call_overhead_ns(const struct call *call)
{
    if (call->kind == CALL_MPI)
        return 60;
    return call->has_work ? (call->blocks ? 2400 : 1400) : call->kind == CALL_SYNC ? 1000 : 400;
}
