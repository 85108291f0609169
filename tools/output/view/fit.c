#include "tools/output/view/fit.h"

#include "tools/base/arrays.h"
#include "tools/base/progress.h"

#define ROWS_MAX 16000
#define ROW_BYTES 40 /* about, besides its title */
#define TITLE_BYTES_MAX 80
#define TEXT_BYTES_MAX 2000
#define SPARED_MAX 3000 /* marks of a row, around one example */
#define SPARED_TOTAL_MAX 200000
#define COMPANY_MAX 8 /* the nearest ranks, that are spared beside an example's own */
#define GRAIN_BITS_MAX 53

struct spared { /* marks of a row, by their number in it */
    uint64_t first, end;
};

struct plan {
    struct scene *scene;
    const GArray *examples;
    size_t budget;
    GHashTable *shown;  /* processes */
    GHashTable *spared; /* arrays of the above, by row */
};

struct bundle {
    struct mark mark;
    int64_t label_ns;   /* the time of its label */
    int64_t longest_ns; /* of a member */
};

struct attempt {
    const struct plan *plan;
    struct fit *fit;
    uint32_t *labels; /* for each of the scene's, its number on the page plus 1, or 0 */
    uint32_t label_count;
    GHashTable *texts; /* numbers, by address */
    size_t row_bytes;

    struct mark_writer writer;
    struct bundle bundles[HUE_COUNT]; /* that are open, in order of start */
    enum hue hues[HUE_COUNT];
    int open;
    int64_t *label_ns; /* for each label, its time in those */
    GArray *weighed;   /* the labels that have any */
};

char *fit_text(const char *text, size_t most)
{
    size_t length = strnlen(text, most + 1);
    if (length <= most)
        return g_utf8_make_valid(text, (gssize)length);
    for (length = most; length > 0 && (text[length] & 0xc0) == 0x80;)
        length--;
    g_autofree char *head = g_utf8_make_valid(text, (gssize)length);
    return g_strconcat(head, "…", NULL);
}

static uint32_t text_number(struct attempt *attempt, const char *text)
{
    if (!text || !*text)
        return 0;
    uint32_t number = (uint32_t)AS_NUMBER(g_hash_table_lookup(attempt->texts, text));
    if (!number) {
        g_autofree char *cut = fit_text(text, TEXT_BYTES_MAX);
        number = g_hash_table_size(attempt->texts) + 1;
        g_hash_table_insert(attempt->texts, (gpointer)text, AS_POINTER(number));
        g_byte_array_append(attempt->fit->texts, (const uint8_t *)cut, (guint)strlen(cut) + 1);
    }
    return number;
}

static void write_label(struct attempt *attempt, struct label label)
{
    const struct place place = label.site ? label.site->place : (struct place){0};
    const char *texts[] = {label.name, label.detail, place.file, place.function, place.source};
    number_write(attempt->fit->labels, label.hue);
    number_write(attempt->fit->labels, (uint64_t)MAX(place.line, 0));
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        number_write(attempt->fit->labels, text_number(attempt, texts[i]));
}

static void write_mark(struct attempt *attempt, struct mark mark)
{
    uint32_t *number = &attempt->labels[mark.label];
    if (!*number) {
        *number = ++attempt->label_count;
        write_label(attempt, scene_label_at(attempt->plan->scene, mark.label));
    }
    mark.label = *number - 1;
    attempt->fit->bundled += mark.count > 1 ? mark.count : 0;
    mark_write(&attempt->writer, &mark);
}

static void close_bundles(struct attempt *attempt)
{
    if (!attempt->open)
        return;
    for (int i = 0; i < attempt->open; i++)
        write_mark(attempt, attempt->bundles[i].mark);
    EACH (const uint32_t, label, attempt->weighed)
        attempt->label_ns[*label] = 0;
    g_array_set_size(attempt->weighed, 0);
    attempt->open = 0;
}

