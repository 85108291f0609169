/* Device memory by site, and the sites whose live memory keeps growing.
 *
 * An *iteration* of a site is the time from one of its allocations to the next that follows a
 * kernel launch. What is allocated at the start and never freed is no leak, however many calls it
 * takes. */
#include "tools/analyses/debug/holdings.h"
#include "tools/analyses/debug/parts.h"
#include "tools/base/texts.h"
#include "tools/base/units.h"

#define ITERATIONS_MIN 4 /* that leave something behind */
#define LAUNCH_SHARE_MIN \
    0.25 /* of all launches, that lie between the first and the last of those */
#define PILE_MIN                                                                     \
    16 /* allocations that make a leak without launches, if none follow or one fails \
        */
#define NOTES_TOLD 3

struct usage { /* keyed by site; the numbers are those of the process with the most live bytes */
    struct group_key key;
    GPtrArray *leaking;
    const struct standing *worst;
    int64_t live_bytes, live_count, peak_bytes, allocations;
    int64_t iterations; /* over which it leaked, or 0 */
    int64_t process_peak_bytes;
    bool has_run_out; /* an allocation of that process failed */
    bool is_kept;     /* by the program itself, until it exited */
};

struct groups leaks_new(void)
{
    return groups_new(sizeof(struct usage));
}

static void take_launch(void *calls, const int64_t *cells)
{
    g_array_append_val((GArray *)calls, cells[0]);
}

static GArray *read_launches(struct reading *reading)
{
    GArray *calls = ARRAY_OF(int64_t);
    db_scan(reading->db, "SELECT scan(call) FROM kernel WHERE " OF_PROCESS("id"),
            reading->process->base, take_launch, calls);
    array_order(calls, by_int64);
    return calls;
}

struct spread {
    int64_t rounds, launches;
};

/* Of the allocations among `calls` from `first` to `last`. */
static struct spread spread_of(const GArray *calls, int64_t first, int64_t last,
                               const GArray *launches)
{
    struct spread spread = {0};
    guint passed = 0;
    EACH (const int64_t, call, calls) {
        guint before = passed;
        while (passed < launches->len && g_array_index(launches, int64_t, passed) < *call)
            passed++;
        if (*call < first || *call > last)
            continue;
        spread.launches += spread.rounds ? passed - before : 0;
        spread.rounds += !spread.rounds || passed > before;
    }
    return spread;
}

/* The iterations over which it has leaked, or 0 if it has not. */
static int64_t leaking_iterations(const struct holding *holding, const GArray *launches,
                                  bool has_run_out)
{
    const GArray *live = holding->live_calls;
    int64_t first = g_array_index(live, int64_t, 0);
    int64_t last = g_array_index(live, int64_t, live->len - 1);
    struct spread left = spread_of(live, first, last, launches);
    if (left.rounds >= ITERATIONS_MIN && (double)left.launches >= LAUNCH_SHARE_MIN * launches->len)
        return spread_of(holding->calls, first, last, launches).rounds;
    return live->len >= PILE_MIN && (has_run_out || !launches->len) ? live->len : 0;
}

static bool sees_all_frees(const struct standing *standing, struct reading *reading)
{
    return !standing->process->dropped &&
           (!standing->process->is_partial ||
            reading_number(reading, "SELECT count(*) FROM recorded_window WHERE " OF_PROCESS("id"),
                           0) == 1);
}

static bool was_reset(struct reading *reading)
{
    return reading_number(reading,
                          "SELECT 1 FROM string WHERE text IN ('cudaDeviceReset', 'cuCtxDestroy', "
                          "'cuDevicePrimaryCtxReset') AND " OF_PROCESS("id"),
                          0);
}

/* Of device memory, and not of the host's pinned memory. */
static bool has_refusal(struct reading *reading)
{
    return reading_number(reading,
                          "SELECT 1 FROM refusal r LEFT JOIN cuda_call c ON c.id = r.call "
                          "LEFT JOIN string s ON s.id = c.name "
                          "WHERE ifnull(s.text, '') NOT GLOB '*Host*' AND " OF_PROCESS("r.id"),
                          0);
}

static void add_usage(struct groups *leaks, const struct standing *standing, struct usage own)
{
    struct usage *usage = groups_get(leaks, own.key);
    if (own.iterations)
        standings_add(&usage->leaking, standing);
    int order = COMPARE(own.iterations > 0, usage->iterations > 0);
    order = order ? order : COMPARE(own.live_bytes, usage->live_bytes);
    if (order > 0 || (order == 0 && (!usage->worst || own.peak_bytes > usage->peak_bytes))) {
        own.leaking = usage->leaking;
        *usage = own;
    }
}

void leaks_read(struct groups *leaks, const struct standing *standing, struct reading *reading)
{
    struct holdings holdings = holdings_read(reading, INT64_MAX);
    g_autoptr(GArray) launches = NULL;
    bool is_judged = holdings.live_bytes && sees_all_frees(standing, reading);
    bool has_run_out = is_judged && has_refusal(reading);
    bool has_kept = is_judged && standing->fate == FATE_FINISHED &&
                    !standing->process->is_partial && !was_reset(reading);
    EACH_POINTER (const struct holding, holding, holdings.sites.all) {
        struct usage own = {holding->key,
                            .worst = standing,
                            .live_bytes = holding->live_bytes,
                            .live_count = holding->live_calls->len,
                            .peak_bytes = holding->peak_bytes,
                            .allocations = holding->calls->len,
                            .process_peak_bytes = holdings.peak_bytes,
                            .has_run_out = has_run_out};
        if (is_judged && own.live_count >= ITERATIONS_MIN) {
            launches = launches ? launches : read_launches(reading);
            own.iterations = leaking_iterations(holding, launches, has_run_out);
        }
        own.is_kept = has_kept && own.live_bytes && !own.iterations &&
                      caller_of(reading, holding->stack) != CALLER_RUNTIME;
        add_usage(leaks, standing, own);
    }
    holdings_clear(&holdings);
}

