/* Writes the opening sentences and the field `outcome`: how the job ended, and what holds it up.
 * A *blocker* is a rank that holds others up without a deadlock, or that waits for a kernel. */
#include "tools/analyses/debug/job/job.h"

#define BLOCKERS_SHOWN 3
#define LONG_LAUNCH_NS (4 * BLOCKED_NS)

enum cause { /* blockers are listed in this order */
    CAUSE_NONE,
    CAUSE_DEADLOCK,
    CAUSE_KERNEL,
    CAUSE_DEATH,
    CAUSE_OWN_CODE,
    CAUSE_CALL, /* that waits for no known rank */
    CAUSE_FINISHED,
    CAUSE_UNRECORDED
};

static const char *const cause_names[] = {
    NULL,        "deadlock",  "endless-kernel", "dead-rank",
    "slow-rank", "slow-rank", "finished-rank",  "unrecorded-rank"};
static const char *const state_names[] = {NULL, "finished", "running", "crashed", "killed"};

static void add_sentence(char **text, const char *sentence)
{
    text_append(text, *text ? " %s" : "%s", capitalized(sentence));
}

static bool waits_for_gpu(const struct rank_state *rank)
{
    EACH (const struct thread, thread, rank->threads)
        if (thread_waits_in(thread, DOMAIN_CUDA) && thread->duration_ns >= BLOCKED_NS)
            return rank->launches->len > 0;
    return false;
}

/* Blockers with the same cause and site are one group. */
static struct group_key blocker_key(const struct rank_state *rank)
{
    const struct thread *thread = first_thread(rank);
    const struct launch *launch = oldest_launch(rank);
    if (rank->has_died_first)
        return (struct group_key){.kind = CAUSE_DEATH};
    if (!thread)
        return (struct group_key){.kind = rank->exit.state == STATE_FINISHED ? CAUSE_FINISHED
                                                                             : CAUSE_UNRECORDED};
    if (launch && (waits_for_gpu(rank) || rank->process.end - launch->time >= LONG_LAUNCH_NS))
        return (struct group_key){launch->site, .kind = CAUSE_KERNEL};
    bool computes = thread->activity == ACTIVITY_OWN_CODE || rank->is_blocked;
    return (struct group_key){thread->call_site, .kind = computes ? CAUSE_OWN_CODE : CAUSE_CALL};
}

/* If one thread of a rank is blocked, the job may be waiting for another thread of that rank. */
static const struct thread *busy_thread(const struct rank_state *rank)
{
    EACH (const struct thread, thread, rank->threads)
        if (thread->activity == ACTIVITY_OWN_CODE && thread->communicates)
            return thread;
    return first_thread(rank);
}

/* The rest of a sentence that begins with "rank 1 is". */
static const char *blocker_text(const struct process_group *blockers)
{
    const struct rank_state *rank = blockers->processes->pdata[0];
    const struct launch *launch = oldest_launch(rank);
    const struct thread *thread = first_thread(rank);
    switch (blockers->key.kind) {
    case CAUSE_KERNEL:
        return interned("held up by %s, launched at %s, which has not ended in %s.%s",
                        launch_text(launch->kernel), site_label(launch->site),
                        duration_text(rank->process.end - launch->time),
                        rank->usual_ns
                            ? interned(" It took at most %s before.", duration_text(rank->usual_ns))
                            : "");
    case CAUSE_OWN_CODE:
        thread = busy_thread(rank);
        return interned("slow or stuck outside MPI, %s for %s.",
                        thread->sample     ? place_text(thread->sample)
                        : thread->function ? interned("after %s at %s,", thread->function->name,
                                                      site_label(thread->call_site))
                                           : "somewhere",
                        duration_text(thread->duration_ns));
    case CAUSE_CALL:
        return interned("in %s at %s, for %s, and the trace shows no rank that %s for.",
                        thread->function->name, site_label(thread->call_site),
                        duration_text(thread->duration_ns),
                        blockers->processes->len == 1 ? "it waits" : "they wait");
    case CAUSE_FINISHED:
        return "finished already.";
    default:
        return "not recorded at the end, so the trace cannot say why.";
    }
}

static int by_cause(gconstpointer a, gconstpointer b)
{
    return COMPARE((*(const struct process_group *const *)a)->key.kind,
                   (*(const struct process_group *const *)b)->key.kind);
}

/* Fills `blockers`, and `waiting` with the other ranks that are blocked but not stuck. */
static void find_blockers(const struct job *job, struct groups *blockers, GPtrArray *waiting)
{
    EACH_POINTER (const struct rank_state, rank, job->ranks)
        EACH (const struct thread, thread, rank->threads)
            EACH (const struct need, need, thread->needs)
                EACH_POINTER (struct rank_state, other, need->ranks)
                    other->is_awaited |= !rank->is_stuck;
    EACH_POINTER (struct rank_state, rank, job->processes) {
        bool can_act = !rank->is_blocked || (!rank->is_stuck && rank->has_idle_threads);
        if ((can_act && rank->is_awaited) ||
            (!rank->is_blocked && !rank->has_died_first && waits_for_gpu(rank)))
            PROCESS_GROUP(struct process_group, blockers, blocker_key(rank), rank);
        else if (rank->is_blocked && !rank->is_stuck)
            g_ptr_array_add(waiting, rank);
    }
}

