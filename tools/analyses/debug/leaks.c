/* Lists device memory by site, and makes a `device-leak` of each site whose memory keeps growing.
 */
#include "tools/analyses/debug/exit_state.h"
#include "tools/analyses/debug/leak_evidence.h"

#define NOTE_SITES_MAX 3

struct usage { /* of one site in one process */
    const struct process *process;
    const struct site *site;
    const char *label; /* of all that is live */
    int64_t live_bytes, live_count, peak_bytes, allocations, process_peak_bytes;
    int64_t iterations;               /* over which it leaked, or 0 */
    const char *cache, *cache_advice; /* of the caching allocator that has grown here, or NULL */
    bool has_run_out;                 /* an allocation of the process failed */
    bool is_recorded_whole;           /* the process finished, and was recorded all the time */
    bool is_left_at_exit;             /* by the program itself, and not by a library */
};

struct allocation_site { /* keyed by site */
    struct group_key key;
    GPtrArray *leaking; /* processes */
    struct usage worst;
};

static bool has_all_frees(const struct batch *batch)
{
    return !batch->process->dropped && !process_is_always_on(batch->process) &&
           (!batch->process->is_partial ||
            DB_COUNT(batch->db, recorded_window, batch->process->base) == 1);
}

static bool ran_out_of_device_memory(const struct batch *batch)
{
    DB_EACH (batch->db, failed_allocation, row, batch->process->base)
        if (!function_is(batch_call_function(batch, row.call), FN_HOST_MEMORY))
            return true;
    return false;
}

static int compare_usage(const struct usage *a, const struct usage *b)
{
    int order = COMPARE(a->live_bytes, b->live_bytes);
    return order ? order : COMPARE(a->peak_bytes, b->peak_bytes);
}

/* Returns a struct usage for each site. */
static GArray *extract(const struct batch *batch)
{
    GArray *usages = ARRAY_OF(struct usage);
    SCOPED(device_memory) memory = device_memory_read(batch, INT64_MAX);
    g_autoptr(GArray) kernels = NULL;
    bool is_judged = memory.live_bytes && has_all_frees(batch);
    bool has_run_out = is_judged && ran_out_of_device_memory(batch);
    bool is_whole =
        is_judged && !batch->process->is_partial && exit_state_read(batch).state == STATE_FINISHED;
    bool leaves_memory = is_whole && !batch_uses(batch, DOMAIN_CUDA, FN_RESETS_DEVICE);
    EACH_POINTER (const struct site_memory, site, memory.sites.all) {
        struct usage own = {batch->process,
                            site->key.first,
                            site->label,
                            .live_bytes = site->live_bytes,
                            .live_count = site->live_calls->len,
                            .peak_bytes = site->peak_bytes,
                            .allocations = site->calls->len,
                            .process_peak_bytes = memory.peak_bytes,
                            .has_run_out = has_run_out,
                            .is_recorded_whole = is_whole};
        if (is_judged && own.live_count >= LEAK_ITERATIONS_MIN) {
            kernels = kernels ? kernels : leak_read_kernels(batch);
            own.iterations = leak_iterations(batch, site, kernels);
        }
        const struct caching_allocator *cache =
            own.iterations ? leak_caching_allocator(batch, site) : NULL;
        if (cache) {
            own.cache = cache->name;
            own.cache_advice = cache->advice;
            own.iterations = 0;
        }
        own.is_left_at_exit = leaves_memory && own.live_bytes && !own.iterations && !own.cache &&
                              batch_caller(batch, site->stack) != CALLER_RUNTIME;
        g_array_append_val(usages, own);
    }
    return usages;
}

static void wire_usage(struct wire *wire, void *element)
{
    struct usage *usage = element;
    WIRE_POINTER(wire, AS_PROCESS, usage->process);
    WIRE_POINTER(wire, AS_SITE, usage->site);
    WIRE_POINTER(wire, AS_TEXT, usage->label);
    WIRE_POINTER(wire, AS_TEXT, usage->cache);
    WIRE_POINTER(wire, AS_TEXT, usage->cache_advice);
}

static void visit(void *sites, const struct batch *batch)
{
    EACH (const struct usage, own, batch->extract) {
        struct allocation_site *all =
            PROCESS_GROUP(struct allocation_site, sites, GROUP_KEY(own->site),
                          own->iterations ? batch->process : NULL);
        int order = COMPARE(own->iterations > 0, all->worst.iterations > 0);
        if (!all->worst.process || (order ? order : compare_usage(own, &all->worst)) > 0)
            all->worst = *own;
    }
}

