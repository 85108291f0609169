#include "tools/cmd/sides.h"

bool side_read(struct side *side, const struct trace *trace, const char *run,
               const struct invocation *invocation, GError **error)
{
    document_init(&side->report);
    facts_init(&side->facts);
    const struct analysis_context context = {&side->selection, SUBJECT_ALL, .shows_all = true};
    const struct analysis_instance extra = facts_analysis(&side->facts);
    return selection_make(&side->selection, trace, run, false, error) &&
           filter_apply(&side->selection, invocation->filter, error) &&
           reading_run(&context, &extra, &side->report, error);
}

void side_clear(struct side *side)
{
    if (!side->report.fields)
        return;
    document_clear(&side->report);
    facts_clear(&side->facts);
}

json_t *side_introduce(const struct side *side, const char *name, struct document *document)
{
    const struct selection *selection = &side->selection;
    g_autofree char *runs = reading_runs_in_words(selection);
    document_say(document->opening, "%s%s", name, (char *)side->report.opening->pdata[0]);
    document_say(document->opening, "Read from %s: %s", selection->trace->path, runs);
    json_t *fields = json_copy(side->report.fields);
    json_object_del(fields, "filters");
    json_object_set_new(fields, "trace", cell_text(selection->trace->path));
    return fields;
}
