#include "tools/compare/diff.h"

#include <math.h>

#include "tools/base/arrays.h"
#include "tools/base/texts.h"
#include "tools/base/units.h"

#define JITTER_NS 200     /* by which one kernel or copy varies from run to run */
#define SECTOR_NOISE 0.02 /* because each run samples other blocks */

json_t *status_cell(enum status status)
{
    static const char *const names[] = {"gone",    "new",     "better", "worse",
                                        "changed", "unknown", "same"};
    return json_string(names[status]);
}

enum status status_of(double a, double b, double noise)
{
    return fabs(b - a) <= noise ? STATUS_SAME : b < a ? STATUS_BETTER : STATUS_WORSE;
}

json_t *diff_mark_row(const struct diff *diff, json_t *rows, enum status status)
{
    json_t *row = json_array_get(rows, json_array_size(rows) - 1);
    if (diff->shows_all || status != STATUS_SAME)
        json_array_append(diff->shown, row);
    return row;
}

void diff_end_table(struct diff *diff, const char *title)
{
    GArray *tables = diff->document->tables;
    struct table shown = g_array_index(tables, struct table, tables->len - 1);
    const size_t all = json_array_size(shown.rows);
    const size_t same = all - json_array_size(diff->shown);
    shown.rows = json_copy(diff->shown);
    json_array_clear(diff->shown);
    shown.key = NULL;
    shown.title =
        !all    ? NULL
        : !same ? title
        : same == all
            ? interned("%s: no change (%s compared)", title, words_count((int64_t)same).text)
            : interned("%s (%s more stayed the same)", title, words_count((int64_t)same).text);
    g_array_append_val(tables, shown);
}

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

static double each(int64_t sum, int64_t count)
{
    return count ? (double)sum / (double)count : NAN;
}

static double noise_of(const struct pool *a, const struct pool *b)
{
    return fmax(pool_noise(a->total, a, b->total, b), JITTER_NS * (double)MIN(a->count, b->count));
}

static double work_noise(const struct work_stats *a, const struct work_stats *b)
{
    struct pool of_a = {0};
    struct pool of_b = {0};
    pool_add(&of_a, &a->ns);
    pool_add(&of_b, &b->ns);
    return noise_of(&of_a, &of_b);
}

static void add_totals(const struct diff *diff, bool has_timelines)
{
    static const struct column columns[] = {{.key = "status"}, {.key = "name"},   {.key = "a"},
                                            {.key = "b"},      {.key = "change"}, {.key = "noise"}};
    static const struct column shown_columns[] = {
        {"name", "", UNIT_TEXT},        {"a", "A", UNIT_WORDS},
        {"b", "B", UNIT_WORDS},         {"change", "change", UNIT_CHANGE},
        {"noise", "noise", UNIT_WORDS}, {"status", "", UNIT_TEXT}};
    const struct profile *a = diff->a;
    const struct profile *b = diff->b;
    const struct total {
        const char *key, *label;
        enum unit unit;
        double a, b, noise; /* NAN if unknown */
    } totals[] = {
        {"steady_ns", "steady state", UNIT_NS, each(a->report.steady_ns, a->report.steady_ns > 0),
         each(b->report.steady_ns, b->report.steady_ns > 0), diff->noise_ns},
        {"idle_ns", "idle per GPU", UNIT_NS, each(a->idle_ns - a->overhead_ns, a->gpus),
         each(b->idle_ns - b->overhead_ns, b->gpus), diff->noise_ns},
        {"mpi_ns", "MPI per rank", UNIT_NS, each(a->mpi_ns, a->ranks), each(b->mpi_ns, b->ranks),
         diff->noise_ns},
        {"kernel_ns", "in kernels", UNIT_NS, a->kernel_ns.total, b->kernel_ns.total,
         noise_of(&a->kernel_ns, &b->kernel_ns)},
        {"copy_ns", "in copies", UNIT_NS, a->copy_ns.total, b->copy_ns.total,
         noise_of(&a->copy_ns, &b->copy_ns)},
        {"launches", "launches", UNIT_COUNT, (double)a->launches, (double)b->launches, 0},
        {"bytes_copied", "bytes copied", UNIT_BYTES, (double)a->link_bytes, (double)b->link_bytes,
         NOISE_UNMEASURED * (double)MIN(a->migrated_bytes, b->migrated_bytes)},
        {"wall_ns", "whole run", UNIT_NS, (double)a->report.wall_ns, (double)b->report.wall_ns,
         NAN}};
    json_t *rows = DOCUMENT_TABLE(diff->document, "totals", NULL, columns);
    if (!has_timelines)
        return;
    json_t *shown = DOCUMENT_TABLE(diff->document, NULL, "Totals", shown_columns);
    for (const struct total *total = totals; total < totals + G_N_ELEMENTS(totals); total++) {
        if (!(total->a > 0) && !(total->b > 0))
            continue;
        double noise = diff->is_timed ? total->noise : NAN;
        enum status status = isnan(total->a + total->b + noise)
                                 ? STATUS_UNKNOWN
                                 : status_of(total->a, total->b, noise);
        json_t *change = cell_quotient(total->b - total->a, total->a);
        TABLE_ADD(rows, status_cell(status), cell_text(total->key), cell_number(total->a),
                  cell_number(total->b), change, cell_number(noise));
        TABLE_ADD(shown, cell_text(total->label), cell_in(total->unit, total->a),
                  cell_in(total->unit, total->b), json_incref(change),
                  noise > 0 ? cell_in(total->unit, noise) : NULL,
                  status == STATUS_UNKNOWN ? NULL : status_cell(status));
    }
}

static double time_of(const struct work_stats *stats)
{
    return stats ? stats->ns.total : 0;
}

