/* Exports Trace Event JSON, which Perfetto and Chrome read. */
#include "tools/base/arrays.h"
#include "tools/base/texts.h"
#include "tools/base/units.h"
#include "tools/output/export/exporter.h"
#include "tools/output/print.h"

#define CACHED_MAX 16384 /* texts in each cache */
#define SIZES "\"%" G_GINT64_FORMAT "x%" G_GINT64_FORMAT "x%" G_GINT64_FORMAT "\""

struct writer {
    const struct export_job *job;
    GString *line;
    GHashTable *names;           /* JSON strings, by the address of a text */
    GHashTable *places, *shapes; /* JSON members, by an id of the current process */
};

static int append_bytes(const char *bytes, size_t size, void *line)
{
    g_string_append_len(line, bytes, (gssize)size);
    return 0;
}

static void append_text(GString *line, const char *text)
{
    json_t *string = cell_text(text ? text : "(unnamed)");
    json_dump_callback(string, append_bytes, line, JSON_ENCODE_ANY);
    json_decref(string);
}

/* With printf, numbers would take a third of the export's time. */
static void append_number(GString *line, const char *before, int64_t number, int decimals)
{
    char digits[24];
    char *at = digits + sizeof digits;
    uint64_t left = number < 0 ? -(uint64_t)number : (uint64_t)number;
    for (int place = 0; left || place <= decimals; place++, left /= 10) {
        if (place && place == decimals)
            *--at = '.';
        *--at = (char)('0' + left % 10);
    }
    g_string_append(line, before);
    if (number < 0)
        g_string_append_c(line, '-');
    g_string_append_len(line, at, digits + sizeof digits - at);
}

/* Appends what a cache has under that key. False if it has nothing. */
static bool append_cached(GString *line, GHashTable *cache, gconstpointer key)
{
    const char *known = g_hash_table_lookup(cache, key);
    if (known)
        g_string_append(line, known);
    else if (g_hash_table_size(cache) == CACHED_MAX)
        g_hash_table_remove_all(cache);
    return known;
}

static void append_name(struct writer *writer, const char *before, const char *name)
{
    const gsize start = g_string_append(writer->line, before)->len;
    if (append_cached(writer->line, writer->names, name))
        return;
    append_text(writer->line, name);
    g_hash_table_insert(writer->names, (gpointer)name, g_strdup(writer->line->str + start));
}

/* Appends a member of `args` and a comma, if the value is known. */
static void append_argument(struct writer *writer, const char *key, const char *text,
                            int64_t number)
{
    if (!key || (!text && number == DB_NULL))
        return;
    g_string_append(g_string_append_c(writer->line, '"'), key);
    if (text)
        append_name(writer, "\":", text);
    else
        append_number(writer->line, "\":", number, 0);
    g_string_append_c(writer->line, ',');
}

static void append_place(struct writer *writer, const struct event_reader *reader, int64_t id)
{
    const gsize start = writer->line->len;
    if (append_cached(writer->line, writer->places, AS_POINTER(id)))
        return;
    struct stack_row stack;
    struct frame_row frame;
    DB_GET(reader->db, stack, id, &stack);
    DB_GET(reader->db, frame, stack.blamed_frame, &frame);
    append_argument(writer, "function", lookup_string(reader->lookup, frame.function), DB_NULL);
    append_argument(writer, "file", lookup_string(reader->lookup, frame.file), DB_NULL);
    append_argument(writer, "line", NULL, db_if(frame.line, frame.line));
    g_hash_table_insert(writer->places, AS_POINTER(id), g_strdup(writer->line->str + start));
}

/* A whole graph that another tool recorded as one kernel has no grid. */
static void append_shape(struct writer *writer, const struct event_reader *reader, int64_t id)
{
    const gsize start = writer->line->len;
    struct shape_row row;
    if (append_cached(writer->line, writer->shapes, AS_POINTER(id)))
        return;
    if (DB_GET(reader->db, shape, id, &row) && row.grid_x)
        g_string_append_printf(
            writer->line, "\"grid\":" SIZES ",\"block\":" SIZES ",\"registers\":%" G_GINT64_FORMAT,
            row.grid_x, row.grid_y, row.grid_z, row.block_x, row.block_y, row.block_z,
            row.registers);
    g_hash_table_insert(writer->shapes, AS_POINTER(id), g_strdup(writer->line->str + start));
}

static void begin_event(struct writer *writer, const char *phase, int process, int track)
{
    g_string_assign(writer->line, writer->line->len ? ",\n{\"ph\":" : "{\"ph\":");
    g_string_append(writer->line, phase);
    append_number(writer->line, ",\"pid\":", process, 0);
    if (track)
        append_number(writer->line, ",\"tid\":", track, 0);
}

static void end_event(struct writer *writer, const char *closing)
{
    g_string_append(writer->line, closing);
    fwrite(writer->line->str, 1, writer->line->len, writer->job->out);
}

