/* Writes Trace Event JSON: a slice for each row of the layers, and flows between them. */
#include <jansson.h>

#include "tools/base/arrays.h"
#include "tools/base/progress.h"
#include "tools/db/schema.h"
#include "tools/output/export/export.h"
#include "tools/output/export/layers.h"
#include "tools/output/print.h"
#include "tools/results/document.h"
#include "tools/timeline/matching.h"
#include "tools/trace/clocks.h"
#include "tools/trace/filter.h"

#define CACHED_MAX 16384 /* texts */

struct writer {
    FILE *out;
    const struct run *run;
    const struct filter *filter;
    struct event_counts *counts;
    GString *line;
    GHashTable *threads; /* the tracks of their calls, by process and thread */
    GArray *shown;       /* struct filter_times, by process, if the filter hides events */
    int last_track;
    struct db *db; /* this and the rest are of the current process */
    const struct process *process;
    GHashTable *names, *places; /* as JSON, by the id of a string and of a stack */
};

static int number_of(const struct writer *writer, const struct process *process)
{
    return (int)(process - run_leader(writer->run)) + 1;
}

/* Since the run began. */
static int64_t run_time(const struct writer *writer, const struct process *process, int64_t time)
{
    return clock_time(&process->clock, time) - (writer->run->start - writer->run->realtime_offset);
}

static bool is_valid(const struct process *process, int64_t time)
{
    return time > 0 && time >= process->start && time < TIME_MAX;
}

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

/* printf would take a third of the time. */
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

static void begin_event(struct writer *writer, const char *phase, const struct process *process,
                        int track)
{
    g_string_assign(writer->line, writer->line->len ? ",\n{\"ph\":" : "{\"ph\":");
    g_string_append(writer->line, phase);
    append_number(writer->line, ",\"pid\":", number_of(writer, process), 0);
    if (track)
        append_number(writer->line, ",\"tid\":", track, 0);
}

static void end_event(struct writer *writer, const char *closing)
{
    g_string_append(writer->line, closing);
    fwrite(writer->line->str, 1, writer->line->len, writer->out);
}

/* Of a track, or with 0 of the process. */
static void write_title(struct writer *writer, int track, const char *title)
{
    const char *kind = track ? "thread" : "process";
    begin_event(writer, "\"M\"", writer->process, track);
    g_string_append_printf(writer->line, ",\"name\":\"%s_name\",\"args\":{\"name\":", kind);
    append_text(writer->line, title);
    end_event(writer, "}}");
    begin_event(writer, "\"M\"", writer->process, track);
    g_string_append_printf(writer->line, ",\"name\":\"%s_sort_index\",\"args\":{\"sort_index\":%d",
                           kind, track ? track : number_of(writer, writer->process));
    end_event(writer, "}}");
}

struct point { /* inside a slice, on the run's clock */
    const struct process *process;
    int track;
    int64_t time;
};

static void write_flow(struct writer *writer, const char *name, struct point from, struct point to)
{
    if (!from.track || !to.track || to.time < from.time)
        return;
    writer->counts->flows++;
    for (int end = 0; end < 2; end++) {
        const struct point *point = end ? &to : &from;
        begin_event(writer, end ? "\"f\",\"bp\":\"e\"" : "\"s\"", point->process, point->track);
        append_number(writer->line, ",\"ts\":", point->time, 3);
        append_number(writer->line, ",\"id\":", writer->counts->flows, 0);
        g_string_append(g_string_append(writer->line, ",\"cat\":"), name);
        g_string_append(g_string_append(writer->line, ",\"name\":"), name);
        end_event(writer, "}");
    }
}

static gpointer thread_key(const struct writer *writer, const struct process *process,
                           uint32_t thread)
{
    return AS_POINTER((int64_t)number_of(writer, process) << 32 | thread);
}

/* In a call, a nanosecond from its edge so that no neighbour is taken for it. */
static struct point point_in_call(const struct writer *writer, const struct process *process,
                                  uint32_t thread, int64_t edge, int inwards)
{
    const int track =
        (int)AS_NUMBER(g_hash_table_lookup(writer->threads, thread_key(writer, process, thread)));
    return is_valid(process, edge)
               ? (struct point){process, track, run_time(writer, process, edge) + inwards}
               : (struct point){0};
}

static void append_arguments(GString *line, sqlite3_stmt *row, int first)
{
    for (int column = first; column < sqlite3_column_count(row); column++) {
        if (db_is_null(row, column))
            continue;
        g_string_append(g_string_append_c(line, '"'), sqlite3_column_name(row, column));
        if (sqlite3_column_type(row, column) == SQLITE_INTEGER)
            append_number(line, "\":", db_int(row, column), 0);
        else
            append_text(g_string_append(line, "\":"),
                        (const char *)sqlite3_column_text(row, column));
        g_string_append_c(line, ',');
    }
}

