#include "tools/analyses/analysis.h"

#include <malloc.h>
#include <sys/stat.h>

#include "tools/analyses/summary/overview.h"
#include "tools/base/arrays.h"
#include "tools/trace/runs.h"
#include "tools/trace/filter.h"
#include "tools/base/progress.h"
#include "tools/base/task.h"
#include "tools/engine/distributed/workers.h"

#define BYTES_PER_THREAD (48 << 20) /* of timelines that are read ahead */
#define BYTES_AHEAD_MOST (1 << 30)
#define BYTES_PER_STORED_BYTE 4      /* in a timeline and its graph, roughly */
#define REUSED_BYTES_MOST (32 << 20) /* of an array; malloc takes no more */

enum stage {
    STAGE_GRAPH,
    STAGE_IN_TURN, /* all analyses that do not visit apart */
    STAGE_SURVEY,
    STAGE_APART /* one for each that does */
};

struct crew {
    struct study *study;
    const struct analysis *const *analyses;
    GPtrArray *states;
    GArray *apart; /* guint: the indices of those that visit apart */
    bool reads_timelines;
    struct overview overview;
    struct sharing *sharing;
    int64_t *bytes; /* that each process will take */
    GError *error;
};

struct visit {
    const struct process *process;
    struct db *db;
    struct timeline *timeline; /* or NULL */
    struct links *part;
    void **gathered; /* by analysis */
};

static bool visit_memory(struct crew *crew, const struct process *process, GError **error)
{
    struct db *db = db_open(process->file);
    filter_rows(crew->study->selection->filter, db, process);
    for (guint i = 0; crew->analyses[i]; i++)
        if (crew->analyses[i]->visit_memory)
            crew->analyses[i]->visit_memory(crew->states->pdata[i], db, process);
    return db_close(db, error);
}

static void *prepare(void *state, guint index)
{
    const struct crew *crew = state;
    const struct selection *selection = crew->study->selection;
    const struct process *process = run_leader(selection->timeline) + index;
    if (!team_helpers())
        run_read_ahead(selection->timeline, index + 2 * task_threads());
    struct visit *visit = g_new(struct visit, 1);
    *visit = (struct visit){process, db_open(process->file),
                            .gathered = g_new0(void *, crew->states->len)};
    if (crew->reads_timelines) {
        visit->timeline =
            team_read(selection_whole(selection)->timeline, index, visit->db, process);
        if (!visit->timeline)
            visit->timeline = timeline_read(visit->db, process, crew->sharing);
        filter_timeline(selection->filter, visit->timeline);
        visit->part = links_make_part(crew->study->links, visit->timeline);
    }
    filter_rows(selection->filter, visit->db, process);
    for (guint i = 0; crew->analyses[i]; i++)
        if (crew->analyses[i]->gather)
            visit->gathered[i] = crew->analyses[i]->gather(visit->db, process);
    return visit;
}

static bool visit_in_turn(struct crew *crew, struct visit *visit)
{
    for (guint i = 0; crew->analyses[i]; i++) {
        const struct analysis *analysis = crew->analyses[i];
        if (analysis->take)
            analysis->take(crew->states->pdata[i], visit->gathered[i], visit->process);
        if (analysis->visit_tables)
            analysis->visit_tables(crew->states->pdata[i], visit->db, visit->process);
        if (analysis->visit_timeline && !analysis->visits_apart)
            analysis->visit_timeline(crew->states->pdata[i], visit->timeline);
    }
    return db_check(visit->db, &crew->error);
}

static bool pass(void *state, void *made, guint stage)
{
    struct crew *crew = state;
    struct visit *visit = made;
    if (stage == STAGE_IN_TURN)
        return visit_in_turn(crew, visit);
    if (!visit->timeline)
        return true;
    if (stage == STAGE_GRAPH) {
        links_take(crew->study->links, visit->part, visit->timeline);
    } else if (stage == STAGE_SURVEY) {
        host_codes_add(crew->study->host_codes, visit->timeline);
        overview_add(&crew->overview, visit->timeline);
    } else {
        guint i = g_array_index(crew->apart, guint, stage - STAGE_APART);
        crew->analyses[i]->visit_timeline(crew->states->pdata[i], visit->timeline);
    }
    return true;
}

static void drop(void *state, void *made)
{
    struct visit *visit = made;
    (void)state;
    g_clear_pointer(&visit->timeline, timeline_free);
    db_close(visit->db, NULL);
    g_free(visit->gathered);
    g_free(visit);
    progress_add(1);
}

static int64_t bytes_of(void *state, guint index)
{
    return ((const struct crew *)state)->bytes[index];
}

