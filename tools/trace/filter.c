/* Makes a filter for a selection, and fails if the filter would hide everything. */
#include "tools/trace/filter.h"

#include "tools/base/arrays.h"
#include "tools/base/errors.h"
#include "tools/base/units.h"
#include "tools/trace/filter_names.h"
#include "tools/trace/process_filter.h"

bool filter_has_rank(const struct filter *filter, int rank)
{
    if (!filter || !filter->options.ranks)
        return true;
    EACH (const struct rank_span, span, filter->options.ranks)
        if (rank >= span->first && rank <= span->last)
            return true;
    return false;
}

static char *ranks_label(const struct run *run)
{
    g_autoptr(GPtrArray) ranks = g_ptr_array_new();
    EACH (struct process, process, run->processes)
        if (process->rank >= 0)
            g_ptr_array_add(ranks, process);
    return ranks->len ? processes_label(ranks) : NULL;
}

static const struct run *narrow_run(const struct filter *filter, const struct run *whole,
                                    struct run *narrowed)
{
    if (!whole)
        return NULL;
    *narrowed = *whole;
    narrowed->processes = ARRAY_OF(struct process);
    EACH (const struct process, process, whole->processes)
        if (filter_has_rank(filter, process->rank))
            g_array_append_val(narrowed->processes, *process);
    return narrowed->processes->len ? narrowed : NULL;
}

static bool narrow_ranks(struct filter *filter, struct selection *selection, GError **error)
{
    const struct run *main_run = selection_main_run(selection);
    g_autofree char *there = ranks_label(main_run);
    if (!there)
        return NO_MATCH(error, "--rank matches nothing, because this run has no MPI ranks");
    guint missed = 0;
    EACH (const struct rank_span, span, filter->options.ranks) {
        bool found = false;
        EACH (const struct process, process, main_run->processes)
            found |= process->rank >= span->first && process->rank <= span->last;
        if (found)
            continue;
        g_autofree char *asked =
            g_strdup_printf(span->first == span->last ? "%d" : "%d-%d", span->first, span->last);
        g_ptr_array_add(filter->unmatched,
                        g_strdup_printf("no rank matches %s; this run has %s", asked, there));
        missed++;
    }
    if (missed == filter->options.ranks->len)
        return NO_MATCH(error, "%s", (char *)filter->unmatched->pdata[0]);
    for (enum pass pass = 0; pass < PASS_COUNT; pass++)
        selection->runs[pass] = narrow_run(filter, selection->runs[pass], &filter->runs[pass]);
    return true;
}

static bool check_time(const struct filter *filter, const struct run *run, GError **error)
{
    return filter->options.from_ns < run->end - run->start ||
           NO_MATCH(error, "--time matches nothing: it starts at %s, and this run took %s",
                    words_ns((double)filter->options.from_ns).text,
                    words_ns((double)(run->end - run->start)).text);
}

static void append_patterns(GString *words, const GPtrArray *patterns, const char *what)
{
    for (guint i = 0; patterns && i < patterns->len; i++) {
        if (i)
            g_string_append(words, " or ");
        else
            g_string_append_printf(words, "%s%s ", words->len ? "; " : "", what);
        g_string_append_printf(words, "'%s'", (char *)patterns->pdata[i]);
    }
}

/* Prints all digits that the user typed. Three digits might not tell the ends of a short stretch
 * apart. */
static void append_time(GString *words, int64_t ns)
{
    bool is_long = ns >= 1000000000;
    g_string_append_printf(words, "%.10g %s", (double)ns / (is_long ? 1e9 : 1e6),
                           is_long ? "s" : "ms");
}

static char *in_words(const struct filter *filter, const struct selection *selection)
{
    const struct filter_options *options = &filter->options;
    g_autofree char *ranks = options->ranks ? ranks_label(selection_main_run(selection)) : NULL;
    GString *words = g_string_new(ranks);
    if (options->has_time) {
        g_string_append(words, words->len ? "; from " : "from ");
        append_time(words, options->from_ns);
        g_string_append(words, options->until_ns < FILTER_OPEN_END ? " to " : " to the end");
        if (options->until_ns < FILTER_OPEN_END)
            append_time(words, options->until_ns);
    }
    append_patterns(words, options->ranges, "NVTX range");
    append_patterns(words, options->kernels, "kernel");
    return g_string_free(words, FALSE);
}

static bool shows_something(const struct filter *filter, struct db *db,
                            const struct process *process)
{
    g_autoptr(ProcessFilter) own = process_filter_new(filter, db, process);
    if (!filter->options.kernels)
        return spans_within(&own->ranges, MAX(own->from, process->start),
                            MIN(own->until, process->end)) > 0;
    DB_EACH (db, kernel, row, process->base)
        if (filter_shows_kernel(own, &row))
            return true;
    return false;
}

