#include "tools/output/view/content.h"

#include "tools/base/arrays.h"
#include "tools/output/print.h"

/* These bound the part of the page that is not its timeline. */
#define FINDINGS_MAX 200
#define WARNINGS_MAX 100
#define TABLE_ROWS_MAX 100
#define LIST_ITEMS_MAX 64
#define PARAGRAPH_BYTES_MAX 2000
#define CELL_BYTES_MAX 300
#define WINDOWS_MAX 50000

static json_t *text_cut(const char *text, size_t most)
{
    g_autofree char *cut = text ? fit_text(text, most) : NULL;
    return cell_text(cut);
}

/* A copy with long texts and lists cut short. Takes over the value. */
static json_t *cut(json_t *value, size_t text_most) /* NOLINT(misc-no-recursion) */
{
    json_t *copy = NULL;
    if (json_is_string(value)) {
        copy = text_cut(json_string_value(value), text_most);
    } else if (json_is_array(value)) {
        copy = json_array();
        for (size_t i = 0; i < MIN(json_array_size(value), LIST_ITEMS_MAX); i++)
            json_array_append_new(copy, cut(json_incref(json_array_get(value, i)), text_most));
    } else if (json_is_object(value)) {
        const char *key;
        json_t *member;
        copy = json_object();
        json_object_foreach (value, key, member)
            json_object_set_new(copy, key, cut(json_incref(member), text_most));
    } else {
        return value;
    }
    json_decref(value);
    return copy;
}

static json_t *paragraphs(const GPtrArray *texts)
{
    json_t *list = json_array();
    for (guint i = 0; i < MIN(texts->len, WARNINGS_MAX); i++)
        json_array_append_new(list, text_cut(texts->pdata[i], PARAGRAPH_BYTES_MAX));
    return list;
}

static json_t *example_of(const struct scene *scene, const struct episode *example,
                          GArray *examples)
{
    uint32_t row = example->process ? scene_row_of(scene, example) : 0;
    if (!row)
        return json_null();
    g_array_append_val(examples, *example);
    return json_pack("{sI sI sI}", "row", (json_int_t)row, "start", (json_int_t)example->start,
                     "end", (json_int_t)example->end);
}

static json_t *finding_of(const struct scene *scene, const struct finding *finding,
                          GArray *examples)
{
    const struct place *until = &finding->until;
    bool has_until = until->source && until->file == finding->site.place.file &&
                     until->line != finding->site.place.line;
    json_t *object = finding_as_object(finding);
    json_t *more = json_pack(
        "{so sb sb so so}", "who", cell_text(finding->who), "is_one_off", finding->is_one_off,
        "is_suspicion", finding->is_suspicion, "until",
        has_until ? json_pack("{si so}", "line", until->line, "source", cell_text(until->source))
                  : json_null(),
        "example", example_of(scene, &finding->example, examples));
    json_object_update(object, more);
    json_decref(more);
    json_object_del(object, "ranks");
    json_object_set_new(object, "evidence", cut(json_incref(finding->evidence), CELL_BYTES_MAX));
    json_object_set_new(object, "callers",
                        cut(json_incref(json_object_get(object, "callers")), CELL_BYTES_MAX));
    return cut(object, PARAGRAPH_BYTES_MAX);
}

static json_t *table_of(const struct table *table)
{
    static const char *const units[] = {
        [UNIT_TEXT] = "text",   [UNIT_PLAIN] = "plain", [UNIT_COUNT] = "count",
        [UNIT_NS] = "ns",       [UNIT_BYTES] = "bytes", [UNIT_BYTES_PER_S] = "rate",
        [UNIT_SHARE] = "share", [UNIT_RATIO] = "ratio", [UNIT_PLACE] = "place"};
    json_t *columns = json_array();
    json_t *rows = json_array();
    for (const struct column *column = table->columns;
         column < table->columns + table->column_count; column++)
        json_array_append_new(columns,
                              json_pack("{ss so ss}", "key", column->key, "heading",
                                        cell_text(column->heading), "unit", units[column->unit]));
    for (size_t i = 0; i < MIN(json_array_size(table->rows), TABLE_ROWS_MAX); i++)
        json_array_append_new(rows,
                              cut(json_incref(json_array_get(table->rows, i)), CELL_BYTES_MAX));
    return json_pack("{ss so so so sI}", "key", table->key, "title", cell_text(table->title),
                     "columns", columns, "rows", rows, "total",
                     (json_int_t)json_array_size(table->rows));
}

