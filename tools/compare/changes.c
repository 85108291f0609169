#include "tools/compare/changes.h"

#include <math.h>

#include "tools/base/arrays.h"
#include "tools/base/texts.h"
#include "tools/base/units.h"

#define JITTER_NS 200     /* of one kernel or copy, from run to run */
#define SECTOR_NOISE 0.02 /* from sampling other blocks */

static const char *const status_names[] = {"gone",    "new",     "better", "worse",
                                           "changed", "unknown", "same"};

json_t *status_cell(enum status status)
{
    return json_string(status_names[status]);
}

enum status status_of(double a, double b, double noise)
{
    return fabs(b - a) <= noise ? STATUS_SAME : b < a ? STATUS_BETTER : STATUS_WORSE;
}

void changes_show(const struct comparison *comparison, const char *title)
{
    GArray *tables = comparison->document->tables;
    struct table shown = g_array_index(tables, struct table, tables->len - 1);
    const json_t *all = shown.rows;
    size_t same = 0;
    shown.rows = json_array();
    for (size_t i = 0; i < json_array_size(all); i++) {
        json_t *row = json_array_get(all, i);
        if (!comparison->wants_all &&
            strcmp(json_string_value(json_array_get(row, 0)), status_names[STATUS_SAME]) == 0) {
            same++;
            continue;
        }
        json_array_append(shown.rows, row);
    }
    shown.key = NULL;
    shown.title =
        !json_array_size(all) ? NULL
        : !same               ? title
        : same == json_array_size(all)
            ? interned("%s: no change (%s compared)", title, words_count((int64_t)same).text)
            : interned("%s (%s more stayed the same)", title, words_count((int64_t)same).text);
    g_array_append_val(tables, shown);
}

struct total {
    const char *key, *label;
    enum unit unit;
    double a, b;  /* NAN if the run cannot say */
    double noise; /* likewise */
};

static json_t *cell_number(double value)
{
    return cell_if(!isnan(value), isnan(value) ? 0 : llround(value));
}

static json_t *cell_in(enum unit unit, double value)
{
    return isnan(value) ? json_null()
                        : cell_text((unit == UNIT_NS      ? words_ns(value)
                                     : unit == UNIT_BYTES ? words_bytes(value)
                                                          : words_count(llround(value)))
                                        .text);
}

static void add_total(json_t *rows, json_t *shown, struct total total)
{
    if (!(total.a > 0) && !(total.b > 0))
        return;
    enum status status = isnan(total.a + total.b + total.noise)
                             ? STATUS_UNKNOWN
                             : status_of(total.a, total.b, total.noise);
    TABLE_ADD(rows, status_cell(status), cell_text(total.key), cell_number(total.a),
              cell_number(total.b), cell_quotient(total.b - total.a, total.a),
              cell_number(total.noise));
    TABLE_ADD(shown, cell_text(total.label), cell_in(total.unit, total.a),
              cell_in(total.unit, total.b), cell_quotient(total.b - total.a, total.a),
              total.noise > 0 ? cell_in(total.unit, total.noise) : NULL,
              status == STATUS_UNKNOWN ? NULL : status_cell(status));
}

static double each(int64_t sum, int64_t count)
{
    return count ? (double)sum / (double)count : NAN;
}

static double noise_of(const struct pool *a, const struct pool *b)
{
    return fmax(pool_noise(a->total, a, b->total, b), JITTER_NS * (double)MIN(a->count, b->count));
}

static double item_noise(const struct item *a, const struct item *b)
{
    struct pool of_a = {0};
    struct pool of_b = {0};
    pool_add(&of_a, &a->ns);
    pool_add(&of_b, &b->ns);
    return noise_of(&of_a, &of_b);
}

bool changes_are_timed(const struct comparison *comparison)
{
    return comparison->a->selection.timeline && comparison->b->selection.timeline &&
           side_has_ended(comparison->a) && side_has_ended(comparison->b);
}

