/* Reduces the timeline to a number of bytes.
 *
 * If not all slices fit, those that are shorter than some *grain* and start within one grain are
 * put into one bundle for each hue. The grain is the finest power of two that fits. The slices
 * around the findings' examples stay exact. If there are too many rows, only some processes stay.
 */
#include "tools/base/progress.h"
#include "tools/output/view/rows.h"

#define ROWS_MAX 16000
#define ROW_BYTES 40 /* roughly what a row's JSON takes besides its title */
#define TITLE_BYTES_MAX 80
#define TEXT_BYTES_MAX 2000
#define EXACT_MAX 3000 /* exact slices in one row around one example */
#define EXACT_TOTAL_MAX 200000
#define NEIGHBOURS_MAX 8 /* so many nearby ranks stay exact beside an example's own rank */
#define GRAIN_BITS_MAX 53

struct exact_span { /* slices of a row that are not bundled, by their index in it */
    uint64_t first, end;
};

struct plan {
    const struct page *page;
    const GArray *examples; /* in order of start */
    size_t budget;
    GHashTable *shown; /* processes */
    GHashTable *exact; /* an array of struct exact_span for each row */
};

struct bundle {
    struct slice slice;
    enum hue hue;
    int64_t label_ns;   /* the time of the members that have the bundle's label */
    int64_t longest_ns; /* the duration of the longest member */
};

struct attempt { /* to pack the timeline with one grain */
    const struct plan *plan;
    struct packed_timeline *packed;
    uint32_t *labels; /* for each label: its index in `packed` plus 1, or 0 */
    uint32_t label_count;
    GHashTable *texts; /* the number of each text, by its address */
    size_t row_bytes;

    struct slice_writer writer;
    struct bundle bundles[HUE_COUNT]; /* the open bundles, in order of start */
    int open;
    int64_t *label_ns;   /* for each label: its time in the open bundles */
    GArray *used_labels; /* the labels that have such time */
};

char *truncated_text(const char *text, size_t most)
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
        g_autofree char *cut = truncated_text(text, TEXT_BYTES_MAX);
        number = g_hash_table_size(attempt->texts) + 1;
        g_hash_table_insert(attempt->texts, (gpointer)text, AS_POINTER(number));
        g_byte_array_append(attempt->packed->texts, (const uint8_t *)cut, (guint)strlen(cut) + 1);
    }
    return number;
}

static void write_label(struct attempt *attempt, struct label label)
{
    const struct place place = label.site ? label.site->place : (struct place){0};
    const char *texts[] = {label.name, label.detail, place.file, place.function, place.source};
    number_write(attempt->packed->labels, label.is_failure);
    number_write(attempt->packed->labels, label.hue);
    number_write(attempt->packed->labels, (uint64_t)MAX(place.line, 0));
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        number_write(attempt->packed->labels, text_number(attempt, texts[i]));
}

static void write_slice(struct attempt *attempt, struct slice slice)
{
    uint32_t *number = &attempt->labels[slice.label];
    if (!*number) {
        *number = ++attempt->label_count;
        write_label(attempt, page_label_at(attempt->plan->page, slice.label));
    }
    slice.label = *number - 1;
    attempt->packed->bundled += slice.count > 1 ? slice.count : 0;
    slice_write(&attempt->writer, &slice);
}

static void close_bundles(struct attempt *attempt)
{
    if (!attempt->open)
        return;
    for (int i = 0; i < attempt->open; i++)
        write_slice(attempt, attempt->bundles[i].slice);
    EACH (const uint32_t, label, attempt->used_labels)
        attempt->label_ns[*label] = 0;
    g_array_set_size(attempt->used_labels, 0);
    attempt->open = 0;
}