/* Marks the blockers as blamed, and returns the first one's cause. */
static enum cause describe_blockers(const struct job *job, bool has_deadlock, char **text)
{
    g_autoptr(GPtrArray) waiting = g_ptr_array_new();
    SCOPED(groups) blockers = {0};
    find_blockers(job, &blockers, waiting);
    if (!blockers.all)
        return CAUSE_NONE;
    g_ptr_array_sort(blockers.all, by_cause);
    const struct process_group *first = blockers.all->pdata[0];
    const char *who = process_set_text(waiting);
    if (groups_find(&blockers, (struct group_key){.kind = CAUSE_DEATH})) {
        add_sentence(text, interned("%s then waited in vain, which is no deadlock.", who));
        return CAUSE_DEATH;
    }
    if (waiting->len && !has_deadlock)
        add_sentence(
            text, interned("There is no deadlock: %s %s for %s.", who,
                           waiting->len == 1 ? "waits" : "wait",
                           blockers.all->len == 1 ? process_set_text(first->processes) : "others"));
    int shown = 0;
    EACH_POINTER (const struct process_group, group, blockers.all) {
        who = job->processes->len > 1 ? process_set_text(group->processes) : "it";
        if (shown++ < BLOCKERS_SHOWN)
            add_sentence(text, interned("%s %s %s", who, group->processes->len == 1 ? "is" : "are",
                                        blocker_text(group)));
        EACH_POINTER (struct rank_state, rank, group->processes)
            rank->is_blamed = true;
    }
    return (enum cause)first->key.kind;
}

/* Marks the deadlocked ranks as blamed. Returns false if there are none. */
static bool describe_deadlock(const struct job *job, char **text)
{
    g_autoptr(GPtrArray) deadlocked = g_ptr_array_new();
    g_autoptr(GPtrArray) behind = g_ptr_array_new();
    EACH_POINTER (struct rank_state, rank, job->ranks) {
        rank->is_blamed |= rank->is_deadlocked;
        if (rank->is_stuck)
            g_ptr_array_add(rank->is_deadlocked ? deadlocked : behind, rank);
    }
    const char *rest = interned(", and %s %s behind that", process_set_text(behind),
                                behind->len == 1 ? "waits" : "wait");
    if (deadlocked->len)
        add_sentence(text, interned("%s %s deadlocked%s.", process_set_text(deadlocked),
                                    deadlocked->len == 1 ? "is" : "are", behind->len ? rest : ""));
    return deadlocked->len > 0;
}

static const char *no_cause_text(const struct job *job)
{
    int64_t longest_ns = -1;
    EACH_POINTER (const struct rank_state, rank, job->processes)
        if (first_thread(rank))
            longest_ns = MAX(longest_ns, first_thread(rank)->duration_ns);
    if (longest_ns < 0)
        return "No calls were being recorded at the end, so the trace cannot say where it stood.";
    if (longest_ns < BLOCKED_NS)
        return "It shows no hang: no process has been in one place for half a second.";
    return "No rank is seen to wait for another, nor for a kernel.";
}

void outcome_report(struct job *job, struct analysis_results *results)
{
    struct job_ending ending = job_ending_find(job);
    g_autofree char *text = ending.text;
    bool has_deadlock = describe_deadlock(job, &text);
    enum cause cause = describe_blockers(job, has_deadlock, &text);
    /* A rank that died while it was blocked is the cause only if nothing else explains the hang. */
    if (has_deadlock)
        cause = CAUSE_DEADLOCK;
    else if (ending.first && (!ending.first->is_blocked || !cause))
        cause = CAUSE_DEATH;
    if (ending.state > JOB_FINISHED && !cause)
        add_sentence(&text, no_cause_text(job));
    if (text && shows_debug_details(results))
        document_say(results->document->opening, "%s", "");
    if (text)
        document_say(results->document->opening, "%s", text);
    g_autoptr(GPtrArray) blamed = g_ptr_array_new();
    EACH_POINTER (struct rank_state, rank, job->processes)
        if (rank->is_blamed)
            g_ptr_array_add(blamed, rank);
    json_t *outcome = OBJECT_OF("state", state_names[ending.state], "cause", cause_names[cause],
                                "message", text, "ranks", process_set_json(blamed), "first_death",
                                first_death_json(job, ending.first));
    json_object_set_new(results->document->fields, "outcome", outcome);
}