static void add_totals(const struct comparison *comparison)
{
    static const struct column columns[] = {{.key = "status"}, {.key = "name"},   {.key = "a"},
                                            {.key = "b"},      {.key = "change"}, {.key = "noise"}};
    static const struct column shown_columns[] = {
        {"name", "", UNIT_TEXT},        {"a", "A", UNIT_WORDS},
        {"b", "B", UNIT_WORDS},         {"change", "change", UNIT_CHANGE},
        {"noise", "noise", UNIT_WORDS}, {"status", "", UNIT_TEXT}};
    const struct side *sides[] = {comparison->a, comparison->b};
    const struct facts *a = &sides[0]->facts;
    const struct facts *b = &sides[1]->facts;
    const double noise = side_steady_noise(comparison->a, comparison->b);
    const bool is_timed = changes_are_timed(comparison);
    struct total totals[] = {
        {"steady_ns", "steady state", UNIT_NS,
         each(side_steady_ns(sides[0]), side_steady_ns(sides[0]) > 0),
         each(side_steady_ns(sides[1]), side_steady_ns(sides[1]) > 0), noise},
        {"idle_ns", "idle per GPU", UNIT_NS, each(a->idle_ns - a->overhead_ns, a->gpus),
         each(b->idle_ns - b->overhead_ns, b->gpus), noise},
        {"mpi_ns", "MPI per rank", UNIT_NS, each(a->mpi_ns, a->ranks), each(b->mpi_ns, b->ranks),
         noise},
        {"kernel_ns", "in kernels", UNIT_NS, a->kernel_ns.total, b->kernel_ns.total,
         noise_of(&a->kernel_ns, &b->kernel_ns)},
        {"copy_ns", "in copies", UNIT_NS, a->copy_ns.total, b->copy_ns.total,
         noise_of(&a->copy_ns, &b->copy_ns)},
        {"launches", "launches", UNIT_COUNT, (double)a->launches, (double)b->launches, 0},
        {"bytes_copied", "bytes copied", UNIT_BYTES, (double)a->link_bytes, (double)b->link_bytes,
         NOISE_BLIND * (double)MIN(a->migrated_bytes, b->migrated_bytes)},
        {"wall_ns", "whole run", UNIT_NS, (double)sides[0]->report.wall_ns,
         (double)sides[1]->report.wall_ns, NAN}};
    json_t *rows = DOCUMENT_TABLE(comparison->document, "totals", NULL, columns);
    json_t *shown = DOCUMENT_TABLE(comparison->document, NULL, NULL, shown_columns);
    for (size_t i = 0;
         sides[0]->selection.timeline && sides[1]->selection.timeline && i < G_N_ELEMENTS(totals);
         i++) {
        totals[i].noise = is_timed ? totals[i].noise : NAN;
        add_total(rows, shown, totals[i]);
    }
    if (json_array_size(shown))
        g_array_index(comparison->document->tables, struct table,
                      comparison->document->tables->len - 1)
            .title = "Totals";
}

static double time_of(const struct item *item)
{
    return item ? item->ns.total : 0;
}

static int by_difference(gconstpointer first, gconstpointer second)
{
    const struct match *left = first;
    const struct match *right = second;
    return COMPARE(fabs(time_of(right->a) - time_of(right->b)),
                   fabs(time_of(left->a) - time_of(left->b)));
}

static double sector_ratio(const struct item *item, int space)
{
    return item && item->ideal[space] > 0 ? item->sectors[space] / item->ideal[space] : NAN;
}

static enum status item_status(const struct item *a, const struct item *b)
{
    if (!a || !b)
        return a ? STATUS_GONE : STATUS_NEW;
    bool is_timed = a->ns.count && b->ns.count;
    enum status status =
        is_timed ? status_of(a->ns.total, b->ns.total, item_noise(a, b)) : STATUS_SAME;
    for (int space = SPACE_GLOBAL; status == STATUS_SAME && space <= SPACE_SHARED; space++) {
        double before = sector_ratio(a, space);
        double after = sector_ratio(b, space);
        if (fabs(after - before) > SECTOR_NOISE * before)
            status = is_timed ? STATUS_CHANGED : status_of(before, after, 0);
    }
    bool differs = a->name != b->name || (is_timed && a->ns.count != b->ns.count) ||
                   a->bytes != b->bytes || !a->pageable_copies != !b->pageable_copies;
    return status == STATUS_SAME && differs ? STATUS_CHANGED : status;
}

#define TIME_COLUMNS                                                                               \
    {"a_ns", "A", UNIT_NS}, {"b_ns", "B", UNIT_NS}, {"change", "change", UNIT_CHANGE},             \
        {"noise_ns", NULL, UNIT_NS}, {"a_count", NULL, UNIT_COUNT}, {"b_count", NULL, UNIT_COUNT}, \
        {"a_file", NULL, UNIT_TEXT}, {"a_line", NULL, UNIT_PLAIN}, {"b_file", NULL, UNIT_TEXT},    \
        {"b_line", NULL, UNIT_PLAIN},                                                              \
    {                                                                                              \
        "remark", NULL, UNIT_NOTE                                                                  \
    }

static void append_count(GString *remark, const char *what, struct words a, struct words b)
{
    if (strcmp(a.text, b.text) != 0)
        g_string_append_printf(remark, "%s%s%s to %s", remark->len ? "; " : "", what, a.text,
                               b.text);
}

/* What differs besides the time. */
static json_t *remark_cell(const struct item *a, const struct item *b, const char *counted)
{
    g_autoptr(GString) remark = g_string_new(NULL);
    if (!a || !b)
        return NULL;
    if (a->short_name != b->short_name)
        g_string_printf(remark, "now %s", b->short_name);
    if (!a->pageable_copies != !b->pageable_copies)
        g_string_assign(remark, b->pageable_copies ? "now pageable" : "now pinned");
    if (a->ns.count && b->ns.count)
        append_count(remark, counted, words_count(a->ns.count), words_count(b->ns.count));
    append_count(remark, "", words_bytes((double)a->bytes), words_bytes((double)b->bytes));
    for (int space = SPACE_GLOBAL; space <= SPACE_SHARED; space++)
        if (fabs(sector_ratio(a, space) - sector_ratio(b, space)) >
            SECTOR_NOISE * sector_ratio(a, space))
            g_string_append_printf(remark, "%s%s %.3gx to %.3gx", remark->len ? "; " : "",
                                   space == SPACE_GLOBAL ? "sectors" : "wavefronts",
                                   sector_ratio(a, space), sector_ratio(b, space));
    return remark->len ? cell_text(remark->str) : NULL;
}