/* A bundle gets the label that takes most of its time. A bundle of arrows is drawn as its first. */
static void add_to_bundle(struct attempt *attempt, const struct slice *slice, bool is_arrow)
{
    enum hue hue = page_label_at(attempt->plan->page, slice->label).hue;
    int at = 0;
    while (at < attempt->open && attempt->bundles[at].hue != hue)
        at++;
    struct bundle *bundle = &attempt->bundles[at];
    if (!attempt->label_ns[slice->label])
        g_array_append_val(attempt->used_labels, slice->label);
    int64_t label_ns = attempt->label_ns[slice->label] += slice->busy_ns + 1;
    if (at == attempt->open) {
        attempt->open++;
        *bundle = (struct bundle){*slice, hue, label_ns, slice->busy_ns};
        return;
    }
    bundle->slice.count++;
    bundle->slice.bytes = MIN(bundle->slice.bytes + slice->bytes, SLICE_TIME_MAX);
    if (is_arrow)
        return;
    bundle->slice.end = MAX(bundle->slice.end, slice->end);
    bundle->slice.busy_ns = MIN(bundle->slice.busy_ns + slice->busy_ns, SLICE_TIME_MAX);
    bundle->slice.from = 0;
    bundle->slice.label = label_ns > bundle->label_ns ? slice->label : bundle->slice.label;
    bundle->slice.to = slice->busy_ns > bundle->longest_ns ? slice->to : bundle->slice.to;
    bundle->label_ns = MAX(bundle->label_ns, label_ns);
    bundle->longest_ns = MAX(bundle->longest_ns, slice->busy_ns);
}

static bool is_within_budget(const struct attempt *attempt)
{
    const struct packed_timeline *packed = attempt->packed;
    return (size_t)packed->slices->len + packed->labels->len + packed->texts->len +
               attempt->row_bytes <=
           attempt->plan->budget;
}

static struct slice_reader reader_of(GBytes *bytes)
{
    size_t size;
    const uint8_t *data = g_bytes_get_data(bytes, &size);
    return (struct slice_reader){data, size ? data + size : data, 0};
}

static void write_slices(struct attempt *attempt, const struct row *row)
{
    const GArray *exact = g_hash_table_lookup(attempt->plan->exact, row);
    const int64_t grain_ns = attempt->packed->grain_ns;
    const bool is_arrow = row->kind == ROW_MESSAGES;
    g_autoptr(GBytes) bytes = page_load_row(attempt->plan->page, row);
    struct slice_reader reader = reader_of(bytes);
    struct slice slice;
    guint next = 0; /* the first exact span that has not ended */
    for (uint64_t i = 0; is_within_budget(attempt) && slice_read(&reader, &slice); i++) {
        while (exact && next < exact->len && g_array_index(exact, struct exact_span, next).end <= i)
            next++;
        bool stays = !grain_ns || (!is_arrow && slice.end - slice.start >= grain_ns) ||
                     (exact && next < exact->len &&
                      g_array_index(exact, struct exact_span, next).first <= i);
        if (stays || slice.start - attempt->bundles[0].slice.start >= grain_ns)
            close_bundles(attempt);
        if (stays)
            write_slice(attempt, slice);
        else
            add_to_bundle(attempt, &slice, is_arrow);
    }
    close_bundles(attempt);
}

static void write_row(struct attempt *attempt, const struct row *row)
{
    struct packed_timeline *packed = attempt->packed;
    g_autofree char *title = truncated_text(row->title, TITLE_BYTES_MAX);
    guint offset = packed->slices->len;
    int64_t bundled = packed->bundled;
    attempt->writer = (struct slice_writer){.bytes = packed->slices};
    attempt->row_bytes += ROW_BYTES + strlen(title);
    write_slices(attempt, row);
    packed->total += (int64_t)row->slices.count;
    json_array_append_new(packed->rows, json_pack("[IisIII]", (json_int_t)row->id, (int)row->kind,
                                                  title, (json_int_t)attempt->writer.count,
                                                  (json_int_t)(packed->slices->len - offset),
                                                  (json_int_t)(packed->bundled - bundled)));
}

void packed_timeline_clear(struct packed_timeline *packed)
{
    g_clear_pointer(&packed->slices, g_byte_array_unref);
    g_clear_pointer(&packed->labels, g_byte_array_unref);
    g_clear_pointer(&packed->texts, g_byte_array_unref);
    json_decref(g_steal_pointer(&packed->rows));
}

/* Replaces `best` if that grain fits. */
static bool try_grain(struct packed_timeline *best, const struct plan *plan, int64_t grain_ns)
{
    const guint labels = plan->page->labels.all->len;
    struct packed_timeline packed = {
        g_byte_array_new(), g_byte_array_new(),
        g_byte_array_append(g_byte_array_new(), (const uint8_t *)"", 1), json_array(),
        .grain_ns = grain_ns};
    struct attempt attempt = {plan,
                              &packed,
                              g_new0(uint32_t, labels + 1),
                              .texts = g_hash_table_new(NULL, NULL),
                              .label_ns = g_new0(int64_t, labels + 1),
                              .used_labels = ARRAY_OF(uint32_t)};
    EACH_POINTER (const struct row, row, plan->page->rows)
        if (is_within_budget(&attempt) &&
            (!row->process || g_hash_table_contains(plan->shown, row->process)))
            write_row(&attempt, row);
    bool fits = is_within_budget(&attempt);
    packed_timeline_clear(fits ? best : &packed);
    if (fits)
        *best = packed;
    g_free(attempt.labels);
    g_free(attempt.label_ns);
    g_hash_table_destroy(attempt.texts);
    g_array_unref(attempt.used_labels);
    return fits;
}

