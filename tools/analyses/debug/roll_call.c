/* Lists where each process stands. On the terminal, those that are alike are one entry. */
#include "tools/analyses/debug/parts.h"
#include "tools/base/texts.h"
#include "tools/base/units.h"

#define ENTRIES_SHOWN 6
#define THREADS_SHOWN 3
#define CALLERS_SHOWN 4
#define NEEDS_SHOWN 3
#define LAUNCHES_SHOWN 3
#define RANGES_SHOWN 6
#define FRESH_LAUNCH_NS 250000000 /* the GPU's report of such a launch may still be on its way */

struct entry { /* keyed by the hash of what its processes have in common */
    struct group_key key;
    GPtrArray *standings;
    bool is_blamed;
};

/* Of the threads after the first, idle ones would only crowd the entry. */
static bool is_worth_showing(const struct standing *standing, const struct thread *thread)
{
    return thread == standing_thread(standing) || thread->doing != DOING_OWN_CODE || thread->seen;
}

static uint64_t mix(uint64_t hash, const void *pointer)
{
    return XXH3_64bits_withSeed(&pointer, sizeof pointer, hash);
}

/* Samples fall on different lines of a loop, so only their function counts. A launcher's SIGKILL
 * may overtake its SIGTERM on some ranks, which makes them no different. */
static uint64_t likeness(const struct standing *standing)
{
    bool was_cleared_away = (standing->fate == FATE_VANISHED || standing->fate == FATE_SIGNALLED) &&
                            !standing->has_died_first;
    uint64_t hash = was_cleared_away ? 0 : mix(standing->fate, story_fate(standing));
    EACH (const struct thread, thread, standing->threads) {
        if (!is_worth_showing(standing, thread))
            continue;
        hash = thread->seen ? mix(hash, thread->seen->place.function)
                            : mix(mix(hash + thread->doing, thread->call), thread->call_site);
        EACH_POINTER (const char, range, thread->ranges)
            hash = mix(hash, range);
        EACH (const struct construct, construct, thread->constructs)
            hash = mix(hash, construct->site);
    }
    return standing->launches->len
               ? mix(hash, g_array_index(standing->launches, struct launch, 0).site)
               : hash;
}

static const char *span_in_words(int64_t least, int64_t most)
{
    return most - least <= most / 10
               ? wording_span(most)
               : interned("%s to %s", wording_span(least), wording_span(most));
}

static const char *signal_of(const struct standing *standing)
{
    return standing->ending.signal ? standing->ending.signal : "SIGKILL";
}

static const char *heading_of(const struct job *job, GPtrArray *standings)
{
    const struct standing *first = standings->pdata[0];
    const char *host = first->process->host;
    int64_t ages[2] = {INT64_MAX, 0};
    const char *fate = story_fate(first);
    const char *second = "";
    EACH_POINTER (const struct standing, standing, standings) {
        host = standing->process->host == host ? host : NULL;
        if (story_fate(standing) != story_fate(first)) {
            if (strcmp(signal_of(standing), signal_of(first)) != 0)
                second = interned(" or %s", signal_of(standing));
            fate = interned("killed by %s%s", signal_of(first), second);
        }
        ages[0] = MIN(ages[0], standing_age(job, standing));
        ages[1] = MAX(ages[1], standing_age(job, standing));
    }
    const char *who = wording_raised(wording_who(standings));
    if (first->fate == FATE_MISSING)
        return interned("%s: %s", who, story_fate(first));
    return interned("%s%s: %s; data %s old", who, host ? interned(" on %s", host) : "", fate,
                    span_in_words(ages[0], ages[1]));
}