/* A string as JSON, or a stack's place as arguments. */
static const char *look_up(struct writer *writer, GHashTable *cache, int64_t id)
{
    const char *known = g_hash_table_lookup(cache, AS_POINTER(id));
    if (known)
        return known;
    if (g_hash_table_size(cache) == CACHED_MAX)
        g_hash_table_remove_all(cache);
    const bool is_name = cache == writer->names;
    GString *json = g_string_new(NULL);
    sqlite3_stmt *row = DB_QUERY(writer->db,
                                 is_name ? "SELECT text FROM string WHERE id = ?"
                                         : "SELECT function, file, line FROM stack WHERE id = ?",
                                 INT(id));
    while (db_next(writer->db, row)) {
        g_string_truncate(json, 0);
        if (is_name)
            append_text(json, (const char *)sqlite3_column_text(row, 0));
        else
            append_arguments(json, row, 0);
    }
    if (is_name && !json->len)
        append_text(json, NULL);
    known = g_string_free(json, FALSE);
    g_hash_table_insert(cache, AS_POINTER(id), (gpointer)known);
    return known;
}

static int new_track(struct writer *writer, const struct layer *layer, sqlite3_stmt *slice,
                     guint lane)
{
    const int track = ++writer->last_track;
    sqlite3_stmt *row = DB_QUERY(writer->db, layer->title, INT(writer->process->base),
                                 INT(db_int(slice, COLUMN_ROW)), INT(db_int(slice, COLUMN_SUBROW)));
    while (db_next(writer->db, row)) {
        g_autofree char *further =
            g_strdup_printf("%s, overlapping (%u)", db_text(row, 0), lane + 1);
        write_title(writer, track, lane ? further : db_text(row, 0));
    }
    if (layer->has_calls)
        g_hash_table_insert(
            writer->threads,
            thread_key(writer, writer->process, (uint32_t)db_int(slice, COLUMN_ROW)),
            AS_POINTER(track));
    return track;
}

/* `duration` is -1 for an instant. */
static void write_slice(struct writer *writer, sqlite3_stmt *row, struct point at, int64_t duration)
{
    GString *line = writer->line;
    const bool is_unfinished = db_is_null(row, COLUMN_DURATION);
    writer->counts->events++;
    begin_event(writer, duration < 0 ? "\"i\",\"s\":\"t\"" : "\"X\"", at.process, at.track);
    append_number(line, ",\"ts\":", at.time, 3);
    if (duration >= 0)
        append_number(line, ",\"dur\":", duration, 3);
    g_string_append(g_string_append(line, ",\"cat\":\""),
                    (const char *)sqlite3_column_text(row, COLUMN_CATEGORY));
    g_string_append(line, "\",\"name\":");
    if (sqlite3_column_type(row, COLUMN_NAME) == SQLITE_INTEGER)
        g_string_append(line, look_up(writer, writer->names, db_int(row, COLUMN_NAME)));
    else
        append_text(line, (const char *)sqlite3_column_text(row, COLUMN_NAME));
    if (is_unfinished)
        g_string_insert(line, (gssize)line->len - 1, " (unfinished)");
    g_string_append(line, is_unfinished ? ",\"args\":{\"unfinished\":true," : ",\"args\":{");
    if (!db_is_null(row, COLUMN_STACK))
        g_string_append(line, look_up(writer, writer->places, db_int(row, COLUMN_STACK)));
    append_arguments(line, row, COLUMN_ARGUMENTS);
    g_string_truncate(line, line->len - (line->str[line->len - 1] == ','));
    end_event(writer, "}}");
}

/* The GPU's clock may put work a little before its launch, so the arrow may end further in. */
static void write_launch(struct writer *writer, sqlite3_stmt *row, struct point work, int64_t end)
{
    const struct point launch =
        point_in_call(writer, work.process, (uint32_t)db_int(row, COLUMN_LAUNCH_THREAD),
                      db_int(row, COLUMN_LAUNCH_START), 1);
    work.time = MAX(work.time, launch.time) + 1;
    if (work.time < end)
        write_flow(writer, "\"launch\"", launch, work);
}