/* A bundle has the label that takes most of its time. One of arrows looks like its first. */
static void add_to_bundle(struct attempt *attempt, const struct mark *mark, bool is_arrow)
{
    enum hue hue = scene_label_at(attempt->plan->scene, mark->label).hue;
    int at = 0;
    while (at < attempt->open && attempt->hues[at] != hue)
        at++;
    struct bundle *bundle = &attempt->bundles[at];
    if (!attempt->label_ns[mark->label])
        g_array_append_val(attempt->weighed, mark->label);
    int64_t label_ns = attempt->label_ns[mark->label] += mark->busy_ns + 1;
    if (at == attempt->open) {
        attempt->hues[attempt->open++] = hue;
        *bundle = (struct bundle){*mark, label_ns, mark->busy_ns};
        return;
    }
    bundle->mark.count++;
    bundle->mark.bytes = MIN(bundle->mark.bytes + mark->bytes, MARK_TIME_MAX);
    if (is_arrow)
        return;
    bundle->mark.end = MAX(bundle->mark.end, mark->end);
    bundle->mark.busy_ns = MIN(bundle->mark.busy_ns + mark->busy_ns, MARK_TIME_MAX);
    bundle->mark.from = 0;
    bundle->mark.label = label_ns > bundle->label_ns ? mark->label : bundle->mark.label;
    bundle->mark.to = mark->busy_ns > bundle->longest_ns ? mark->to : bundle->mark.to;
    bundle->label_ns = MAX(bundle->label_ns, label_ns);
    bundle->longest_ns = MAX(bundle->longest_ns, mark->busy_ns);
}

static bool is_within_budget(const struct attempt *attempt)
{
    const struct fit *fit = attempt->fit;
    return (size_t)fit->marks->len + fit->labels->len + fit->texts->len + attempt->row_bytes <=
           attempt->plan->budget;
}

static struct mark_reader reader_of(GBytes *bytes)
{
    size_t size;
    const uint8_t *data = g_bytes_get_data(bytes, &size);
    return (struct mark_reader){data, size ? data + size : data, 0};
}

static void write_marks(struct attempt *attempt, const struct row *row)
{
    const GArray *spared = g_hash_table_lookup(attempt->plan->spared, row);
    const int64_t grain_ns = attempt->fit->grain_ns;
    const bool is_arrow = row->kind == ROW_MESSAGES;
    g_autoptr(GBytes) bytes = scene_load(attempt->plan->scene, row);
    struct mark_reader reader = reader_of(bytes);
    struct mark mark;
    guint next = 0; /* of the spared, the first that has not ended */
    for (uint64_t i = 0; is_within_budget(attempt) && mark_read(&reader, &mark); i++) {
        while (spared && next < spared->len && g_array_index(spared, struct spared, next).end <= i)
            next++;
        bool stays =
            !grain_ns || (!is_arrow && mark.end - mark.start >= grain_ns) ||
            (spared && next < spared->len && g_array_index(spared, struct spared, next).first <= i);
        if (stays || mark.start - attempt->bundles[0].mark.start >= grain_ns)
            close_bundles(attempt);
        if (stays)
            write_mark(attempt, mark);
        else
            add_to_bundle(attempt, &mark, is_arrow);
    }
    close_bundles(attempt);
}

static void write_row(struct attempt *attempt, const struct row *row)
{
    struct fit *fit = attempt->fit;
    g_autofree char *title = fit_text(row->title, TITLE_BYTES_MAX);
    guint offset = fit->marks->len;
    int64_t bundled = fit->bundled;
    attempt->writer = (struct mark_writer){.bytes = fit->marks};
    attempt->row_bytes += ROW_BYTES + strlen(title);
    write_marks(attempt, row);
    fit->total += (int64_t)row->marks.count;
    g_array_append_val(fit->owners, row->process);
    json_array_append_new(fit->rows, json_pack("[IisIII]", (json_int_t)row->id, (int)row->kind,
                                               title, (json_int_t)attempt->writer.count,
                                               (json_int_t)(fit->marks->len - offset),
                                               (json_int_t)(fit->bundled - bundled)));
}

void fit_clear(struct fit *fit)
{
    g_clear_pointer(&fit->marks, g_byte_array_unref);
    g_clear_pointer(&fit->labels, g_byte_array_unref);
    g_clear_pointer(&fit->texts, g_byte_array_unref);
    g_clear_pointer(&fit->owners, g_array_unref);
    json_decref(g_steal_pointer(&fit->rows));
}

/* Replaces `best` if that grain fits. */
static bool try_grain(struct fit *best, const struct plan *plan, int64_t grain_ns)
{
    const guint labels = plan->scene->labels.all->len;
    struct fit fit = {g_byte_array_new(),
                      g_byte_array_new(),
                      g_byte_array_append(g_byte_array_new(), (const uint8_t *)"", 1),
                      json_array(),
                      ARRAY_OF(const struct process *),
                      .grain_ns = grain_ns};
    struct attempt attempt = {plan,
                              &fit,
                              g_new0(uint32_t, labels + 1),
                              .texts = g_hash_table_new(NULL, NULL),
                              .label_ns = g_new0(int64_t, labels + 1),
                              .weighed = ARRAY_OF(uint32_t)};
    EACH_POINTER (const struct row, row, plan->scene->rows)
        if (is_within_budget(&attempt) &&
            (!row->process || g_hash_table_contains(plan->shown, row->process)))
            write_row(&attempt, row);
    bool fits = is_within_budget(&attempt);
    fit_clear(fits ? best : &fit);
    if (fits)
        *best = fit;
    g_free(attempt.labels);
    g_free(attempt.label_ns);
    g_hash_table_destroy(attempt.texts);
    g_array_unref(attempt.weighed);
    return fits;
}