static const char *doing_in_words(const GPtrArray *standings, guint index)
{
    const struct standing *first = standings->pdata[0];
    const struct thread *thread = &g_array_index(first->threads, struct thread, index);
    int64_t times[2] = {INT64_MAX, 0};
    EACH_POINTER (const struct standing, standing, standings) {
        int64_t ns = thread_ns(standing, &g_array_index(standing->threads, struct thread,
                                                        MIN(index, standing->threads->len - 1)));
        times[0] = MIN(times[0], ns);
        times[1] = MAX(times[1], ns);
    }
    const char *span = span_in_words(times[0], times[1]);
    const char *lead = index ? interned("Thread %u: ", thread->id) : "";
    if (thread->doing != DOING_OWN_CODE)
        return interned("%s%s %s for %s", lead,
                        thread->doing == DOING_MPI || thread->doing == DOING_CUDA ? "in"
                                                                                  : "polling with",
                        thread->call, span);
    const char *since =
        thread->call ? interned(", since %s at %s", thread->call, site_label(thread->call_site))
                     : "";
    if (!thread->seen)
        return interned("%sin its own code for %s%s", lead, span,
                        thread->call ? interned(", since %s, and not seen computing", thread->call)
                                     : "");
    int64_t earlier = first->process->end - thread->seen_at;
    return interned("%sin its own code for %s%s%s", lead, span, since,
                    earlier >= BLOCKED_NS ? interned("; sampled %s earlier", wording_span(earlier))
                                          : "");
}

static void write_line(GArray *out, const char *lead, const char *text)
{
    g_array_append_val(out, ((struct outline_item){lead, intern(text), 0}));
}

static void write_stack(GArray *out, const char *lead, const struct site *site, bool all)
{
    g_autoptr(GString) text = g_string_new(
        site->place.file && site->place.function ? interned("%s, ", site->place.function) : "");
    g_string_append(text, site_label(site));
    for (int i = 0; i < site->caller_count && (all || i < CALLERS_SHOWN); i++) {
        const struct site *caller = site_outer(site, i + 1);
        g_string_append_printf(text, " < %s, %s",
                               caller->place.function ? caller->place.function : "?",
                               site_label(caller));
    }
    write_line(out, lead, text->str);
    if (site->place.file && site->place.source)
        g_array_append_val(out,
                           ((struct outline_item){NULL, site->place.source, site->place.line}));
}

static const struct block *block_of(const struct blocking *blocking,
                                    const struct standing *standing, const struct thread *thread)
{
    const struct blocked_rank *rank = blocking_of(blocking, standing);
    if (rank)
        EACH (const struct block, block, rank->blocks)
            if (block->thread == thread)
                return block;
    return NULL;
}

/* NULL if it is not seen to wait for other ranks. */
static const char *needs_in_words(const struct blocking *blocking, const struct standing *standing,
                                  const struct thread *thread)
{
    const struct block *block = block_of(blocking, standing, thread);
    if (!block)
        return NULL;
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < MIN(block->needs->len, NEEDS_SHOWN); i++)
        g_string_append_printf(
            text, "%s%s",
            !i                 ? ""
            : block->needs_all ? ", and "
                               : ", or ",
            need_in_words(blocking->job, &g_array_index(block->needs, struct need, i)));
    if (block->needs->len > NEEDS_SHOWN)
        g_string_append_printf(text, ", and %u more", block->needs->len - NEEDS_SHOWN);
    return intern(text->str);
}

static const char *ranges_in_words(const struct thread *thread, guint most)
{
    g_autoptr(GString) text = g_string_new(thread->ranges->len > most ? "..." : "");
    for (guint i = thread->ranges->len - MIN(thread->ranges->len, most); i < thread->ranges->len;
         i++)
        g_string_append_printf(text, "%s\"%s\"", text->len ? " > " : "",
                               (const char *)thread->ranges->pdata[i]);
    return text->len ? intern(text->str) : NULL;
}

static void write_thread(GArray *out, const struct blocking *blocking, const GPtrArray *standings,
                         guint index, bool all)
{
    const struct standing *first = standings->pdata[0];
    const struct thread *thread = &g_array_index(first->threads, struct thread, index);
    const char *needs = needs_in_words(blocking, first, thread);
    const char *ranges = ranges_in_words(thread, all ? G_MAXUINT : RANGES_SHOWN);
    const struct standing *last = standings->pdata[standings->len - 1];
    write_line(out, "  ", doing_in_words(standings, index));
    if (thread->call || thread->seen)
        write_stack(out, thread->doing == DOING_OWN_CODE && !thread->seen ? "  after: " : "  at: ",
                    thread_site(thread), all);
    if (needs && index == 0 && needs_in_words(blocking, last, standing_thread(last)) != needs)
        needs = interned("%s (on %s; others differ)", needs, wording_one(first));
    if (needs)
        write_line(out, "  waits for: ", needs);
    if (ranges)
        write_line(out, "  NVTX: ", ranges);
    EACH (const struct construct, construct, thread->constructs)
        write_line(
            out, "  OpenACC: ", interned("%s at %s", construct->kind, site_label(construct->site)));
}

