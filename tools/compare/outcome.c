/* Says which findings went, came and changed, and whether the fix saved what A said it would. */
#include <math.h>

#include "tools/base/arrays.h"
#include "tools/base/texts.h"
#include "tools/base/units.h"
#include "tools/compare/changes.h"

#define ESTIMATE_NOISE 0.2 /* of a saving, which is a model's and no measurement */
#define UNFORESEEN_TIMES 3

struct fix {
    const struct finding *finding; /* of A */
    int64_t predicted_ns;
    bool is_gone; /* and not only smaller */
    json_t *row;
};

static int64_t saving_or_0(const struct finding *finding)
{
    return finding ? MAX(side_saving_ns(finding), 0) : 0;
}

static enum status finding_status(const struct comparison *comparison, const struct finding *a,
                                  const struct finding *b)
{
    if (!a || !b) {
        const struct finding *own = a ? a : b;
        const struct side *other = a ? comparison->b : comparison->a;
        return side_blind_to(other, own->id) ? STATUS_UNKNOWN : a ? STATUS_GONE : STATUS_NEW;
    }
    if (a->severity != b->severity)
        return b->severity == SEVERITY_FAULT ? STATUS_WORSE : STATUS_BETTER;
    if (side_saving_ns(a) == SAVING_UNKNOWN || side_saving_ns(b) == SAVING_UNKNOWN)
        return STATUS_SAME;
    double before = (double)saving_or_0(a);
    double after = (double)saving_or_0(b);
    double noise =
        fmax(before, after) *
        fmax(ESTIMATE_NOISE,
             side_steady_noise(comparison->a, comparison->b) /
                 (double)MAX(MAX(side_steady_ns(comparison->a), side_steady_ns(comparison->b)), 1));
    enum status status = status_of(before, after, noise);
    if (status == STATUS_BETTER && side_shows(comparison->a, a) && !side_shows(comparison->b, b))
        return STATUS_GONE;
    if (status == STATUS_WORSE && !side_shows(comparison->a, a) && side_shows(comparison->b, b))
        return STATUS_NEW;
    return status;
}

static json_t *saving_cell(const struct finding *finding)
{
    return finding ? cell_if(side_saving_ns(finding) != SAVING_UNKNOWN, side_saving_ns(finding))
                   : NULL;
}

static const struct column columns[] = {{"status", "", UNIT_TEXT},
                                        {"id", "finding", UNIT_TEXT},
                                        PLACE_COLUMNS,
                                        {"a_saving_ns", "in A", UNIT_NS},
                                        {"b_saving_ns", "in B", UNIT_NS},
                                        {.key = "severity"},
                                        {.key = "a_file"},
                                        {.key = "a_line"},
                                        {.key = "b_file"},
                                        {.key = "b_line"},
                                        {.key = "message"},
                                        {.key = "predicted_saving_ns"},
                                        {.key = "real_saving_ns"}};

enum {
    PREDICTED_COLUMN = G_N_ELEMENTS(columns) - 2,
    REAL_COLUMN
};

static json_t *add_row(json_t *rows, enum status status, const struct finding *a,
                       const struct finding *b)
{
    const struct finding *own = !b || (a && status == STATUS_GONE) ? a : b;
    const struct place in_a = a ? a->site.place : (struct place){0};
    const struct place in_b = b ? b->site.place : (struct place){0};
    TABLE_ADD(rows, status_cell(status), cell_text(finding_name(own->id)),
              PLACE_CELLS(own->site.place), saving_cell(a), saving_cell(b),
              cell_text(severity_name(own->severity)), cell_text(in_a.file),
              cell_if(in_a.file, in_a.line), cell_text(in_b.file), cell_if(in_b.file, in_b.line),
              cell_text(own->message), NULL, NULL);
    return json_array_get(rows, json_array_size(rows) - 1);
}

/* Fixes that compete for the same time save less together than their sum. They come largest first.
 */
static int64_t together_ns(const struct side *a, const GArray *fixes)
{
    const struct finding *first = &g_array_index(a->report.findings, struct finding, 0);
    int64_t sum = 0;
    EACH (const struct fix, fix, fixes) {
        int64_t own = fix->predicted_ns;
        EACH (const struct fix, larger, fixes) {
            if (larger >= fix || !fix->finding->rivals)
                break;
            EACH (const struct rival, rival, fix->finding->rivals)
                if (first + rival->number - 1 == larger->finding)
                    own = MIN(own, MAX(0, rival->together_ns - larger->finding->saving_ns));
        }
        sum += own;
    }
    return sum;
}

/* A fix also shrinks the findings beside it. Those count only where they are the larger part, and
 * a suspicion only where nothing else does. */
static GArray *made_fixes(const GArray *fixes, bool with_one_offs)
{
    int64_t sure_ns[2] = {0}; /* of those that shrank, and those that went */
    EACH (const struct fix, fix, fixes)
        if (!fix->finding->is_suspicion && (with_one_offs || !fix->finding->is_one_off))
            sure_ns[fix->is_gone] += fix->predicted_ns;
    GArray *made = ARRAY_OF(struct fix);
    EACH (const struct fix, fix, fixes)
        if ((with_one_offs || !fix->finding->is_one_off) &&
            (fix->is_gone || sure_ns[false] >= sure_ns[true]) &&
            (!fix->finding->is_suspicion || sure_ns[false] + sure_ns[true] == 0))
            g_array_append_val(made, *fix);
    return made;
}