static void add_finding(const struct allocation_site *leak, struct analysis_results *results)
{
    const struct usage *usage = &leak->worst;
    int64_t growth = usage->live_bytes / usage->iterations;
    struct finding *finding =
        fault_add(results, FINDING_DEVICE_LEAK, leak->leaking, leak->key.first);
    const char *source = finding->site.place.source;
    bool is_directive = source && (strstr(source, "pragma acc") || strstr(source, "!$acc") ||
                                   strstr(source, "!$ACC"));
    finding->message = g_strdup_printf(
        "The memory%s from this line grows by %s in each of %s iterations: %s of its %s "
        "allocations %s, which is %s%s. The process's peak is %s.%s",
        usage->label ? interned(" of \"%s\"", usage->label) : "", words_bytes((double)growth).text,
        words_count(usage->iterations).text, words_count(usage->live_count).text,
        words_count(usage->allocations).text,
        usage->is_recorded_whole ? "are never freed" : "are still live",
        words_bytes((double)usage->live_bytes).text,
        leak->leaking->len > 1 ? interned(" on %s", process_text(usage->process)) : "",
        words_bytes((double)usage->process_peak_bytes).text,
        usage->has_run_out ? " It has run out of memory." : "");
    finding->fix = g_strdup(
        is_directive
            ? "Pair each `enter data` with an `exit data`, or use a data region around the loop."
            : "Free it in each iteration, or better, allocate it once before the loop.");
    finding->evidence = OBJECT_OF(
        "live_bytes", usage->live_bytes, "live_allocations", usage->live_count, "allocations",
        usage->allocations, "peak_bytes", usage->peak_bytes, "process_peak_bytes",
        usage->process_peak_bytes, "iterations", usage->iterations, "growth_bytes", growth,
        "allocation_failed", usage->has_run_out, "label", usage->label);
}

static void add_exit_note(const GPtrArray *sites, struct document *document)
{
    json_t *list = json_array();
    g_autofree char *places = NULL;
    EACH_POINTER (const struct allocation_site, entry, sites) {
        const struct site *site = entry->key.first;
        json_int_t bytes = entry->worst.live_bytes;
        if (!entry->worst.is_left_at_exit)
            continue;
        if (json_array_size(list) < NOTE_SITES_MAX)
            text_append(&places, "%s%s from %s", places ? ", " : "",
                        words_bytes((double)bytes).text, site_label(site));
        json_array_append_new(list, with_place(OBJECT_OF("bytes", bytes), &site->place));
    }
    if (places)
        json_object_set(
            note_add(document, "not-freed-at-exit",
                     interned("Note: device memory is left for the end of the process to free: "
                              "%s%s. Nothing shows that it grows with the length of the run.",
                              places, json_array_size(list) > NOTE_SITES_MAX ? " and more" : "")),
            "sites", list);
    json_decref(list);
}

/* The sites are sorted, so this names the largest. */
static void add_cache_note(const GPtrArray *sites, struct document *document)
{
    EACH_POINTER (const struct allocation_site, site, sites) {
        const struct usage *usage = &site->worst;
        if (!usage->cache)
            continue;
        json_t *note = note_add(
            document, "allocator-cache",
            interned(
                "Note: the caching allocator of %s has grown by %s at %s. The trace cannot see "
                "how much of that the program still holds; %s that.",
                usage->cache, words_bytes((double)usage->live_bytes).text,
                site_label(site->key.first), usage->cache_advice));
        json_object_set_new(note, "bytes", json_integer(usage->live_bytes));
        return;
    }
}

/* The terminal leaves the table out beside a hang or a crash that has nothing to do with memory. */
static void add_table(const GPtrArray *sites, struct analysis_results *results)
{
    static const struct column columns[] = {{"live_bytes", "live", UNIT_BYTES},
                                            {"live_allocations", "blocks", UNIT_COUNT},
                                            {"peak_bytes", "peak", UNIT_BYTES},
                                            {"growth_bytes", "per iteration", UNIT_BYTES},
                                            {"allocations", "allocated", UNIT_COUNT},
                                            {"rank", NULL, UNIT_PLAIN},
                                            PLACE_COLUMNS};
    bool is_shown = results->context->shows_all;
    EACH_POINTER (const struct allocation_site, site, sites)
        is_shown |= site->worst.iterations || site->worst.has_run_out ||
                    (site->worst.is_left_at_exit && !results->document->findings->len);
    json_t *rows = DOCUMENT_TABLE(
        results->document, "device_memory",
        is_shown ? "Device memory by site, in the process with the most" : NULL, columns);
    EACH_POINTER (const struct allocation_site, site, sites) {
        const struct usage *usage = &site->worst;
        TABLE_ADD(rows, usage->live_bytes, usage->live_count, usage->peak_bytes,
                  usage->iterations ? usage->live_bytes / usage->iterations : 0, usage->allocations,
                  cell_if(usage->process->rank >= 0, usage->process->rank),
                  PLACE_CELLS(((const struct site *)site->key.first)->place));
    }
}

static int largest_first(gconstpointer a, gconstpointer b)
{
    return compare_usage(&(*(const struct allocation_site *const *)b)->worst,
                         &(*(const struct allocation_site *const *)a)->worst);
}

static void finish(void *state, struct analysis_results *results)
{
    struct groups *sites = state;
    if (sites->all)
        g_ptr_array_sort(sites->all, largest_first);
    if (shows_debug_details(results)) {
        add_table(sites->all, results);
        add_cache_note(sites->all, results->document);
        if (results->context->shows_all || !results->document->findings->len)
            add_exit_note(sites->all, results->document);
    }
    EACH_POINTER (const struct allocation_site, site, sites->all)
        if (site->worst.iterations)
            add_finding(site, results);
    groups_clear(sites);
}

const struct analysis leaks_analysis = {
    "leaks",         SUBJECT_DEBUGGING,  INPUT_TABLES,
    DETAIL_FINDINGS, .extract = extract, .wire_element = wire_usage,
    .visit = visit,  .finish = finish,   .state_size = sizeof(struct groups)};
