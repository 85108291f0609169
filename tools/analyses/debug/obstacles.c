/* Names what holds a job up where that is no deadlock: a dead rank, a slow one, or a kernel. */
#include "tools/analyses/debug/story.h"
#include "tools/base/texts.h"

#define CAUSES_TOLD 3

static bool waits_for_gpu(const struct standing *standing)
{
    EACH (const struct thread, thread, standing->threads)
        if (thread_waits_in_cuda(thread) && thread_ns(standing, thread) >= BLOCKED_NS)
            return standing->launches->len > 0;
    return false;
}

static bool has_long_launch(const struct standing *standing)
{
    return standing->launches->len &&
           standing->process->end - g_array_index(standing->launches, struct launch, 0).time >=
               4 * (int64_t)BLOCKED_NS;
}

enum hold {
    HOLD_KERNEL,
    HOLD_DEATH,
    HOLD_HOST,
    HOLD_CALL,
    HOLD_FINISHED,
    HOLD_UNSEEN
};

static enum hold hold_of(const struct standing *standing)
{
    const struct thread *thread = standing_thread(standing);
    if (standing->has_died_first)
        return HOLD_DEATH;
    if (standing->fate == FATE_FINISHED)
        return HOLD_FINISHED;
    if (!thread)
        return HOLD_UNSEEN;
    if (waits_for_gpu(standing) || has_long_launch(standing))
        return HOLD_KERNEL;
    return thread->doing == DOING_OWN_CODE ? HOLD_HOST : HOLD_CALL;
}

struct obstacle { /* ranks that hold others up in one way; keyed by place and hold */
    struct group_key key;
    GPtrArray *standings;
};

/* Of a rank that is blocked on one thread, another may be what the job waits for. */
static const struct thread *busy_thread(const struct standing *standing)
{
    EACH (const struct thread, thread, standing->threads)
        if (thread->doing == DOING_OWN_CODE && thread->communicates)
            return thread;
    return standing_thread(standing);
}

static const char *hold_in_words(const struct standing *standing, enum hold hold, bool is_one)
{
    const struct thread *thread =
        hold == HOLD_HOST ? busy_thread(standing) : standing_thread(standing);
    const char *is = is_one ? "is" : "are";
    if (hold == HOLD_KERNEL) {
        const struct launch *launch = &g_array_index(standing->launches, struct launch, 0);
        return interned("%s held up by %s, launched at %s, which has not ended in %s.%s", is,
                        wording_launch(launch), site_label(launch->site),
                        wording_span(standing->process->end - launch->time),
                        standing->usual_ns ? interned(" It took at most %s before.",
                                                      wording_span(standing->usual_ns))
                                           : "");
    }
    if (hold == HOLD_HOST)
        return interned("%s slow or stuck outside MPI, %s for %s.", is,
                        thread->seen   ? wording_place(thread->seen)
                        : thread->call ? interned("after %s at %s,", thread->call,
                                                  site_label(thread->call_site))
                                       : "somewhere",
                        wording_span(thread_ns(standing, thread)));
    if (hold == HOLD_CALL)
        return interned("%s in %s at %s, for %s, and the trace shows no rank that %s for.", is,
                        thread->call, site_label(thread->call_site),
                        wording_span(thread_ns(standing, thread)),
                        is_one ? "it waits" : "they wait");
    return interned(hold == HOLD_DEATH ? "%s dead."
                    : hold == HOLD_FINISHED
                        ? "%s finished already."
                        : "%s not recorded at the end, so the trace cannot say why.",
                    is);
}

static void add_obstacle(struct groups *obstacles, const struct story *story,
                         const struct standing *standing)
{
    enum hold hold = hold_of(standing);
    const struct thread *thread = standing_thread(standing);
    if (hold == HOLD_CALL && blocking_of(story->blocking, standing))
        hold = HOLD_HOST;
    const void *place = hold == HOLD_KERNEL
                            ? (const void *)g_array_index(standing->launches, struct launch, 0).site
                        : hold == HOLD_HOST || hold == HOLD_CALL ? thread->call_site
                                                                 : NULL;
    standings_add(
        &((struct obstacle *)groups_get(obstacles, (struct group_key){place, .kind = hold}))
             ->standings,
        standing);
}

static int by_hold(gconstpointer a, gconstpointer b)
{
    return COMPARE((*(const struct obstacle *const *)a)->key.kind,
                   (*(const struct obstacle *const *)b)->key.kind);
}

/* The ranks that others wait for and that wait for none themselves, and any that wait for a kernel
 * and have not died first. */
static struct groups find_obstacles(const struct story *story, GPtrArray *waiting)
{
    const struct blocking *blocking = story->blocking;
    struct groups obstacles = groups_new(sizeof(struct obstacle));
    g_autoptr(GHashTable) awaited = g_hash_table_new(NULL, NULL);
    EACH_POINTER (struct standing, standing, story->job->ranks) {
        const struct blocked_rank *rank = blocking_of(blocking, standing);
        if (!rank || rank->is_stuck)
            continue;
        g_ptr_array_add(waiting, standing);
        EACH (const struct block, block, rank->blocks)
            EACH (const struct need, need, block->needs)
                EACH_POINTER (struct standing, other, need->others)
                    g_hash_table_add(awaited, other);
    }
    EACH_POINTER (struct standing, standing, story->job->standings) {
        const struct blocked_rank *rank = blocking_of(blocking, standing);
        bool is_free = !rank || (!rank->is_stuck && rank->has_idle_threads);
        if ((is_free && g_hash_table_contains(awaited, standing)) ||
            (!rank && !standing->has_died_first && waits_for_gpu(standing))) {
            add_obstacle(&obstacles, story, standing);
            g_ptr_array_remove(waiting, standing);
        }
    }
    g_ptr_array_sort(obstacles.all, by_hold);
    return obstacles;
}

void obstacles_tell(struct story *story, bool has_deadlock)
{
    static const char *const causes[] = {"endless-kernel", "dead-rank",     "slow-rank",
                                         "slow-rank",      "finished-rank", "unrecorded-rank"};
    g_autoptr(GPtrArray) waiting = g_ptr_array_new();
    struct groups obstacles = find_obstacles(story, waiting);
    bool follows_death = false;
    EACH_POINTER (const struct obstacle, obstacle, obstacles.all)
        follows_death |= obstacle->key.kind == HOLD_DEATH;
    if (follows_death)
        story_say(story, NULL,
                  interned("%s then waited in vain, which is no deadlock.", wording_who(waiting)));
    else if (waiting->len && obstacles.all->len && !has_deadlock)
        story_say(
            story, NULL,
            interned("There is no deadlock: %s %s for %s.", wording_who(waiting),
                     waiting->len == 1 ? "waits" : "wait",
                     obstacles.all->len == 1
                         ? wording_who(((struct obstacle *)obstacles.all->pdata[0])->standings)
                         : "others"));
    for (guint i = 0; i < obstacles.all->len; i++) {
        struct obstacle *obstacle = obstacles.all->pdata[i];
        if (!follows_death && i < CAUSES_TOLD)
            story_say(
                story, causes[obstacle->key.kind],
                interned("%s %s",
                         story->job->standings->len > 1 ? wording_who(obstacle->standings) : "it",
                         hold_in_words(obstacle->standings->pdata[0], (enum hold)obstacle->key.kind,
                                       obstacle->standings->len == 1)));
        EACH_POINTER (const struct standing, standing, obstacle->standings)
            if (!follows_death)
                standings_add(&story->blamed, standing);
        g_ptr_array_unref(obstacle->standings);
    }
    groups_clear(&obstacles);
}