/* Shows every n-th process and the processes of the examples, or none if `rows_max` is 0. */
static void choose_processes(struct plan *plan, guint rows_max)
{
    guint stride = rows_max ? plan->page->rows->len / rows_max + 1 : 0;
    guint number = 0;
    g_hash_table_remove_all(plan->shown);
    if (!stride)
        return;
    EACH_POINTER (const struct page_process, process, plan->page->processes.all)
        if (number++ % stride == 0)
            g_hash_table_add(plan->shown, (gpointer)process->key.first);
    EACH (const struct interval, example, plan->examples)
        g_hash_table_add(plan->shown, (gpointer)example->process);
}

static bool is_near(const struct row *row, const struct interval *example)
{
    return !row->process || row->process == example->process ||
           (row->process->rank >= 0 && example->process->rank >= 0 &&
            abs(row->process->rank - example->process->rank) <= NEIGHBOURS_MAX / 2);
}

static int by_start(gconstpointer a, gconstpointer b)
{
    return COMPARE(((const struct interval *)a)->start, ((const struct interval *)b)->start);
}

static void keep_exact_in_row(struct plan *plan, const struct row *row, uint64_t count)
{
    g_autoptr(GBytes) bytes = NULL;
    struct slice_reader reader = {0};
    struct slice slice = {.start = -1};
    GArray *exact = NULL;
    uint64_t passed = 0;
    EACH (const struct interval, example, plan->examples) {
        if (!is_near(row, example))
            continue;
        if (!exact) {
            bytes = page_load_row(plan->page, row);
            reader = reader_of(bytes);
            exact = ARRAY_OF(struct exact_span);
            g_hash_table_insert(plan->exact, (gpointer)row, exact);
        }
        while (slice.start < example->start && slice_read(&reader, &slice))
            passed++;
        uint64_t first = passed - MIN(passed, count / 3);
        g_array_append_val(exact, ((struct exact_span){first, first + count}));
    }
}

static void keep_examples_exact(struct plan *plan, uint64_t total)
{
    uint64_t places = 1;
    g_hash_table_remove_all(plan->exact);
    EACH_POINTER (const struct row, row, plan->page->rows)
        EACH (const struct interval, example, plan->examples)
            places += is_near(row, example);
    EACH_POINTER (const struct row, row, plan->page->rows)
        keep_exact_in_row(plan, row, MIN(total / places, EXACT_MAX));
}

/* Finds the finest grain that fits, by bisection. False if even the coarsest does not fit. */
static bool find_grain(struct packed_timeline *packed, const struct plan *plan)
{
    int fitting = GRAIN_BITS_MAX + 1;
    progress_start("fitting the timeline into the page", g_bit_storage(GRAIN_BITS_MAX));
    for (int too_fine = -1; fitting - too_fine > 1;) {
        int bits = (too_fine + fitting) / 2;
        *(try_grain(packed, plan, INT64_C(1) << bits) ? &fitting : &too_fine) = bits;
        progress_add(1);
    }
    progress_stop();
    return fitting <= GRAIN_BITS_MAX;
}

struct packed_timeline downsample(const struct page *page, GArray *examples, size_t budget)
{
    g_array_sort(examples, by_start);
    struct plan plan = {page, examples, budget, g_hash_table_new(NULL, NULL),
                        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref)};
    struct packed_timeline packed = {0};
    choose_processes(&plan, ROWS_MAX);
    bool fits = try_grain(&packed, &plan, 0);
    /* A second round is needed only if long names alone exceed the budget. */
    for (guint shift = 0; !fits; shift += 2) {
        choose_processes(&plan, ROWS_MAX >> shift / 2);
        keep_examples_exact(&plan, (uint64_t)EXACT_TOTAL_MAX >> shift);
        fits = find_grain(&packed, &plan);
    }
    g_hash_table_destroy(plan.shown);
    g_hash_table_destroy(plan.exact);
    return packed;
}
