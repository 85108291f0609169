#include "tools/engine/engine.h"

#include "tools/base/arrays.h"
#include "tools/base/units.h"
#include "tools/engine/schedule.h"
#include "tools/trace/filter.h"

#define PATH_EXCESS_WORTH_SAYING 1.02 /* times steady state */

/* Returns how many are dropped. */
static int64_t keep_findings(struct document *document,
                             bool (*keeps)(struct finding *, const void *), const void *state)
{
    GArray *findings = document->findings;
    g_autoptr(GArray) numbers = ARRAY_OF(guint); /* the new ones, or 0 */
    guint kept = 0;
    EACH (struct finding, finding, findings) {
        bool is_kept = keeps(finding, state);
        if (is_kept)
            g_array_index(findings, struct finding, kept++) = *finding;
        else
            finding_clear(finding);
        g_array_append_val(numbers, (guint){is_kept ? kept : 0});
    }
    g_array_set_size(findings, kept);
    EACH (struct finding, finding, findings) {
        for (guint i = finding->rivals ? finding->rivals->len : 0; i-- > 0;) {
            struct rival *rival = &g_array_index(finding->rivals, struct rival, i);
            rival->number = g_array_index(numbers, guint, rival->number - 1);
            if (!rival->number)
                g_array_remove_index(finding->rivals, i);
        }
        if (finding->rivals && !finding->rivals->len)
            g_clear_pointer(&finding->rivals, g_array_unref);
    }
    return numbers->len - kept;
}

/* The selection's own copy of a process of the whole run. NULL if it is hidden. */
static const struct process *shown_process(const struct selection *selection,
                                           const struct process *process)
{
    if (process && selection->timeline && filter_has_rank(selection->filter, process->rank))
        EACH (const struct process, shown, selection->timeline->processes)
            if (shown->process_id == process->process_id)
                return shown;
    return NULL;
}

static bool is_on_shown_rank(struct finding *finding, const void *state)
{
    const struct selection *selection = state;
    json_t *all = json_array();
    guint kept = 0;
    EACH (const int, rank, finding->ranks) {
        json_array_append_new(all, json_integer(*rank));
        if (filter_has_rank(selection->filter, *rank))
            g_array_index(finding->ranks, int, kept++) = *rank;
    }
    bool is_shown = kept || (!finding->ranks->len && finding->severity == SEVERITY_FAULT);
    json_object_set_new(finding->evidence, "all_ranks", all);
    g_array_set_size(finding->ranks, kept);
    finding->example.process = shown_process(selection, finding->example.process);
    return is_shown;
}

static void narrow_path(GArray *path, const struct selection *selection)
{
    const struct process *last = NULL;
    const struct process *shown = NULL;
    guint kept = 0;
    EACH (struct episode, episode, path) {
        shown = episode->process == last ? shown : shown_process(selection, episode->process);
        last = episode->process;
        episode->process = shown;
        if (shown)
            g_array_index(path, struct episode, kept++) = *episode;
    }
    g_array_set_size(path, kept);
}

static void keep_rows_of_ranks(struct table *table, const struct filter *filter)
{
    static const char *const keys[] = {"rank", "from", "to"};
    for (size_t row = json_array_size(table->rows); row-- > 0;) {
        bool has_rank = false;
        bool is_shown = false;
        for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
            const json_t *rank = table_cell(table, row, keys[i]);
            has_rank |= rank != NULL;
            is_shown |= rank && filter_has_rank(filter, (int)json_integer_value(rank));
        }
        if (has_rank && !is_shown)
            json_array_remove(table->rows, row);
    }
}

/* Gives the document the tables of the chosen ranks, but for those that need all ranks. */
static void take_tables(struct document *document, struct document *part,
                        const struct filter *filter)
{
    static const char *const across_ranks[] = {"matrix", "waiting", "waits", "critical_path", NULL};
    for (const char *const *key = across_ranks; *key; key++) {
        struct table *whole = document_find(document, *key);
        struct table *own = document_find(part, *key);
        if (whole && own) {
            keep_rows_of_ranks(whole, filter);
            json_array_clear(own->rows);
            json_array_extend(own->rows, whole->rows);
            g_clear_pointer(&own->sketch, g_free);
        }
    }
    GArray *tables = document->tables;
    document->tables = part->tables;
    part->tables = tables;
    json_object_update_missing(document->fields, part->fields);
}

