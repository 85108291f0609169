#include "tools/analysis/analysis.h"

#include "tools/analysis/overview.h"
#include "tools/arrays.h"
#include "tools/output/units.h"

#define SHARE_WORTH_SAYING 0.02        /* of steady state */
#define ONE_OFF_SHARE_WORTH_SAYING 0.1 /* of the run; a longer run would shrink it */

struct crew {
    const struct analysis *const *analyses;
    GPtrArray *states;
    bool reads_timelines;
    struct overview overview;
    struct sharing *sharing;
};

static bool visit_memory(struct crew *crew, const struct process *process, GError **error)
{
    struct db *db = db_open(process->file);
    for (guint i = 0; crew->analyses[i]; i++)
        if (crew->analyses[i]->visit_memory)
            crew->analyses[i]->visit_memory(crew->states->pdata[i], db, process);
    return db_close(db, error);
}

static bool visit_timeline(struct crew *crew, const struct process *process, GError **error)
{
    struct db *db = db_open(process->file);
    struct timeline *timeline =
        crew->reads_timelines ? timeline_read(db, process, crew->sharing) : NULL;
    if (timeline)
        overview_add(&crew->overview, timeline);
    for (guint i = 0; crew->analyses[i]; i++) {
        if (crew->analyses[i]->visit_tables)
            crew->analyses[i]->visit_tables(crew->states->pdata[i], db, process);
        if (crew->analyses[i]->visit_timeline)
            crew->analyses[i]->visit_timeline(crew->states->pdata[i], timeline);
    }
    g_clear_pointer(&timeline, timeline_free);
    return db_close(db, error);
}

void study_add(struct study *study, struct finding finding)
{
    const struct document *document = study->document;
    double least = finding.is_one_off ? ONE_OFF_SHARE_WORTH_SAYING * (double)document->wall_ns
                                      : SHARE_WORTH_SAYING * (double)document->steady_ns;
    bool is_large = finding.saving_ns == SAVING_UNKNOWN || (double)finding.saving_ns >= least;
    if (finding.saving_ns != 0 && (study->wants_all || (is_large && !finding.is_minor))) {
        g_array_append_val(document->findings, finding);
    } else {
        study->hidden += finding.saving_ns != 0;
        finding_clear(&finding);
    }
}

static int by_saving(gconstpointer a, gconstpointer b)
{
    const struct finding *left = a;
    const struct finding *right = b;
    int order = COMPARE(right->saving_ns, left->saving_ns);
    return order ? order : strcmp(left->message, right->message);
}

static void conclude(const struct study *study)
{
    struct document *document = study->document;
    g_array_sort(document->findings, by_saving);
    if (document->findings->len == 0 && study->gpu_processes > 0)
        document_say(document->closing, "No finding would save %g%% of steady state or more.",
                     100 * SHARE_WORTH_SAYING);
    else if (document->findings->len == 0)
        document_say(document->closing, "No findings.");
    if (study->hidden)
        document_say(document->closing, "--all shows %s.",
                     words_of(study->hidden, "smaller finding", "smaller findings").text);
}

bool study_run(struct study *study, const struct analysis *const *analyses, GError **error)
{
    const struct selection *selection = study->selection;
    struct crew crew = {analyses, g_ptr_array_new(), false, overview_new(), NULL};
    for (; *analyses; analyses++) {
        g_ptr_array_add(crew.states, (*analyses)->start());
        crew.reads_timelines |= (*analyses)->visit_timeline != NULL;
    }
    bool ok = true;
    if (selection->memory)
        EACH (const struct process, process, selection->memory->processes)
            ok = ok && visit_memory(&crew, process, error);
    if (selection->timeline) {
        crew.sharing = sharing_new(selection->timeline);
        EACH (const struct process, process, selection->timeline->processes)
            ok = ok && visit_timeline(&crew, process, error);
        sharing_free(crew.sharing);
    } else {
        document_say(
            study->document->warnings,
            "this is a memory pass alone, so there are no times and no savings; record the "
            "same command without --memory into the same trace");
    }
    if (crew.reads_timelines) {
        study->document->findings = ARRAY_OF(struct finding);
        study->gpu_processes = crew.overview.gpu_processes;
        overview_tell(&crew.overview, study->document);
    }
    for (guint i = 0; crew.analyses[i]; i++)
        crew.analyses[i]->finish(crew.states->pdata[i], study);
    if (crew.reads_timelines)
        conclude(study);
    overview_clear(&crew.overview);
    g_ptr_array_unref(crew.states);
    return ok;
}
