/* A search begins on the shard of the waiter, and is sent on to each shard that its path enters. */
#include "tools/analyses/mpi/causes.h"

#include <math.h>

#include "tools/base/progress.h"
#include "tools/base/task.h"
#include "tools/trace/distributed/mail.h"

#define NODES_MAX 200 /* on the critical path to a late call */
#define CAUSES_MAX 16

struct search {
    struct explained_wait wait;
    struct walk walk;
    int count;
    struct link causes[CAUSES_MAX];
};

struct explaining {
    const struct links *links;
    const struct wait_reader *reader; /* only on rank 0 */
};

struct slab_work {
    struct graph view;
    struct mail searches, results;
    unsigned has_searches; /* in the mail */
};

static void add_link(void *state, struct link link)
{
    struct search *search = state;
    struct link *cause = search->causes;
    struct link *least = cause;
    for (; cause < search->causes + search->count; cause++) {
        if (cause->activity == link.activity && cause->is_gap == link.is_gap) {
            cause->ns += link.ns;
            return;
        }
        least = cause->ns < least->ns ? cause : least;
    }
    if (link.activity != 0 && (search->count < CAUSES_MAX || link.ns > least->ns))
        *(search->count < CAUSES_MAX ? &search->causes[search->count++] : least) = link;
}

/* Without any other cause, the late call itself is the cause. */
static void go_on(struct slab_work *work, struct search *search)
{
    const struct graph *graph = &work->view;
    struct link *most = &search->wait.cause;
    while (critical_path_goes_on(&search->walk)) {
        const uint32_t node = search->walk.node;
        if (!graph_holds(graph, node)) {
            mail_post(&work->searches, graph_shard_of(graph, node), search);
            work->has_searches = true;
            return;
        }
        if (node == search->wait.late)
            *most = (struct link){node, .activity = NODE(graph, node)->activity};
        critical_path_step(graph, &search->walk, add_link, search);
    }
    for (int i = 0; i < search->count; i++)
        *most = search->causes[i].ns > most->ns ? search->causes[i] : *most;
    mail_post(&work->results, 0, &search->wait);
}

static void begin(struct slab_work *work, const struct wait *wait)
{
    const struct graph *graph = &work->view;
    const struct node call = *NODE(graph, wait->waiter - 1);
    const int64_t ns = llround(fmin(wait->time, TIME(graph, wait->waiter)) - call.time);
    if (!ACTIVITY(graph, call.activity)->is_steady || ns <= 0)
        return;
    struct search search = {{wait->waiter, wait->late, call.activity, wait->kind, .ns = ns},
                            .walk =
                                critical_path_start(wait->late, wait->time, call.time, NODES_MAX)};
    go_on(work, &search);
}

static void *explain_slab(void *state, guint slab)
{
    const struct links *links = ((const struct explaining *)state)->links;
    struct slab_work work = {
        graph_view(links->graph), mail_new(links->team, team_tag_of(slab), sizeof(struct search)),
        .results = mail_new(links->team, team_tag_of(slab), sizeof(struct explained_wait))};
    g_autoptr(GArray) waits = waits_of_shard(links, slab, WAITS_OF_MPI);
    EACH (const struct wait, wait, waits)
        begin(&work, wait);
    for (unsigned has_any = true; has_any;) {
        has_any = work.has_searches;
        work.has_searches = false;
        g_autoptr(GArray) searches = mail_deliver(&work.searches, &has_any);
        EACH (struct search, search, searches)
            go_on(&work, search);
    }
    GArray *results = mail_deliver(&work.results, NULL);
    if (links->team.size > 1)
        array_sort_by_number(results);
    graph_view_close(&work.view);
    mail_clear(&work.searches);
    mail_clear(&work.results);
    return results;
}

static bool hand_over(void *state, void *made, guint stage G_GNUC_UNUSED)
{
    const struct wait_reader *reader = ((const struct explaining *)state)->reader;
    g_autoptr(GArray) waits = made;
    EACH (const struct explained_wait, wait, waits)
        reader->take(reader->state, wait);
    progress_add(1);
    return true;
}

void wait_causes_job(struct links *links, void *state)
{
    progress_start("explaining waits", links->waits->len);
    pipeline_run(&(struct pipeline){&(struct explaining){links, state}, links->waits->len, 1,
                                    MIN(task_threads(), VIEWS_MAX), explain_slab,
                                    .pass = hand_over});
}