/* By name, for the causes that the table of that name has. */
static json_t *cause_hues(const struct document *document)
{
    json_t *hues = json_object();
    const struct table *table = document_find(document, "causes");
    for (size_t i = 0; table && i < json_array_size(table->rows); i++) {
        const char *cause = json_string_value(table_cell(table, i, "cause"));
        json_object_set_new(hues, cause, json_integer(gpu_rows_cause_hue(cause)));
    }
    return hues;
}

json_t *content_of_study(const struct gathering *gathering, GArray *examples)
{
    const struct document *document = gathering->document;
    json_t *findings = json_array();
    json_t *tables = json_array();
    EACH (const struct finding, finding, document->findings)
        if (json_array_size(findings) < FINDINGS_MAX)
            json_array_append_new(findings, finding_of(&gathering->scene, finding, examples));
    EACH (const struct table, table, document->tables)
        if (table->title && json_array_size(table->rows))
            json_array_append_new(tables, table_of(table));
    json_t *warnings = json_array();
    EACH (const struct warning, warning, document->warnings)
        if (json_array_size(warnings) < WARNINGS_MAX)
            json_array_append_new(warnings, text_cut(warning->text, PARAGRAPH_BYTES_MAX));
    return json_pack(
        "{sI sI so so si so so si so so so so so}", "wall_ns", (json_int_t)document->wall_ns,
        "steady_ns", (json_int_t)document->steady_ns, "opening", paragraphs(document->opening),
        "warnings", warnings, "warning_count", (int)document->warnings->len, "closing",
        paragraphs(document->closing), "findings", findings, "finding_count",
        (int)document->findings->len, "tables", tables, "cause_hues", cause_hues(document),
        "bandwidth", charts_bandwidth(&gathering->charts), "matrix", charts_matrix(document),
        "warps", cut(charts_warps(&gathering->charts, document), CELL_BYTES_MAX));
}

static json_t *span_of(const struct episode *episode)
{
    return json_pack("[II]", (json_int_t)episode->start, (json_int_t)episode->end);
}

static json_t *process_of(const struct episode *steady)
{
    const struct process *process = steady->process;
    return json_pack("{so sI so sb so so s[]}", "rank", cell_if(process->rank >= 0, process->rank),
                     "pid", (json_int_t)process->pid, "host", text_cut(process->host, 64),
                     "is_complete", process_is_complete(process), "steady", span_of(steady),
                     "windows", process->is_partial ? json_array() : json_null(), "rows");
}

json_t *content_of_timeline(const struct scene *scene, const struct fit *fit)
{
    g_autoptr(GHashTable) objects = g_hash_table_new(NULL, NULL); /* by process */
    json_t *processes = json_array();
    json_t *path = json_null();
    EACH (const struct episode, steady, scene->steady)
        g_hash_table_insert(objects, (gpointer)steady->process, process_of(steady));
    for (guint i = 0; i < fit->owners->len; i++) {
        json_t *process =
            g_hash_table_lookup(objects, g_array_index(fit->owners, const struct process *, i));
        if (process)
            json_array_append(json_object_get(process, "rows"), json_array_get(fit->rows, i));
        else
            path = json_incref(json_array_get(fit->rows, i));
    }
    EACH (const struct episode, window, scene->windows) {
        json_t *process = g_hash_table_lookup(objects, window->process);
        if (scene->windows->len <= WINDOWS_MAX && window->process->is_partial)
            json_array_append_new(json_object_get(process, "windows"), span_of(window));
        else
            json_object_set_new(process, "windows", json_null());
    }
    g_autoptr(GHashTable) with_rows = g_hash_table_new(NULL, NULL);
    EACH_POINTER (const struct row, row, scene->rows)
        if (row->process)
            g_hash_table_add(with_rows, (gpointer)row->process);
    EACH (const struct episode, steady, scene->steady) {
        json_t *process = g_hash_table_lookup(objects, steady->process);
        if (json_array_size(json_object_get(process, "rows")))
            json_array_append(processes, process);
        json_decref(process);
    }
    return json_pack("{so so si so sI sI sI sI sI sI sI}", "chosen",
                     span_of(&(struct episode){.start = scene->from, .end = scene->until}),
                     "processes", processes, "process_count", (int)g_hash_table_size(with_rows),
                     "path", path, "grain_ns", (json_int_t)fit->grain_ns, "total",
                     (json_int_t)fit->total, "bundled", (json_int_t)fit->bundled, "folded_threads",
                     (json_int_t)scene->folded_threads, "folded_streams",
                     (json_int_t)scene->folded_streams, "deep_ranges",
                     (json_int_t)scene->deep_ranges, "unpaired", (json_int_t)scene->unpaired);
}