/* Extends the last row by TIME_COLUMNS. */
static void add_times(json_t *rows, const struct item *a, const struct item *b, const char *counted)
{
    const struct place in_a = a ? a->site->place : (struct place){0};
    const struct place in_b = b ? b->site->place : (struct place){0};
    const bool has_a = a && a->ns.count;
    const bool has_b = b && b->ns.count;
    json_t *more = json_array();
    TABLE_ADD(more, cell_if(has_a, llround(time_of(a))), cell_if(has_b, llround(time_of(b))),
              has_b ? cell_quotient(time_of(b) - time_of(a), time_of(a)) : NULL,
              has_a && has_b ? json_integer(llround(item_noise(a, b))) : NULL,
              has_a ? json_integer(a->ns.count) : NULL, has_b ? json_integer(b->ns.count) : NULL,
              cell_text(in_a.file), cell_if(in_a.file, in_a.line), cell_text(in_b.file),
              cell_if(in_b.file, in_b.line), remark_cell(a, b, counted));
    json_array_extend(json_array_get(rows, json_array_size(rows) - 1), json_array_get(more, 0));
    json_decref(more);
}

static json_t *ratio_cell(const struct item *item, int space)
{
    return item ? cell_quotient(item->sectors[space], item->ideal[space]) : NULL;
}

static void add_kernels(const struct comparison *comparison, GArray *matches)
{
    static const struct column columns[] = {{"status", "", UNIT_TEXT},
                                            {"name", "kernel", UNIT_TEXT},
                                            {.key = "a_name"},
                                            {.key = "b_name"},

                                            {.key = "a_sectors_over_ideal"},
                                            {.key = "b_sectors_over_ideal"},
                                            {.key = "a_wavefronts_over_ideal"},
                                            {.key = "b_wavefronts_over_ideal"},
                                            TIME_COLUMNS};
    json_t *rows = DOCUMENT_TABLE(comparison->document, "kernels", NULL, columns);
    g_array_sort(matches, by_difference);
    EACH (const struct match, match, matches) {
        const struct item *a = match->a;
        const struct item *b = match->b;
        TABLE_ADD(rows, status_cell(item_status(a, b)), cell_text((a ? a : b)->short_name),
                  cell_text(a ? a->name : NULL), cell_text(b ? b->name : NULL),
                  ratio_cell(a, SPACE_GLOBAL), ratio_cell(b, SPACE_GLOBAL),
                  ratio_cell(a, SPACE_SHARED), ratio_cell(b, SPACE_SHARED));
        add_times(rows, a, b, "launches ");
    }
    changes_show(comparison, "Kernels");
}

static void add_copies(const struct comparison *comparison)
{
    static const struct column columns[] = {{"status", "", UNIT_TEXT},   PLACE_COLUMNS,
                                            {"name", "copy", UNIT_TEXT}, {.key = "a_bytes"},
                                            {.key = "b_bytes"},          TIME_COLUMNS};
    json_t *rows = DOCUMENT_TABLE(comparison->document, "transfers", NULL, columns);
    g_autoptr(GArray) matches = match_copies(comparison->a, comparison->b);
    g_array_sort(matches, by_difference);
    EACH (const struct match, match, matches) {
        const struct item *a = match->a;
        const struct item *b = match->b;
        const struct item *latest = b ? b : a;
        TABLE_ADD(rows, status_cell(item_status(a, b)), PLACE_CELLS(latest->site->place),
                  cell_text(latest->name), a ? json_integer(a->bytes) : NULL,
                  b ? json_integer(b->bytes) : NULL);
        add_times(rows, a, b, "copies ");
    }
    changes_show(comparison, "Transfers, by call path");
}

void changes_tell(const struct comparison *comparison)
{
    g_autoptr(GArray) kernels = match_kernels(comparison->a, comparison->b);
    g_autoptr(GArray) findings = match_findings(comparison->a, comparison->b, kernels);
    add_totals(comparison);
    outcome_tell(comparison, findings);
    add_kernels(comparison, kernels);
    add_copies(comparison);
    if (!comparison->a->selection.timeline || !comparison->b->selection.timeline)
        return;
    if (!changes_are_timed(comparison)) {
        document_say(comparison->document->closing,
                     "%s did not run to its end, so the totals are not judged.",
                     side_has_ended(comparison->a) ? "B" : "A");
        return;
    }
    document_say(comparison->document->closing,
                 "Noise is %d standard errors, from how a time varies over the tenths of each run, "
                 "and at least %g%%; with fewer than %d repeats it is %g%%. Start-up does not "
                 "repeat, so the whole run is not judged.",
                 NOISE_ERRORS, 100 * NOISE_MIN, SERIES_PARTS_MIN, 100 * NOISE_BLIND);
}
