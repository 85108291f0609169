/* Prints a document as one JSON object. Only ASCII is written, so it is safe on a terminal. */
#include "tools/base/arrays.h"
#include "tools/output/print.h"

json_t *row_as_object(const struct table *table, const json_t *row)
{
    json_t *object = json_object();
    for (size_t i = 0; i < table->column_count; i++)
        json_object_set(object, table->columns[i].key, json_array_get(row, i));
    return object;
}

static json_t *mentions_as_array(const GArray *related_places)
{
    json_t *list = json_array();
    if (!related_places)
        return list;
    EACH (const struct related_place, related, related_places) {
        json_t *object = place_json(&related->place);
        json_object_set_new(object, "source", cell_text(related->place.source));
        json_object_set_new(object, "message", cell_text(related->words));
        json_array_append_new(list, object);
    }
    return list;
}

static json_t *callers_as_array(const struct site *site)
{
    json_t *callers = json_array();
    for (int i = 0; i < site->caller_count; i++)
        json_array_append_new(callers, place_json(&site->callers[i]));
    return callers;
}

static json_t *saving_cell(const struct finding *finding, int64_t ns)
{
    return cell_if(finding->saving_ns != SAVING_UNKNOWN && ns != SAVING_UNKNOWN, ns);
}

json_t *finding_as_object(const struct finding *finding, const struct document *document)
{
    json_t *ranks = json_array();
    EACH (const int, rank, finding->ranks)
        json_array_append_new(ranks, json_integer(*rank));
    json_t *paths = json_array();
    EACH (const struct call_path, path, finding->call_paths)
        json_array_append_new(
            paths, OBJECT_OF("share", path->share, "callers", callers_as_array(path->site)));
    json_t *competitors = json_array();
    if (finding->competitors)
        EACH (const struct competitor, competitor, finding->competitors)
            json_array_append_new(
                competitors, json_pack("{si sI}", "index", (int)competitor->number - 1,
                                       "joint_saving_ns", (json_int_t)competitor->together_ns));
    const struct place *place = &finding->site.place;
    json_t *object =
        OBJECT_OF("id", finding_name(finding->id), "severity", severity_name(finding->severity),
                  "ranks", ranks, "saving_ns", saving_cell(finding, finding->saving_ns),
                  "saving_low_ns", saving_cell(finding, finding->saving_low_ns), "saving_high_ns",
                  saving_cell(finding, finding->saving_high_ns), "step_saving_ns",
                  saving_cell(finding, finding_step_saving_ns(finding, document)), "covered_ns",
                  saving_cell(finding, finding->covered_ns));
    return OBJECT_ADD(object, "function", place->function, LINE_MEMBERS("", *place), "source",
                      place->source, "callers", callers_as_array(&finding->site), "call_paths",
                      paths, "message", finding->message, "mentions",
                      mentions_as_array(finding->related_places), "fix", finding->fix,
                      "competes_with", competitors, "evidence", json_incref(finding->evidence));
}

static json_t *new_list(json_t *object, const char *key)
{
    json_t *list = json_array();
    json_object_set_new(object, key, list);
    return list;
}

void json_set_warnings(json_t *object, const GArray *warnings)
{
    json_t *texts = new_list(object, "warnings");
    json_t *ids = new_list(object, "warning_ids");
    EACH (const struct warning, warning, warnings) {
        json_array_append_new(texts, cell_text(warning->text));
        json_array_append_new(ids, json_string(warning_id(warning->code)));
    }
}

void print_json(const struct document *document)
{
    json_auto_t *object = json_copy(document->fields);
    json_set_warnings(object, document->warnings);
    if (document->findings) {
        json_t *list = new_list(object, FINDINGS_TABLE);
        EACH (const struct finding, finding, document->findings)
            json_array_append_new(list, finding_as_object(finding, document));
    }
    EACH (const struct table, table, document->tables) {
        if (!table->key)
            continue;
        json_t *list = new_list(object, table->key);
        for (size_t i = 0; i < json_array_size(table->rows); i++)
            json_array_append_new(list, row_as_object(table, json_array_get(table->rows, i)));
    }
    json_dumpf(object, stdout,
               JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(REAL_DIGITS));
    putchar('\n');
}