/* What never ended lasts as long as its process. */
static void write_layer(struct writer *writer, const struct layer *layer)
{
    const struct process *process = writer->process;
    g_autoptr(GHashTable) rows =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    sqlite3_stmt *row = DB_QUERY(writer->db, layer->slices, INT(process->base));
    while (db_next(writer->db, row)) {
        const int64_t start = db_int(row, COLUMN_START);
        const int64_t duration = MIN(db_int(row, COLUMN_DURATION), DURATION_MAX);
        const bool is_unfinished = db_is_null(row, COLUMN_DURATION);
        if (!is_valid(process, start) || ferror(writer->out))
            continue;
        gpointer key = AS_POINTER((uint64_t)db_int(row, COLUMN_ROW) << 32 |
                                  (uint32_t)db_int(row, COLUMN_SUBROW));
        GArray *lanes = g_hash_table_lookup(rows, key);
        if (!lanes)
            g_hash_table_insert(rows, key, lanes = tracks_new_row());
        const int64_t from = run_time(writer, process, start);
        const int64_t until = run_time(writer, process,
                                       is_unfinished ? CLAMP(process->end, start + 3, TIME_MAX + 3)
                                                     : start + MAX(duration, 0));
        int64_t end = until;
        struct track_lane *lane = tracks_place(lanes, layer->stacking, from, &end);
        writer->counts->shortened += end < until && !is_unfinished;
        if (!lane->id)
            lane->id = new_track(writer, layer, row,
                                 (guint)(lane - &g_array_index(lanes, struct track_lane, 0)));
        const struct point at = {process, lane->id, from};
        write_slice(writer, row, at, duration < 0 ? -1 : end - from);
        if (!db_is_null(row, COLUMN_LAUNCH_THREAD))
            write_launch(writer, row, at, end);
    }
}

static bool is_shown(const struct writer *writer, const struct message_end *end)
{
    if (!writer->shown->len)
        return true;
    const struct filter_times *times =
        &g_array_index(writer->shown, struct filter_times, number_of(writer, end->process) - 1);
    return !writer->filter->kernel_names && end->start >= times->from &&
           end->start < times->until &&
           spans_within(&times->ranges, end->start, end->start + 1) > 0;
}

static void write_message(void *state, const struct message_pair *pair)
{
    struct writer *writer = state;
    const struct message_end *send = &pair->send;
    const struct message_end *receive = &pair->receive;
    if (is_shown(writer, send) && is_shown(writer, receive) && send->end != send->start + 1 &&
        receive->end > receive->start + 1)
        write_flow(writer, "\"message\"",
                   point_in_call(writer, send->process, send->thread, send->start, 1),
                   point_in_call(writer, receive->process, receive->thread, receive->end, -1));
}

static bool write_process(struct writer *writer, const struct process *process,
                          struct pairing *pairing, GError **error)
{
    g_autofree char *program = g_strndup(process->command, strcspn(process->command, " "));
    g_autofree char *name = g_path_get_basename(program);
    g_autofree char *rank = g_strdup_printf("rank %d: ", process->rank);
    g_autofree char *title =
        g_strdup_printf("%s%s (pid %" G_GINT64_FORMAT " on %s)", process->rank >= 0 ? rank : "",
                        name, process->pid, process->host);
    writer->process = process;
    writer->db = db_open(process->file);
    g_hash_table_remove_all(writer->names);
    g_hash_table_remove_all(writer->places);
    if (filter_hides_events(writer->filter)) {
        struct filter_times times = filter_times_read(writer->filter, writer->db, process);
        g_array_append_val(writer->shown, times);
    }
    filter_rows(writer->filter, writer->db, process);
    write_title(writer, 0, title);
    for (const struct layer *layer = layers; layer->slices; layer++)
        write_layer(writer, layer);
    pairing_add(pairing, writer->db, process);
    progress_add(1);
    return db_close(writer->db, error);
}

static void write_metadata(const struct selection *selection, const GArray *warnings, FILE *out)
{
    json_t *facts = json_pack("{ss ss so}", "run", selection->timeline->name, "command",
                              run_leader(selection->timeline)->command, "filter",
                              filter_as_object(selection->filter));
    json_set_warnings(facts, warnings);
    fputs("\n],\n\"displayTimeUnit\":\"ns\",\n\"otherData\":", out);
    json_dumpf(facts, out, JSON_COMPACT);
    fputs("}\n", out);
    json_decref(facts);
}

bool export_events(const struct selection *selection, const GArray *warnings, FILE *out,
                   struct event_counts *counts, GError **error)
{
    const struct run *run = selection->timeline;
    g_autoptr(GString) line = g_string_new(NULL);
    g_autoptr(GHashTable) threads = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) shown = ARRAY_OF(struct filter_times);
    g_autoptr(GHashTable) names = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GHashTable) places = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    /* Perfetto takes a track with the number of a process for that one's main thread. */
    struct writer writer = {
        out,     run,   selection->filter,        counts,         line,
        threads, shown, (int)run->processes->len, .names = names, .places = places};
    struct pairing *pairing = pairing_new(run, write_message, &writer);
    bool ok = true;
    fputs("{\"traceEvents\":[\n", out);
    progress_start("exporting processes", run->processes->len);
    EACH (const struct process, process, run->processes)
        ok = ok && (ferror(out) || write_process(&writer, process, pairing, error));
    progress_stop();
    pairing_finish(pairing);
    write_metadata(selection, warnings, out);
    EACH (struct filter_times, times, shown)
        spans_clear(&times->ranges);
    return ok;
}
