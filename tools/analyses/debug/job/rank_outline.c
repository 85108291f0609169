/* Describes each group of ranks for the terminal: its state, threads and unfinished launches. */
#include "tools/analyses/common/host_tasks.h"
#include "tools/analyses/debug/job/job.h"

/* Without --all, lists are cut to these lengths. The needs always are. */
#define GROUPS_SHOWN 6
#define THREADS_SHOWN 3
#define CALLERS_SHOWN 4
#define NEEDS_SHOWN 3
#define LAUNCHES_SHOWN 3
#define RANGES_SHOWN 6

#define FRESH_LAUNCH_NS 250000000 /* the GPU may not have reported the end of such a launch yet */

struct outline {
    const struct job *job;
    GArray *items; /* struct outline_item */
    bool shows_all;
};

static guint shown(const struct outline *outline, guint count, guint limit)
{
    return outline->shows_all ? count : MIN(count, limit);
}

static void add_line(struct outline *outline, const char *lead, const char *text)
{
    g_array_append_val(outline->items, ((struct outline_item){lead, intern(text), 0}));
}

/* Idle threads after the first one are left out. */
bool thread_is_shown(const struct rank_state *rank, const struct thread *thread)
{
    return thread == first_thread(rank) || thread->activity != ACTIVITY_OWN_CODE ||
           thread->sample || thread == rank->rescuer;
}

static const char *durations_text(int64_t shortest, int64_t longest)
{
    return longest - shortest <= longest / 10
               ? duration_text(longest)
               : interned("%s to %s", duration_text(shortest), duration_text(longest));
}

/* A process that vanished was most likely ended by SIGKILL. The name is interned. */
static const char *signal_name(const struct rank_state *rank)
{
    return rank->exit.signal ? rank->exit.ending.signal : intern("SIGKILL");
}

static const char *heading_text(GPtrArray *ranks)
{
    const struct rank_state *first = ranks->pdata[0];
    const char *host = first->process.host;
    const char *state = exit_state_text(&first->exit);
    const char *second = "";
    bool are_alike = true;
    int64_t youngest = INT64_MAX;
    int64_t oldest = 0;
    EACH_POINTER (const struct rank_state, rank, ranks) {
        host = rank->process.host == host ? host : NULL;
        are_alike &= exit_state_text(&rank->exit) == state;
        if (signal_name(rank) != signal_name(first))
            second = interned(" or %s", signal_name(rank));
        youngest = MIN(youngest, rank->age_ns);
        oldest = MAX(oldest, rank->age_ns);
    }
    const char *who = capitalized(process_set_text(ranks));
    if (first->exit.state == STATE_MISSING)
        return interned("%s: %s", who, state);
    return interned("%s%s: %s; data %s old", who, host ? interned(" on %s", host) : "",
                    are_alike ? state : interned("killed by %s%s", signal_name(first), second),
                    durations_text(youngest, oldest));
}

/* `index` selects a thread of each rank. */
static const char *activity_text(const GPtrArray *ranks, guint index)
{
    const struct rank_state *first = ranks->pdata[0];
    const struct thread *thread = first_thread(first) + index;
    int64_t shortest = INT64_MAX;
    int64_t longest = 0;
    EACH_POINTER (const struct rank_state, rank, ranks) {
        int64_t ns = first_thread(rank)[MIN(index, rank->threads->len - 1)].duration_ns;
        shortest = MIN(shortest, ns);
        longest = MAX(longest, ns);
    }
    const char *duration = durations_text(shortest, longest);
    const char *call = thread->function ? thread->function->name : NULL;
    if (thread->activity != ACTIVITY_OWN_CODE)
        return interned("%s %s for %s", thread->activity == ACTIVITY_CALL ? "in" : "polling with",
                        call, duration);
    if (thread->wait.function)
        return interned("in its own code for %s%s; it %s, in %s", duration,
                        call ? interned(", since %s at %s", call, site_label(thread->call_site))
                             : "",
                        host_activity_words(thread->wait.kind), thread->wait.function);
    if (!thread->sample && !call && index)
        return thread->computes ? "computing, with no recorded call"
                                : "asleep, with no recorded call";
    if (!thread->sample)
        return interned("in its own code for %s%s", duration,
                        call ? interned(", since %s%s", call,
                                        thread->computes ? "" : ", and not seen computing")
                             : "");
    int64_t age = first->process.end - thread->sample_time;
    return interned("in its own code for %s%s%s", duration,
                    call ? interned(", since %s at %s", call, site_label(thread->call_site)) : "",
                    age >= BLOCKED_NS ? interned("; sampled %s earlier", duration_text(age)) : "");
}