static void write_launches(GArray *out, const struct standing *standing, bool all)
{
    g_autoptr(GString) text = g_string_new(NULL);
    const GArray *launches = standing->launches;
    int64_t age =
        launches->len ? standing->process->end - g_array_index(launches, struct launch, 0).time : 0;
    for (guint i = 0; i < launches->len && (all || i < LAUNCHES_SHOWN); i++) {
        const struct launch *launch = &g_array_index(launches, struct launch, i);
        g_string_append_printf(text, "%s%s at %s",
                               i == 0   ? ""
                               : i == 1 ? "; behind it "
                                        : ", ",
                               launch->kernel ? launch->kernel : "a graph",
                               site_label(launch->site));
        if (i == 0)
            g_string_append_printf(text, ", launched %s before%s", wording_span(age),
                                   age < FRESH_LAUNCH_NS ? ", too late to tell" : "");
    }
    if (!all && launches->len > LAUNCHES_SHOWN)
        g_string_append_printf(text, " and %s more",
                               words_count(launches->len - LAUNCHES_SHOWN).text);
    if (launches->len)
        write_line(out, "  not finished: ", text->str);
}

static void write_entry(GArray *out, const struct blocking *blocking, GPtrArray *standings,
                        bool all)
{
    write_line(out, "", heading_of(blocking->job, standings));
    const struct standing *first = standings->pdata[0];
    if (first->is_unwatched && first->fate != FATE_FINISHED) {
        write_line(out, "  ", "its calls were not being recorded");
        if (first->ending.site->place.function)
            write_stack(out, "  at: ", first->ending.site, all);
    }
    for (guint i = 0; i < first->threads->len && (all || i < THREADS_SHOWN); i++)
        if (is_worth_showing(first, &g_array_index(first->threads, struct thread, i)))
            write_thread(out, blocking, standings, i, all);
    write_launches(out, first, all);
}

static int oddest_first(gconstpointer a, gconstpointer b)
{
    const struct entry *left = *(const struct entry *const *)a;
    const struct entry *right = *(const struct entry *const *)b;
    int order = COMPARE(right->is_blamed, left->is_blamed);
    return order ? order : COMPARE(left->standings->len, right->standings->len);
}

static GArray *outline_of(const struct blocking *blocking, const GPtrArray *entries, bool all)
{
    GArray *out = ARRAY_OF(struct outline_item);
    for (guint i = 0; i < entries->len && (all || i < ENTRIES_SHOWN); i++)
        write_entry(out, blocking, ((struct entry *)entries->pdata[i])->standings, all);
    if (!all && entries->len > ENTRIES_SHOWN)
        write_line(out, "",
                   interned("and %u more; --all shows them", entries->len - ENTRIES_SHOWN));
    return out;
}

void roll_call_tell(const struct blocking *blocking, const GPtrArray *blamed,
                    struct analysis_results *results)
{
    struct groups entries = groups_new(sizeof(struct entry));
    g_autoptr(GHashTable) culprits = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) folded = g_ptr_array_new();
    EACH_POINTER (struct standing, standing, blamed)
        g_hash_table_add(culprits, standing);
    EACH_POINTER (const struct standing, standing, blocking->job->standings) {
        bool is_blamed = g_hash_table_contains(culprits, standing);
        struct entry *entry =
            groups_get(&entries, (struct group_key){.kind = (int64_t)likeness(standing)});
        entry->is_blamed |= is_blamed;
        standings_add(&entry->standings, standing);
    }
    g_ptr_array_sort(entries.all, oddest_first);
    EACH_POINTER (const struct entry, entry, entries.all)
        g_ptr_array_add(folded, entry->standings);
    struct table *table = standings_table(blocking, folded, results->document);
    if (!job_has_finished(blocking->job)) {
        table->title = "Where everyone stands";
        table->outline = outline_of(blocking, entries.all, results->context->shows_all);
    }
    EACH_POINTER (GPtrArray, standings, folded)
        g_ptr_array_unref(standings);
    groups_clear(&entries);
}