/* By the size of its file, which it may share with others. Returns the most. */
static int64_t guess_bytes(struct crew *crew)
{
    const struct selection *selection = crew->study->selection;
    const struct run *run = selection->timeline;
    g_autoptr(GHashTable) sharers = g_hash_table_new(NULL, NULL);
    int64_t most = 0;
    EACH (const struct process, process, selection_whole(selection)->timeline->processes)
        g_hash_table_insert(sharers, (gpointer)process->file,
                            AS_POINTER(AS_NUMBER(g_hash_table_lookup(sharers, process->file)) + 1));
    crew->bytes = g_new0(int64_t, run->processes->len);
    for (guint i = 0; crew->reads_timelines && i < run->processes->len; i++) {
        const char *file = run_leader(run)[i].file;
        struct stat info;
        if (stat(file, &info) == 0)
            crew->bytes[i] = BYTES_PER_STORED_BYTE * info.st_size /
                             MAX(1, AS_NUMBER(g_hash_table_lookup(sharers, file)));
        most = MAX(most, crew->bytes[i]);
    }
    return most;
}

static bool visit_timelines(struct crew *crew, GError **error)
{
    const struct selection *selection = crew->study->selection;
    const guint count = selection->timeline->processes->len;
    const guint threads = task_threads() + team_helpers();
    /* Fresh pages for each of many small timelines would cost more than reading it. */
    if (guess_bytes(crew) < REUSED_BYTES_MOST) {
        mallopt(M_MMAP_THRESHOLD, REUSED_BYTES_MOST);
        mallopt(M_TRIM_THRESHOLD, 2 * REUSED_BYTES_MOST);
    }
    crew->sharing = sharing_new(selection_whole(selection)->timeline);
    progress_start("reading processes", count);
    pipeline_run(&(struct pipeline){crew, count, STAGE_APART + crew->apart->len, threads, prepare,
                                    pass, drop, bytes_of,
                                    MIN((int64_t)threads * BYTES_PER_THREAD, BYTES_AHEAD_MOST)});
    sharing_free(crew->sharing);
    g_free(crew->bytes);
    malloc_trim(0);
    if (crew->error)
        g_propagate_error(error, crew->error);
    return !crew->error;
}

static bool visit_runs(struct crew *crew, GError **error)
{
    const struct selection *selection = crew->study->selection;
    bool ok = true;
    if (selection->memory)
        EACH (const struct process, process, selection->memory->processes)
            ok = ok && visit_memory(crew, process, error);
    if (!selection->timeline) {
        document_say(
            crew->study->document->warnings,
            "this is a memory pass alone, so there are no times and no savings; record the "
            "same command without --memory into the same trace");
        return ok;
    }
    return ok && visit_timelines(crew, error);
}

static void open_study(struct study *study)
{
    const struct run *run = study->selection->timeline;
    study->document->findings = ARRAY_OF(struct finding);
    study->links = run ? links_new(run, study->wants_path) : NULL;
    study->host_codes = host_codes_new();
    study->bounds = g_hash_table_new(NULL, NULL);
}

static void close_study(struct study *study)
{
    study_conclude(study);
    g_clear_pointer(&study->links, links_free);
    host_codes_free(study->host_codes);
    g_hash_table_destroy(study->bounds);
}

static void finish_all(const struct crew *crew, bool early)
{
    for (guint i = 0; crew->analyses[i]; i++)
        if (crew->analyses[i]->finishes_early == early)
            crew->analyses[i]->finish(crew->states->pdata[i], crew->study);
}

static void *finish_links(void *links)
{
    links_finish(links);
    return NULL;
}

bool study_run(struct study *study, const struct analysis *const *analyses, GError **error)
{
    struct crew crew = {study, analyses, g_ptr_array_new(), ARRAY_OF(guint),
                        .overview = overview_new()};
    for (; *analyses; analyses++) {
        if ((*analyses)->visits_apart)
            g_array_append_val(crew.apart, crew.states->len);
        g_ptr_array_add(crew.states, (*analyses)->start ? (*analyses)->start(study) : NULL);
        crew.reads_timelines |= (*analyses)->visit_timeline != NULL;
    }
    if (crew.reads_timelines)
        open_study(study);
    bool ok = visit_runs(&crew, error);
    GThread *task = study->links ? task_start(finish_links, study->links) : NULL;
    if (study->links)
        overview_tell(&crew.overview, study);
    finish_all(&crew, true);
    task_finish(task);
    finish_all(&crew, false);
    if (crew.reads_timelines)
        close_study(study);
    progress_stop();
    g_array_unref(crew.apart);
    overview_clear(&crew.overview);
    g_ptr_array_unref(crew.states);
    return ok;
}