static int by_difference(gconstpointer first, gconstpointer second)
{
    const struct match *left = first;
    const struct match *right = second;
    return COMPARE(fabs(time_of(right->a) - time_of(right->b)),
                   fabs(time_of(left->a) - time_of(left->b)));
}

static double sector_ratio(const struct work_stats *stats, int space)
{
    return stats && stats->ideal[space] > 0 ? stats->sectors[space] / stats->ideal[space] : NAN;
}

static enum status work_status(const struct work_stats *a, const struct work_stats *b)
{
    if (!a || !b)
        return a ? STATUS_GONE : STATUS_NEW;
    bool is_timed = a->ns.count && b->ns.count;
    enum status status =
        is_timed ? status_of(a->ns.total, b->ns.total, work_noise(a, b)) : STATUS_SAME;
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

/* Describes what differs besides the time. */
static json_t *remark_cell(const struct work_stats *a, const struct work_stats *b,
                           const char *counted)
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

/* Appends the cells of TIME_COLUMNS to a row. */
static void add_times(json_t *row, const struct work_stats *a, const struct work_stats *b,
                      const char *counted)
{
    const struct place in_a = a ? a->site->place : (struct place){0};
    const struct place in_b = b ? b->site->place : (struct place){0};
    const bool has_a = a && a->ns.count;
    const bool has_b = b && b->ns.count;
    json_t *more = json_array();
    TABLE_ADD(more, cell_if(has_a, llround(time_of(a))), cell_if(has_b, llround(time_of(b))),
              has_b ? cell_quotient(time_of(b) - time_of(a), time_of(a)) : NULL,
              has_a && has_b ? json_integer(llround(work_noise(a, b))) : NULL,
              has_a ? json_integer(a->ns.count) : NULL, has_b ? json_integer(b->ns.count) : NULL,
              cell_text(in_a.file), cell_if(in_a.file, in_a.line), cell_text(in_b.file),
              cell_if(in_b.file, in_b.line), remark_cell(a, b, counted));
    json_array_extend(row, json_array_get(more, 0));
    json_decref(more);
}

static json_t *ratio_cell(const struct work_stats *stats, int space)
{
    return stats ? cell_quotient(stats->sectors[space], stats->ideal[space]) : NULL;
}

static void add_kernels(struct diff *diff, GArray *matches)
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
    json_t *rows = DOCUMENT_TABLE(diff->document, "kernels", NULL, columns);
    g_array_sort(matches, by_difference);
    EACH (const struct match, match, matches) {
        const struct work_stats *a = match->a;
        const struct work_stats *b = match->b;
        const enum status status = work_status(a, b);
        TABLE_ADD(rows, status_cell(status), cell_text((a ? a : b)->short_name),
                  cell_text(a ? a->name : NULL), cell_text(b ? b->name : NULL),
                  ratio_cell(a, SPACE_GLOBAL), ratio_cell(b, SPACE_GLOBAL),
                  ratio_cell(a, SPACE_SHARED), ratio_cell(b, SPACE_SHARED));
        add_times(diff_mark_row(diff, rows, status), a, b, "launches ");
    }
    diff_end_table(diff, "Kernels");
}

static void add_copies(struct diff *diff)
{
    static const struct column columns[] = {{"status", "", UNIT_TEXT},   PLACE_COLUMNS,
                                            {"name", "copy", UNIT_TEXT}, {.key = "a_bytes"},
                                            {.key = "b_bytes"},          TIME_COLUMNS};
    json_t *rows = DOCUMENT_TABLE(diff->document, "transfers", NULL, columns);
    g_autoptr(GArray) matches = match_copies(diff->a, diff->b);
    g_array_sort(matches, by_difference);
    EACH (const struct match, match, matches) {
        const struct work_stats *a = match->a;
        const struct work_stats *b = match->b;
        const enum status status = work_status(a, b);
        const struct work_stats *latest = b ? b : a;
        TABLE_ADD(rows, status_cell(status), PLACE_CELLS(latest->site->place),
                  cell_text(latest->name), a ? json_integer(a->bytes) : NULL,
                  b ? json_integer(b->bytes) : NULL);
        add_times(diff_mark_row(diff, rows, status), a, b, "copies ");
    }
    diff_end_table(diff, "Transfers, by call path");
}

void diff_run(struct diff *diff)
{
    g_autoptr(GArray) kernels = match_kernels(diff->a, diff->b);
    g_autoptr(GArray) findings = match_findings(diff->a, diff->b, kernels);
    const bool has_timelines =
        diff->a->selection.runs[PASS_TIMELINE] && diff->b->selection.runs[PASS_TIMELINE];
    diff->is_timed = has_timelines && profile_has_ended(diff->a) && profile_has_ended(diff->b);
    diff->noise_ns = profiles_noise(diff->a, diff->b);
    diff->shown = json_array();
    add_totals(diff, has_timelines);
    diff_findings(diff, findings);
    add_kernels(diff, kernels);
    add_copies(diff);
    json_decref(diff->shown);
    if (has_timelines && !diff->is_timed)
        document_say(diff->document->closing,
                     "%s did not run to its end, so the totals are not judged.",
                     profile_has_ended(diff->a) ? "B" : "A");
    if (diff->is_timed)
        document_say(
            diff->document->closing,
            "Noise is %d standard errors, from how a time varies over the tenths of each run, "
            "and at least %g%%; with fewer than %d repeats it is %g%%. Start-up does not "
            "repeat, so the whole run is not judged.",
            NOISE_ERRORS, 100 * NOISE_MIN, SERIES_PARTS_MIN, 100 * NOISE_UNMEASURED);
}