/* Every so many, and those of the examples. With no rows allowed, none. */
static void choose_processes(struct plan *plan, guint rows_most)
{
    guint stride = rows_most ? plan->scene->rows->len / rows_most + 1 : 0;
    guint number = 0;
    g_hash_table_remove_all(plan->shown);
    if (!stride)
        return;
    EACH (const struct episode, steady, plan->scene->steady)
        if (number++ % stride == 0)
            g_hash_table_add(plan->shown, (gpointer)steady->process);
    EACH (const struct episode, example, plan->examples)
        g_hash_table_add(plan->shown, (gpointer)example->process);
}

static bool accompanies(const struct row *row, const struct episode *example)
{
    return !row->process || row->process == example->process ||
           (row->process->rank >= 0 && example->process->rank >= 0 &&
            abs(row->process->rank - example->process->rank) <= COMPANY_MAX / 2);
}

static int by_start(gconstpointer a, gconstpointer b)
{
    return COMPARE(((const struct episode *)a)->start, ((const struct episode *)b)->start);
}

/* `examples` are in order of start. */
static void spare_in_row(struct plan *plan, const struct row *row, const GArray *examples,
                         uint64_t count)
{
    g_autoptr(GBytes) bytes = NULL;
    struct mark_reader reader = {0};
    struct mark mark = {.start = -1};
    GArray *spared = NULL;
    uint64_t passed = 0;
    EACH (const struct episode, example, examples) {
        if (!accompanies(row, example))
            continue;
        if (!spared) {
            bytes = scene_load(plan->scene, row);
            reader = reader_of(bytes);
            spared = ARRAY_OF(struct spared);
            g_hash_table_insert(plan->spared, (gpointer)row, spared);
        }
        while (mark.start < example->start && mark_read(&reader, &mark))
            passed++;
        uint64_t first = passed - MIN(passed, count / 3);
        g_array_append_val(spared, ((struct spared){first, first + count}));
    }
}

static void spare_examples(struct plan *plan, uint64_t total)
{
    g_autoptr(GArray) examples = ARRAY_OF(struct episode);
    uint64_t places = 1;
    g_array_append_vals(examples, plan->examples->data, plan->examples->len);
    g_array_sort(examples, by_start);
    g_hash_table_remove_all(plan->spared);
    EACH_POINTER (const struct row, row, plan->scene->rows)
        EACH (const struct episode, example, examples)
            places += accompanies(row, example);
    EACH_POINTER (const struct row, row, plan->scene->rows)
        spare_in_row(plan, row, examples, MIN(total / places, SPARED_MAX));
}

/* False if even the coarsest does not fit. */
static bool find_grain(struct fit *fit, const struct plan *plan)
{
    int fitting = GRAIN_BITS_MAX + 1;
    progress_start("fitting the timeline into the page", g_bit_storage(GRAIN_BITS_MAX));
    for (int too_fine = -1; fitting - too_fine > 1;) {
        int bits = (too_fine + fitting) / 2;
        *(try_grain(fit, plan, INT64_C(1) << bits) ? &fitting : &too_fine) = bits;
        progress_add(1);
    }
    progress_stop();
    return fitting <= GRAIN_BITS_MAX;
}

void fit_scene(struct fit *fit, struct scene *scene, const GArray *examples, size_t budget)
{
    struct plan plan = {scene, examples, budget, g_hash_table_new(NULL, NULL),
                        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref)};
    *fit = (struct fit){0};
    choose_processes(&plan, ROWS_MAX);
    bool fits = try_grain(fit, &plan, 0);
    /* Only a flood of long names takes more than one round. */
    for (guint shift = 0; !fits; shift += 2) {
        choose_processes(&plan, ROWS_MAX >> shift / 2);
        spare_examples(&plan, (uint64_t)SPARED_TOTAL_MAX >> shift);
        fits = find_grain(fit, &plan);
    }
    g_hash_table_destroy(plan.shown);
    g_hash_table_destroy(plan.spared);
}