static void tell_leak(const struct usage *usage, const struct job *job,
                      struct analysis_results *results)
{
    int64_t growth = usage->live_bytes / usage->iterations;
    const struct site *site = usage->key.first;
    struct finding finding = fault_new(job, FINDING_DEVICE_LEAK, usage->leaking, site);
    bool is_directive = site->place.source && (strstr(site->place.source, "pragma acc") ||
                                               strstr(site->place.source, "!$acc") ||
                                               strstr(site->place.source, "!$ACC"));
    finding.message = g_strdup_printf(
        "The memory from this line grows by %s in each of %s iterations: %s of its %s allocations "
        "%s, which is %s%s. The process's peak is %s.%s",
        words_bytes((double)growth).text, words_count(usage->iterations).text,
        words_count(usage->live_count).text, words_count(usage->allocations).text,
        usage->worst->fate == FATE_FINISHED && !usage->worst->process->is_partial
            ? "are never freed"
            : "are still live",
        words_bytes((double)usage->live_bytes).text,
        usage->leaking->len > 1 ? interned(" on %s", wording_one(usage->worst)) : "",
        words_bytes((double)usage->process_peak_bytes).text,
        usage->has_run_out ? " It has run out of memory." : "");
    finding.fix = g_strdup(
        is_directive
            ? "Pair each `enter data` with an `exit data`, or use a data region around the loop."
            : "Free it in each iteration, or better, allocate it once before the loop.");
    finding.evidence =
        json_pack("{sI sI sI sI sI sI sI sb}", "live_bytes", (json_int_t)usage->live_bytes,
                  "live_allocations", (json_int_t)usage->live_count, "allocations",
                  (json_int_t)usage->allocations, "peak_bytes", (json_int_t)usage->peak_bytes,
                  "process_peak_bytes", (json_int_t)usage->process_peak_bytes, "iterations",
                  (json_int_t)usage->iterations, "growth_bytes", (json_int_t)growth,
                  "allocation_failed", usage->has_run_out);
    analysis_add_fault(results, finding);
}

static void tell_notes(const GPtrArray *usages, struct document *document)
{
    json_t *notes = json_array();
    g_autoptr(GString) places = g_string_new(NULL);
    EACH_POINTER (const struct usage, usage, usages) {
        const struct site *site = usage->key.first;
        if (!usage->is_kept)
            continue;
        if (json_array_size(notes) < NOTES_TOLD)
            g_string_append_printf(places, "%s%s from %s", places->len ? ", " : "",
                                   words_bytes((double)usage->live_bytes).text, site_label(site));
        json_array_append_new(
            notes,
            with_place(json_pack("{sI}", "bytes", (json_int_t)usage->live_bytes), &site->place));
    }
    if (places->len)
        json_object_set(
            note_add(document, "not-freed-at-exit",
                     interned("Note: device memory is left for the end of the process to free: "
                              "%s%s. It does not grow, so it does no harm.",
                              places->str, json_array_size(notes) > NOTES_TOLD ? " and more" : "")),
            "sites", notes);
    json_decref(notes);
}

static int by_size(gconstpointer a, gconstpointer b)
{
    const struct usage *left = *(const struct usage *const *)a;
    const struct usage *right = *(const struct usage *const *)b;
    int order = COMPARE(right->live_bytes, left->live_bytes);
    return order ? order : COMPARE(right->peak_bytes, left->peak_bytes);
}

/* Beside a hang or a crash that has nothing to do with memory, the table would only fill the
 * screen. */
static void tell_table(const GPtrArray *usages, struct analysis_results *results)
{
    static const struct column columns[] = {{"live_bytes", "live", UNIT_BYTES},
                                            {"live_allocations", "blocks", UNIT_COUNT},
                                            {"peak_bytes", "peak", UNIT_BYTES},
                                            {"growth_bytes", "per iteration", UNIT_BYTES},
                                            {"allocations", "allocated", UNIT_COUNT},
                                            {"rank", NULL, UNIT_PLAIN},
                                            PLACE_COLUMNS};
    bool matters = results->context->shows_all;
    EACH_POINTER (const struct usage, usage, usages)
        matters |= usage->iterations || usage->has_run_out ||
                   (usage->is_kept && !results->document->findings->len);
    json_t *rows = DOCUMENT_TABLE(
        results->document, "device_memory",
        matters ? "Device memory by site, in the process with the most" : NULL, columns);
    EACH_POINTER (const struct usage, usage, usages)
        TABLE_ADD(rows, json_integer(usage->live_bytes), json_integer(usage->live_count),
                  json_integer(usage->peak_bytes),
                  json_integer(usage->iterations ? usage->live_bytes / usage->iterations : 0),
                  json_integer(usage->allocations),
                  cell_if(usage->worst->process->rank >= 0, usage->worst->process->rank),
                  PLACE_CELLS(((const struct site *)usage->key.first)->place));
}

void leaks_tell(struct groups *leaks, const struct job *job, bool in_depth,
                struct analysis_results *results)
{
    g_ptr_array_sort(leaks->all, by_size);
    if (in_depth) {
        tell_table(leaks->all, results);
        if (results->context->shows_all || !results->document->findings->len)
            tell_notes(leaks->all, results->document);
    }
    EACH_POINTER (struct usage, usage, leaks->all) {
        if (usage->iterations)
            tell_leak(usage, job, results);
        g_clear_pointer(&usage->leaking, g_ptr_array_unref);
    }
    groups_clear(leaks);
}
