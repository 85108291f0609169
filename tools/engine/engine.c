#include "tools/engine/internal.h"

#define PATH_EXCESS_WORTH_SAYING 1.02 /* times steady state */

/* Returns the selection's copy of a process of the whole run, or NULL if the filter hides it. */
static const struct process *shown_process(const struct selection *selection,
                                           const struct process *process)
{
    const struct run *run = selection->runs[PASS_TIMELINE];
    if (process && run && filter_has_rank(selection->filter, process->rank))
        EACH (const struct process, shown, run->processes)
            if (shown->process_id == process->process_id)
                return shown;
    return NULL;
}

/* Leaves the finding only the ranks that the filter shows. False if that hides the finding. */
static bool narrow_finding(struct finding *finding, const struct selection *selection)
{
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

/* Returns the number of findings that it drops. */
static int64_t narrow_findings(GArray *findings, const struct selection *selection)
{
    g_autoptr(GArray) numbers = ARRAY_OF(guint); /* each finding's new number, or 0 */
    guint kept = 0;
    EACH (struct finding, finding, findings) {
        bool is_kept = narrow_finding(finding, selection);
        if (is_kept)
            g_array_index(findings, struct finding, kept++) = *finding;
        else
            finding_clear(finding);
        g_array_append_val(numbers, (guint){is_kept ? kept : 0});
    }
    g_array_set_size(findings, kept);
    EACH (struct finding, finding, findings) {
        g_autoptr(GArray) all = g_steal_pointer(&finding->competitors);
        EACH (struct competitor, competitor, all)
            if ((competitor->number = g_array_index(numbers, guint, competitor->number - 1)))
                ARRAY_ADD(finding->competitors, *competitor);
    }
    return numbers->len - kept;
}

static void narrow_path(GArray *path, const struct selection *selection)
{
    const struct process *last = NULL;
    const struct process *shown = NULL;
    guint kept = 0;
    EACH (struct interval, interval, path) {
        shown = interval->process == last ? shown : shown_process(selection, interval->process);
        last = interval->process;
        interval->process = shown;
        if (shown)
            g_array_index(path, struct interval, kept++) = *interval;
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

/* Gives the document the tables of `part`, which covers the chosen ranks. Tables that can be
 * computed only from all ranks are kept, and lose the rows of other ranks. */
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
            g_clear_pointer(&own->diagram, g_free);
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
    memcpy(wide.runs, selection->whole->runs, sizeof wide.runs);
    struct analysis_context of_all = *context;
    of_all.selection = &wide;
    g_autoptr(GArray) finders = analyses_select(context);
    for (guint i = finders->len; i-- > 0;)
        if (g_array_index(finders, struct analysis_instance, i).analysis->detail != DETAIL_FINDINGS)
            g_array_remove_index(finders, i);
    if (!schedule_run(&of_all, finders, document, error))
        return false;
    int64_t dropped = narrow_findings(document->findings, selection);
    if (dropped)
        document_say(document->closing, "%s on other ranks only.",
                     words_of(dropped, "finding is", "findings are").text);
    document_say(document->opening,
                 "Steady state, the critical path and savings are those of all ranks.");
    if (document->path)
        narrow_path(document->path, selection);
    if (!needs_part)
        return true;
    SCOPED(document) part;
    document_init(&part);
    part.wall_ns = document->wall_ns;
    struct analysis_context of_some = *context;
    of_some.has_intervals = false;
    bool ok = schedule_run(&of_some, instances, &part, error);
    take_tables(document, &part, selection->filter);
    return ok;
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
    bool ok = filter && filter->options.ranks && context->subject != SUBJECT_SUMMARY
                  ? run_with_rank_filter(context, instances, extra || analysis_has_tables(context),
                                         document, error)
                  : schedule_run(context, instances, document, error);
    if (ok && document->findings && analysis_timeline_run(context) && filter_hides_events(filter))
        qualify_verdict(document);
    return ok;
}

bool engine_visit(const struct run *run, struct analysis_instance instance, GError **error)
{
    const struct selection selection = {.runs[PASS_TIMELINE] = run};
    const struct analysis_context context = {.selection = &selection};
    g_autoptr(GArray) instances = NULL;
    ARRAY_ADD(instances, instance);
    return schedule_run(&context, instances, NULL, error);
}