/* Takes the findings from all ranks, and everything else from the ranks that the filter shows. */
static bool run_with_rank_filter(const struct analysis_context *context, GArray *instances,
                                 bool needs_part, struct document *document, GError **error)
{
    const struct selection *selection = context->selection;
    struct selection wide = *selection;
    wide.timeline = selection->whole->timeline;
    wide.memory = selection->whole->memory;
    struct analysis_context of_all = *context;
    of_all.selection = &wide;
    g_autoptr(GArray) finders = analyses_select(context);
    for (guint i = finders->len; i-- > 0;)
        if (g_array_index(finders, struct analysis_instance, i).analysis->detail != DETAIL_FINDINGS)
            g_array_remove_index(finders, i);
    if (!schedule_run(&of_all, finders, document, error))
        return false;
    int64_t dropped = keep_findings(document, is_on_shown_rank, selection);
    if (dropped)
        document_say(document->closing, "%s on other ranks only.",
                     words_of(dropped, "finding is", "findings are").text);
    document_say(document->opening,
                 "Steady state, the critical path and savings are those of all ranks.");
    if (document->path)
        narrow_path(document->path, selection);
    if (!needs_part)
        return true;
    struct document part;
    document_init(&part);
    part.wall_ns = document->wall_ns;
    struct analysis_context of_some = *context;
    of_some.has_episodes = false;
    bool ok = schedule_run(&of_some, instances, &part, error);
    take_tables(document, &part, selection->filter);
    document_clear(&part);
    return ok;
}

static bool has_timed_kernel(struct finding *finding, const void *unused)
{
    (void)unused;
    return !json_is_null(json_object_get(finding->evidence, "kernel_saving_ns"));
}

/* The memory pass has times of its own, so it is narrowed to the kernels that the timeline shows.
 */
static void keep_timed_kernels(struct document *document)
{
    struct table *kernels = document_find(document, "kernels");
    struct table *accesses = document_find(document, "accesses");
    keep_findings(document, has_timed_kernel, NULL);
    if (!kernels || !accesses)
        return;
    g_autoptr(GHashTable) timed = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t row = json_array_size(kernels->rows); row-- > 0;) {
        if (json_is_null(table_cell(kernels, row, "launches")))
            json_array_remove(kernels->rows, row);
        else
            g_hash_table_add(timed,
                             (gpointer)json_string_value(table_cell(kernels, row, "kernel")));
    }
    for (size_t row = json_array_size(accesses->rows); row-- > 0;)
        if (!g_hash_table_contains(timed, json_string_value(table_cell(accesses, row, "kernel"))))
            json_array_remove(accesses->rows, row);
}

static void qualify_verdict(struct document *document)
{
    if (!document->steady_ns)
        warnings_add(document->warnings, WARNING_FILTER_NO_STEADY_STATE,
                     "the filter leaves nothing of steady state; `warptrace "
                     "gaps` without it shows when that is");
    const struct table *path = document_find(document, "critical_path");
    double path_ns = 0;
    for (size_t row = 0; path && row < json_array_size(path->rows); row++)
        path_ns += json_number_value(table_cell(path, row, "path_ns"));
    if (path_ns > PATH_EXCESS_WORTH_SAYING * (double)document->steady_ns)
        document_say(document->opening,
                     "The critical path has all of what the filter cuts through.");
}

bool engine_run(const struct analysis_context *context, const struct analysis_instance *extra,
                struct document *document, GError **error)
{
    const struct filter *filter = context->selection->filter;
    g_autoptr(GArray) instances = analyses_select(context);
    if (extra)
        g_array_append_val(instances, *extra);
    bool ok = filter && filter->wish.ranks && context->subject != SUBJECT_SUMMARY
                  ? run_with_rank_filter(context, instances, extra || analysis_has_tables(context),
                                         document, error)
                  : schedule_run(context, instances, document, error);
    if (ok && document->findings && context->selection->timeline && filter_hides_events(filter)) {
        keep_timed_kernels(document);
        qualify_verdict(document);
    }
    return ok;
}
