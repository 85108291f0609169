/* Exports folded stacks for flame graphs: nanoseconds by call path, summed over the processes. */
#include "tools/base/arrays.h"
#include "tools/base/errors.h"
#include "tools/base/groups.h"
#include "tools/base/texts.h"
#include "tools/base/units.h"
#include "tools/import/symbols/demangle.h"
#include "tools/output/export/exporter.h"

struct writer {
    const struct export_job *job;
    GHashTable *sums;            /* int64_t, by the text of a line */
    int process;                 /* the current one, to which the next two members belong */
    struct groups paths;         /* struct path */
    struct stack_reader *stacks; /* NULL before the first event */
};

struct path { /* keyed by an event's name, the name of its launch, its stack and its kind */
    struct group_key key;
    int64_t *sum;
};

/* Readers split at semicolons and line ends, and take a number at the end for the count. */
static void append_frame(GString *line, const char *name)
{
    g_autofree char *valid = g_utf8_make_valid(name, -1);
    const char *last_space = strrchr(g_strstrip(valid), ' ');
    const bool ends_in_number =
        last_space && !last_space[1 + strspn(last_space + 1, G_CSET_DIGITS ".")];
    g_string_append(line, *valid ? ";" : ";(unnamed)");
    for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
        const gunichar character = g_utf8_get_char(at);
        const bool is_plain =
            g_unichar_isprint(character) && (character == ' ' || !g_unichar_isspace(character));
        g_string_append_unichar(line, character == ';' ? ':'
                                      : !is_plain || (at == last_space && ends_in_number)
                                          ? '_'
                                          : character);
    }
}

/* Appends the user's frames, outermost first. A sample also gets the frames of the libraries that
 * these called, to show where its time went. A frame without a function gets its description. */
static void append_stack(GString *line, struct writer *writer, const struct export_slice *slice)
{
    struct stack_row stack;
    DB_GET(slice->reader->db, stack, slice->event->stack, &stack);
    const GPtrArray *frames = stack_reader_frames(writer->stacks, &stack);
    const int64_t libraries =
        slice->event->kind == EVENT_SAMPLE ? db_or(stack.blamed_depth, frames->len) : 0;
    for (guint depth = frames->len; depth-- > 0;) {
        const struct stack_frame *frame = frames->pdata[depth];
        if (!frame->is_user && depth >= libraries)
            continue;
        g_autofree char *brief = frame->function ? name_in_brief(frame->function) : NULL;
        g_autofree char *module = frame->module ? g_path_get_basename(frame->module) : NULL;
        const char *name = brief         ? brief
                           : module      ? interned("[%s]", module)
                           : frame->file ? NULL
                                         : frame->source;
        if (name && !g_str_has_prefix(name, "libcudart_static_")) /* the rest is only a hash */
            append_frame(line, name);
    }
}

static int64_t *sum_of(struct writer *writer, const struct export_slice *slice)
{
    const struct event *event = slice->event;
    g_autoptr(GString) line = g_string_new(event->kind == EVENT_SAMPLE                    ? "host"
                                           : event->kind & (EVENT_MPI_CALL | EVENT_POLLS) ? "MPI"
                                                                                          : "GPU");
    if (event->kind == EVENT_MIGRATION)
        append_frame(line, "managed memory");
    else
        append_stack(line, writer, slice);
    if (event->launch.name)
        append_frame(line, event->launch.name);
    if (event->name)
        append_frame(line, event->name);
    int64_t *sum = g_hash_table_lookup(writer->sums, line->str);
    if (!sum)
        g_hash_table_insert(writer->sums, g_strdup(line->str), sum = g_new0(int64_t, 1));
    return sum;
}

static void *begin(const struct export_job *job)
{
    struct writer writer = {job, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
                            .paths = groups_new(sizeof(struct path))};
    return copy_of(&writer, sizeof writer);
}

static void add_slice(void *state, const struct export_slice *slice)
{
    struct writer *writer = state;
    const struct event *event = slice->event;
    const int64_t ns = event->kind & (EVENT_SAMPLE | EVENT_POLLS)
                           ? event->cpu_ns
                           : event_end(event, slice->reader->process) - event->start;
    if (ns <= 0)
        return;
    if (writer->process != slice->start.process) {
        writer->process = slice->start.process;
        groups_clear(&writer->paths);
        writer->paths = groups_new(sizeof(struct path));
        g_clear_pointer(&writer->stacks, stack_reader_free);
        writer->stacks = stack_reader_new(slice->reader->db);
    }
    struct path *path =
        groups_get(&writer->paths,
                   (struct group_key){event->name, event->launch.name, event->stack, event->kind});
    path->sum = path->sum ? path->sum : sum_of(writer, slice);
    *path->sum += MIN(ns, INT64_MAX - *path->sum);
}

static const char *end(void *state, GError **error)
{
    g_autofree struct writer *writer = state;
    g_autoptr(GHashTable) sums = writer->sums;
    g_autoptr(GList) lines = g_list_sort(g_hash_table_get_keys(sums), (GCompareFunc)strcmp);
    groups_clear(&writer->paths);
    g_clear_pointer(&writer->stacks, stack_reader_free);
    for (const GList *line = lines; line && !writer->job->has_failed; line = line->next)
        fprintf(writer->job->out, "%s %" G_GINT64_FORMAT "\n", (const char *)line->data,
                *(const int64_t *)g_hash_table_lookup(sums, line->data));
    if (lines)
        return intern(words_of(g_hash_table_size(sums), "stack", "stacks").text);
    fail(error, "%s has no time for these stacks; `warptrace summary` shows what it has",
         writer->job->selection->trace->path);
    return NULL;
}

const struct exporter folded_exporter = {
    .name = "folded",
    .suffixes = (const char *const[]){".folded", ".collapsed", ".stacks", ".txt", NULL},
    .advice = "draw them with `flamegraph.pl --countname ns`",
    .kinds = EVENTS_OF_STREAMS | EVENT_MIGRATION | EVENT_SAMPLE | EVENT_MPI_CALL | EVENT_POLLS,
    .takes_stacks = true,
    .begin = begin,
    .slice = add_slice,
    .end = end,
};