static void add_stack(struct outline *outline, const char *lead, const struct site *site)
{
    const struct place *place = &site->place;
    g_autofree char *text = NULL;
    if (place->file && place->function)
        text_append(&text, "%s, ", place->function);
    text_append(&text, "%s", site_label(site));
    for (guint i = 0; i < shown(outline, site->caller_count, CALLERS_SHOWN); i++)
        text_append(&text, " < %s, %s", site->callers[i].function ? site->callers[i].function : "?",
                    site_label(site_outer(site, (int)i + 1)));
    add_line(outline, lead, text);
    if (place->file && place->source)
        g_array_append_val(outline->items,
                           ((struct outline_item){NULL, place->source, place->line}));
}

/* Returns NULL if the thread is not blocked. */
static const char *needs_text(const struct job *job, const struct thread *thread)
{
    const char *joint = thread->needs_all ? ", and " : ", or ";
    g_autofree char *text = NULL;
    const char *last = NULL;
    for (guint i = 0; i < MIN(thread->needs->len, NEEDS_SHOWN); i++) {
        const char *words = need_text(job, &g_array_index(thread->needs, struct need, i));
        if (words != last)
            text_append(&text, "%s%s", i ? joint : "", words);
        last = words;
    }
    if (thread->needs->len > NEEDS_SHOWN)
        text_append(&text, ", and %u more", thread->needs->len - NEEDS_SHOWN);
    return intern(text);
}

static void add_thread(struct outline *outline, const GPtrArray *ranks, guint index)
{
    const struct rank_state *first = ranks->pdata[0];
    const struct rank_state *last = ranks->pdata[ranks->len - 1];
    const struct thread *thread = first_thread(first) + index;
    add_line(outline, "  ",
             interned("%s%s", index ? interned("Thread %u: ", thread->id) : "",
                      activity_text(ranks, index)));
    bool is_exact =
        thread->activity != ACTIVITY_OWN_CODE || thread->sample || thread->wait.function;
    if (thread->function || is_exact)
        add_stack(outline, is_exact ? "  at: " : "  after: ", thread_site(thread));
    const char *needs = needs_text(outline->job, thread);
    if (needs && index == 0 && needs_text(outline->job, first_thread(last)) != needs)
        needs = interned("%s (on %s; others differ)", needs, process_text(&first->process));
    if (needs)
        add_line(outline, "  waits for: ", needs);
    guint hidden = thread->ranges->len - shown(outline, thread->ranges->len, RANGES_SHOWN);
    g_autoptr(GString) ranges = g_string_new(hidden ? "..." : "");
    for (guint i = hidden; i < thread->ranges->len; i++)
        g_string_append_printf(ranges, "%s\"%s\"", ranges->len ? " > " : "",
                               (const char *)thread->ranges->pdata[i]);
    if (ranges->len)
        add_line(outline, "  NVTX: ", ranges->str);
    EACH (const struct acc_event, event, thread->acc_events)
        add_line(outline,
                 "  OpenACC: ", interned("%s at %s", event->kind, site_label(event->site)));
}

static void add_launches(struct outline *outline, const struct rank_state *rank)
{
    g_autoptr(GString) text = g_string_new(NULL);
    const struct launch *launches = oldest_launch(rank);
    const guint count = shown(outline, rank->launches->len, LAUNCHES_SHOWN);
    const int64_t age = rank->process.end - launches->time;
    for (guint i = 0; i < count; i++) {
        if (i > 0)
            g_string_append(text, i == 1 ? "; behind it " : ", ");
        g_string_append_printf(text, "%s at %s",
                               launches[i].kernel ? launches[i].kernel : "a graph",
                               site_label(launches[i].site));
        if (i == 0)
            g_string_append_printf(text, ", launched %s before%s", duration_text(age),
                                   age < FRESH_LAUNCH_NS ? ", too late to tell" : "");
    }
    if (count < rank->launches->len)
        g_string_append_printf(text, " and %s more", words_count(rank->launches->len - count).text);
    add_line(outline,
             process_is_always_on(&rank->process) ? "  not waited for: " : "  not finished: ",
             text->str);
}

static void add_group(struct outline *outline, GPtrArray *ranks)
{
    add_line(outline, "", heading_text(ranks));
    const struct rank_state *first = ranks->pdata[0];
    if (first->exit.is_unwatched && first->exit.state != STATE_FINISHED) {
        add_line(outline, "  ", "its calls were not being recorded");
        if (first->exit.site->place.function)
            add_stack(outline, "  at: ", first->exit.site);
    }
    for (guint i = 0; i < shown(outline, first->threads->len, THREADS_SHOWN); i++)
        if (thread_is_shown(first, first_thread(first) + i))
            add_thread(outline, ranks, i);
    if (first->launches->len)
        add_launches(outline, first);
}

GArray *rank_outline(const struct job *job, const GPtrArray *groups, bool shows_all)
{
    struct outline outline = {job, ARRAY_OF(struct outline_item), shows_all};
    const guint count = shown(&outline, groups->len, GROUPS_SHOWN);
    for (guint i = 0; i < count; i++)
        add_group(&outline, ((struct process_group *)groups->pdata[i])->processes);
    if (count < groups->len)
        add_line(&outline, "", interned("and %u more; --all shows them", groups->len - count));
    return outline.items;
}