/* Each flag may match something by itself, while all of them together match nothing. */
static bool check_together(const struct filter *filter, const struct run *run, GError **error)
{
    bool found = false;
    EACH (const struct process, process, run->processes) {
        struct db *db = db_open(process->file);
        found = shows_something(filter, db, process);
        if (!db_close(db, error))
            return false;
        if (found)
            return true;
    }
    return NO_MATCH(error,
                    "the filters match nothing together (%s); this run took %s, and `warptrace "
                    "summary` with one of them shows what that leaves",
                    filter->words, words_ns((double)(run->end - run->start)).text);
}

static struct filter *filter_new(const struct selection *selection,
                                 const struct filter_options *options)
{
    static GSList *all;
    struct filter *filter = g_new(struct filter, 1);
    *filter = (struct filter){.options = *options,
                              .unmatched = g_ptr_array_new_with_free_func(g_free),
                              .whole = *selection};
    all = g_slist_prepend(all, filter);
    return filter;
}

bool filter_apply(struct selection *selection, const struct filter_options *options, GError **error)
{
    if (!options)
        return true;
    if (selection->is_all)
        return fail(error, "a filter goes with one run, and not with --run all");
    if (!selection->runs[PASS_TIMELINE] && (options->has_time || options->ranges))
        return NO_MATCH(error, "a memory pass alone has no times or ranges to filter by; record "
                               "the same command without --memory into the same trace");
    struct filter *filter = filter_new(selection, options);
    selection->filter = filter;
    selection->whole = &filter->whole;
    if ((options->ranks && !narrow_ranks(filter, selection, error)) ||
        (options->has_time && !check_time(filter, selection->runs[PASS_TIMELINE], error)) ||
        (options->ranges && !filter_find_ranges(filter, selection, error)) ||
        (options->kernels && !filter_find_kernels(filter, selection, error)))
        return false;
    filter->words = in_words(filter, selection);
    return !selection->runs[PASS_TIMELINE] || !filter_hides_events(filter) ||
           check_together(filter, selection->runs[PASS_TIMELINE], error);
}

static json_t *text_as_json(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return json_string(valid);
}

static json_t *patterns_as_array(const GPtrArray *patterns)
{
    json_t *list = patterns ? json_array() : json_null();
    for (guint i = 0; patterns && i < patterns->len; i++)
        json_array_append_new(list, text_as_json(patterns->pdata[i]));
    return list;
}

json_t *filter_as_object(const struct filter *filter)
{
    if (!filter)
        return json_null();
    const struct filter_options *options = &filter->options;
    const bool has_end = options->has_time && options->until_ns < FILTER_OPEN_END;
    json_t *ranks = options->ranks ? json_array() : json_null();
    if (options->ranks)
        EACH (const struct process, process, selection_main_run(&filter->whole)->processes)
            if (filter_has_rank(filter, process->rank))
                json_array_append_new(ranks, json_integer(process->rank));
    return json_pack("{so so so so so so}", "ranks", ranks, "from_ns",
                     options->has_time ? json_integer(options->from_ns) : json_null(), "until_ns",
                     has_end ? json_integer(options->until_ns) : json_null(), "ranges",
                     patterns_as_array(options->ranges), "kernels",
                     patterns_as_array(options->kernels), "words", text_as_json(filter->words));
}

/* Returns the reader's array, or NULL if the writer has none. */
static GPtrArray *wire_texts(struct wire *wire, GPtrArray *texts)
{
    if (!WIRED(wire, (bool){texts != NULL}))
        return NULL;
    texts = texts ? texts : g_ptr_array_new();
    for (guint i = 0, count = WIRED(wire, texts->len); i < count; i++) {
        const char *text = wire_pointer(wire, AS_TEXT, wire->is_reading ? NULL : texts->pdata[i]);
        if (wire->is_reading)
            g_ptr_array_add(texts, (gpointer)text);
    }
    return texts;
}

void filter_wire(struct wire *wire, struct filter *filter)
{
    struct filter_options *options = &filter->options;
    WIRE(wire, options->has_time);
    WIRE(wire, options->from_ns);
    WIRE(wire, options->until_ns);
    options->ranges = wire_texts(wire, options->ranges);
    options->kernels = wire_texts(wire, options->kernels);
    g_autoptr(GPtrArray) names = filter->kernel_names ? g_ptr_array_new() : NULL;
    GHashTableIter next;
    if (names) {
        g_hash_table_iter_init(&next, filter->kernel_names);
        for (gpointer name; g_hash_table_iter_next(&next, &name, NULL);)
            g_ptr_array_add(names, name);
    }
    names = wire_texts(wire, names);
    if (!names || !wire->is_reading)
        return;
    filter->kernel_names = g_hash_table_new(NULL, NULL);
    EACH_POINTER (char, name, names)
        g_hash_table_add(filter->kernel_names, name);
}

void filter_free_wired(struct filter *filter)
{
    g_clear_pointer(&filter->options.ranges, g_ptr_array_unref);
    g_clear_pointer(&filter->options.kernels, g_ptr_array_unref);
    g_clear_pointer(&filter->kernel_names, g_hash_table_destroy);
}