static void *begin(const struct export_job *job)
{
    struct writer writer = {job, g_string_new(NULL),
                            g_hash_table_new_full(NULL, NULL, NULL, g_free),
                            g_hash_table_new_full(NULL, NULL, NULL, g_free),
                            g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    fputs("{\"traceEvents\":[\n", job->out);
    return copy_of(&writer, sizeof writer);
}

static void write_track(void *state, int process, int track, const char *title)
{
    struct writer *writer = state;
    const char *kind = track ? "thread" : "process";
    if (!track) {
        g_hash_table_remove_all(writer->places);
        g_hash_table_remove_all(writer->shapes);
    }
    begin_event(writer, "\"M\"", process, track);
    g_string_append_printf(writer->line, ",\"name\":\"%s_name\",\"args\":{\"name\":", kind);
    append_text(writer->line, title);
    end_event(writer, "}}");
    begin_event(writer, "\"M\"", process, track);
    g_string_append_printf(writer->line, ",\"name\":\"%s_sort_index\",\"args\":{\"sort_index\":%d",
                           kind, track ? track : process);
    end_event(writer, "}}");
}

static void write_slice(void *state, const struct export_slice *slice)
{
    struct writer *writer = state;
    const struct event *event = slice->event;
    GString *line = writer->line;
    const bool is_unfinished = event->duration == UNFINISHED;
    begin_event(writer, slice->duration == INSTANT ? "\"i\",\"s\":\"t\"" : "\"X\"",
                slice->start.process, slice->start.track);
    append_number(line, ",\"ts\":", slice->start.time, 3);
    if (slice->duration != INSTANT)
        append_number(line, ",\"dur\":", slice->duration, 3);
    g_string_append(g_string_append(line, ",\"cat\":\""), event->category);
    append_name(writer, "\",\"name\":", event->name);
    if (is_unfinished)
        g_string_insert(line, (gssize)line->len - 1, " (unfinished)");
    g_string_append(line, is_unfinished ? ",\"args\":{\"unfinished\":true," : ",\"args\":{");
    if (event->stack && !event->launch.is_hidden)
        append_place(writer, slice->reader, event->stack);
    for (int i = 0; i < EVENT_ARGUMENTS_MAX; i++)
        append_argument(writer, event->arguments[i].key, NULL, event->arguments[i].number);
    append_argument(writer, "variable", event->variable, DB_NULL);
    if (event->shape)
        append_shape(writer, slice->reader, event->shape);
    g_string_truncate(line, line->len - (line->str[line->len - 1] == ','));
    end_event(writer, "}}");
}

static void write_flow(void *state, const struct export_flow *flow)
{
    struct writer *writer = state;
    for (int is_end = 0; is_end < 2; is_end++) {
        const struct export_point *point = is_end ? &flow->to : &flow->from;
        begin_event(writer, is_end ? "\"f\",\"bp\":\"e\"" : "\"s\"", point->process, point->track);
        append_number(writer->line, ",\"ts\":", point->time, 3);
        append_number(writer->line, ",\"id\":", writer->job->flows, 0);
        end_event(writer, flow->kind == FLOW_LAUNCH ? ",\"cat\":\"launch\",\"name\":\"launch\"}"
                                                    : ",\"cat\":\"message\",\"name\":\"message\"}");
    }
}

static const char *end(void *state, GError **error)
{
    g_autofree struct writer *writer = state;
    const struct export_job *job = writer->job;
    const struct run *run = selection_main_run(job->selection);
    g_autoptr(GArray) warnings = warnings_new();
    const bool ok = selection_warnings(selection_whole(job->selection), warnings, error);
    json_auto_t *metadata =
        json_pack("{ss ss so}", "run", run->name, "command", run_leader(run)->command, "filter",
                  filter_as_object(job->selection->filter));
    json_set_warnings(metadata, warnings);
    fputs("\n],\n\"displayTimeUnit\":\"ns\",\n\"otherData\":", job->out);
    json_dumpf(metadata, job->out, JSON_COMPACT);
    fputs("}\n", job->out);
    g_string_free(writer->line, TRUE);
    g_hash_table_destroy(writer->names);
    g_hash_table_destroy(writer->places);
    g_hash_table_destroy(writer->shapes);
    return ok ? interned("%s and %s", words_of(job->slices, "event", "events").text,
                         words_of(job->flows, "flow", "flows").text)
              : NULL;
}

const struct exporter trace_event_exporter = {
    .name = "json",
    .long_name = "Trace Event",
    .suffixes = (const char *const[]){".json", NULL},
    .advice = "open it in Perfetto, at ui.perfetto.dev",
    .kinds = ~(unsigned)EVENT_SAMPLE,
    .begin = begin,
    .track = write_track,
    .slice = write_slice,
    .flow = write_flow,
    .end = end,
};