static const char *change_words(double saved_ns, double of_ns, double noise_ns)
{
    if (fabs(saved_ns) <= noise_ns)
        return interned("differs by %s, which is within the noise of %s",
                        words_change(-saved_ns / of_ns).text, words_ns(noise_ns).text);
    return interned("takes %s %s (%s)", words_ns(fabs(saved_ns)).text,
                    saved_ns > 0 ? "less" : "more", words_change(-saved_ns / of_ns).text);
}

static void tell_prediction(const struct comparison *comparison, const GArray *fixes, int64_t came)
{
    const struct side *a = comparison->a;
    const struct side *b = comparison->b;
    struct document *document = comparison->document;
    bool is_one_off = fixes->len > 0;
    EACH (const struct fix, fix, fixes)
        is_one_off &= fix->finding->is_one_off;
    const bool is_timed = changes_are_timed(comparison);
    const bool is_whole = is_one_off || !side_steady_ns(a) || !side_steady_ns(b);
    const int64_t before = is_whole ? a->report.wall_ns : side_steady_ns(a);
    const int64_t real = before - (is_whole ? b->report.wall_ns : side_steady_ns(b));
    const double noise = is_whole ? NOISE_BLIND * (double)MIN(before, before - real)
                                  : side_steady_noise(comparison->a, comparison->b);
    g_autoptr(GArray) counted = made_fixes(fixes, is_whole);
    const int64_t predicted = counted->len ? MIN(together_ns(a, counted), before) : 0;
    json_object_update_new(
        document->fields,
        json_pack("{so ss so so so}", "status",
                  status_cell(is_timed ? status_of((double)real, 0, noise) : STATUS_UNKNOWN),
                  "basis", is_whole ? "wall_ns" : "steady_ns", "predicted_saving_ns",
                  cell_if(counted->len, predicted), "real_saving_ns", cell_if(is_timed, real),
                  "noise_ns", cell_if(is_timed, llround(noise))));
    if (!is_timed)
        return;
    if (counted->len == 1)
        json_array_set_new(g_array_index(counted, struct fix, 0).row, REAL_COLUMN,
                           json_integer(real));
    document_say(document->closing, "%s B %s.", is_whole ? "As a whole," : "In steady state",
                 change_words((double)real, (double)MAX(before, 1), noise));
    if (!counted->len)
        return;
    document_say(
        document->closing, "A predicted a saving of %s for %s; the real one is %s%s.%s",
        words_ns((double)predicted).text,
        counted->len == 1 ? finding_name(g_array_index(counted, struct fix, 0).finding->id)
                          : interned("%u findings together", counted->len),
        words_ns((double)real).text,
        real <= 0 || predicted <= 0 ? ""
        : real > UNFORESEEN_TIMES * predicted
            ? ", so most of it had no finding"
            : interned(", or %s of that", words_share((double)real, (double)predicted).text),
        came && (double)real + noise < (double)predicted
            ? " What came or grew may have taken the rest."
            : "");
}

void outcome_tell(const struct comparison *comparison, const GArray *findings)
{
    json_t *rows = DOCUMENT_TABLE(comparison->document, "findings", NULL, columns);
    g_autoptr(GArray) fixes = ARRAY_OF(struct fix);
    g_autoptr(GHashTable) told = g_hash_table_new(NULL, NULL);
    int64_t came = 0;
    EACH (const struct match, match, findings) {
        const struct finding *a = match->a;
        const struct finding *b = match->b;
        g_assert(a || b);
        const bool shows_a = a && side_shows(comparison->a, a);
        if (!shows_a && !(b && side_shows(comparison->b, b)) && !comparison->wants_all)
            continue;
        enum status status = finding_status(comparison, a, b);
        json_t *row = add_row(rows, status, a, b);
        came +=
            b && (status == STATUS_NEW || status == STATUS_WORSE) && side_shows(comparison->b, b);
        if (shows_a && (status == STATUS_GONE || status == STATUS_BETTER) && saving_or_0(a)) {
            struct fix fix = {a, saving_or_0(a) - (status == STATUS_GONE ? 0 : saving_or_0(b)),
                              status == STATUS_GONE, row};
            json_array_set_new(row, PREDICTED_COLUMN, json_integer(fix.predicted_ns));
            g_array_append_val(fixes, fix);
        }
        const char *reason = status != STATUS_UNKNOWN ? NULL
                             : a                      ? side_blind_to(comparison->b, a->id)
                             : b                      ? side_blind_to(comparison->a, b->id)
                                                      : NULL;
        if (reason && g_hash_table_add(told, (gpointer)reason))
            warnings_add(comparison->document->warnings, WARNING_FINDING_UNMEASURED,
                         "%s cannot show %s: %s", a ? "B" : "A", finding_name((a ? a : b)->id),
                         reason);
    }
    changes_show(comparison, "Findings, and what each would save");
    tell_prediction(comparison, fixes, came);
}
