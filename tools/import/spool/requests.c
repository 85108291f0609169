#include "tools/import/spool/requests.h"

#define SEARCHED_MAX 64 /* of the requests with one handle */

struct posting {
    int64_t call, time;
    int64_t turn; /* of its step, from 1; 0 while a persistent request is idle */
};

/* MPI libraries give all sends that finish at once the same handle, so a handle has a stack. The
 * program's variable tells them apart, unless it has been copied, as by the Fortran bindings. */
struct request {
    struct request *earlier;
    struct mpi_post posts[POSTS_MAX];
    int post_count;
    struct posting posting;
    int64_t made; /* the turn of the step that made it */
    int64_t awaited_by;
    uint32_t variable;
    bool is_persistent, lacks_status;
    bool is_unsure; /* a completion that was taken for another's may have been this one's */
};

struct replay {
    struct importer *importer;
    struct members *members;
    GHashTable *requests;
    int64_t turn;   /* of the step in hand */
    int64_t unseen; /* the turn of the latest STEP_UNSEEN, or 0 */
};

/* `completion` is NULL if there was none. A send counts once posted, a receive once delivered. */
static void write_operation(const struct replay *replay, const struct mpi_post *post,
                            const struct posting *posting, const struct request_step *completion)
{
    struct db *db = replay->importer->db;
    int64_t completed_by = completion ? completion->call : 0;
    if (post->kind == POST_COLLECTIVE) {
        int root = members_world_rank(replay->members, post->comm, post->peer);
        DB_RUN(db, "INSERT INTO mpi_collective VALUES (NULL, ?,?, ?,?,?,?)", INT(posting->call),
               REF(completed_by), INT_IF(post->comm != COMM_NONE, post->comm),
               INT_IF(root >= 0, root), INT(post->bytes), REF((int64_t)post->ordinal));
        return;
    }
    bool is_send = post->kind == POST_SEND;
    if (post->kind == POST_PROBE)
        return;
    if (completion ? completion->done.cancelled : !is_send)
        return;
    int peer = members_world_rank(replay->members, post->comm,
                                  is_send ? post->peer : completion->done.source);
    DB_RUN(db, "INSERT INTO mpi_message VALUES (NULL, ?,?,?, ?,?, ?,?,?, ?)", INT(posting->call),
           REF(completed_by), INT(is_send), INT_IF(post->comm != COMM_NONE, post->comm),
           INT(is_send ? posting->time : completion->end), INT_IF(peer >= 0, peer),
           INT(is_send ? post->tag : completion->done.tag),
           INT(is_send ? post->bytes : completion->done.bytes), INT(post->buffer));
}

static void write_pending_post(const struct replay *replay, const struct request *request,
                               const struct mpi_post *post, bool is_freed)
{
    int peer = members_world_rank(replay->members, post->comm, post->peer);
    DB_RUN(replay->importer->db, "INSERT INTO mpi_operation VALUES (NULL, ?,?,?, ?,?,?,?,?, ?,?)",
           INT(request->posting.call), REF(request->awaited_by), INT(post->kind),
           INT_IF(post->comm != COMM_NONE, post->comm),
           INT_IF(peer >= 0 || post->peer == PEER_ANY, peer), INT(post->tag), INT(post->bytes),
           INT_IF(post->kind == POST_COLLECTIVE, post->ordinal), INT(is_freed),
           INT(request->is_unsure));
}

/* Of a request that is freed, only a receive counts: it will still take a message. */
static void write_pending(const struct replay *replay, const struct request *request, bool is_freed)
{
    for (int i = 0; i < request->post_count && request->posting.turn > replay->unseen; i++)
        if (!is_freed || request->posts[i].kind == POST_RECV)
            write_pending_post(replay, request, &request->posts[i], is_freed);
}

/* Brings the request that the step means to the top of its handle's stack. */
static struct request *request_of(const struct replay *replay, const struct request_step *step)
{
    gpointer handle = AS_POINTER(step->handle);
    struct request *top = g_hash_table_lookup(replay->requests, handle);
    if (!top || !top->earlier || step->kind != STEP_DONE || top->variable == step->variable)
        return top;
    struct request *later = top;
    for (int depth = 1; later->earlier && depth < SEARCHED_MAX; depth++, later = later->earlier) {
        struct request *request = later->earlier;
        if (request->variable == step->variable) {
            later->earlier = request->earlier;
            request->earlier = top;
            g_hash_table_insert(replay->requests, handle, request);
            return request;
        }
    }
    top->earlier->is_unsure = true;
    return top;
}

/* A receive is taken to have got what it asked for. With a wildcard that is unknown, and the
 * message is put on no communicator, so that no message to this rank is called lost. */
static void write_as_posted(const struct replay *replay, struct mpi_post post,
                            const struct posting *posting, struct request_step completion)
{
    completion.done =
        (struct mpi_done_record){.bytes = post.bytes, .source = post.peer, .tag = post.tag};
    if (post.peer == PEER_ANY || post.tag == TAG_ANY)
        post.comm = COMM_NONE;
    write_operation(replay, &post, posting, &completion);
}

static void settle(const struct replay *replay, struct request *request,
                   const struct request_step *completion)
{
    for (int i = 0; i < request->post_count && request->posting.turn; i++) {
        if (completion && request->lacks_status)
            write_as_posted(replay, request->posts[i], &request->posting, *completion);
        else if (request->posts[i].kind != POST_NOTHING)
            write_operation(replay, &request->posts[i], &request->posting, completion);
    }
    request->posting.turn = 0;
}

static struct posting posting_of(const struct replay *replay, const struct request_step *step)
{
    return (struct posting){step->call, step->start, replay->turn};
}

static void replay_call(const struct replay *replay, const struct request_step *step)
{
    struct request own = {.posts = {step->post},
                          .post_count = 1,
                          .posting = posting_of(replay, step),
                          .awaited_by = step->call};
    write_operation(replay, own.posts, &own.posting, step->kind == STEP_BLOCKING ? step : NULL);
    if (step->kind == STEP_UNFINISHED)
        write_pending(replay, &own, false);
}

static void push(const struct replay *replay, const struct request_step *step)
{
    struct request *top = request_of(replay, step);
    if (step->is_second && top && top->post_count < POSTS_MAX) {
        top->posts[top->post_count++] = step->post;
        return;
    }
    struct request *fresh = g_new(struct request, 1);
    *fresh = (struct request){.earlier = top,
                              .posts = {step->post},
                              .post_count = 1,
                              .variable = step->variable,
                              .made = replay->turn,
                              .lacks_status = step->lacks_status,
                              .is_persistent = step->kind == STEP_PERSISTENT};
    if (!fresh->is_persistent)
        fresh->posting = posting_of(replay, step);
    g_hash_table_insert(replay->requests, AS_POINTER(step->handle), fresh);
}

static void pop(const struct replay *replay, uint64_t handle, struct request *top)
{
    if (top->earlier)
        g_hash_table_insert(replay->requests, AS_POINTER(handle), top->earlier);
    else
        g_hash_table_remove(replay->requests, AS_POINTER(handle));
    g_free(top);
}

/* The starts of a persistent collective can be matched between ranks only if all were counted. */
static void start(const struct replay *replay, struct request *request,
                  const struct request_step *step)
{
    const struct importer *importer = replay->importer;
    const struct spool_outcome *outcome = &importer->outcome;
    struct mpi_post *post = request->posts;
    request->posting = posting_of(replay, step);
    if (post->kind != POST_COLLECTIVE)
        return;
    if (request->made < replay->unseen || importer->lost || outcome->dropped || outcome->damaged ||
        outcome->oldest.events_before)
        post->comm = COMM_NONE;
    post->ordinal = post->comm == COMM_NONE ? 0 : post->ordinal + 1;
}

static void change(const struct replay *replay, struct request *request,
                   const struct request_step *step)
{
    if (step->kind == STEP_AWAITED) {
        request->awaited_by = step->call;
        return;
    }
    if (step->kind == STEP_READY) {
        if (request->posting.turn > replay->unseen)
            request->posting = posting_of(replay, step);
        return;
    }
    if (step->kind == STEP_FREED)
        write_pending(replay, request, true);
    bool completes = step->kind == STEP_DONE && request->posting.turn > replay->unseen;
    settle(replay, request, completes ? step : NULL);
    if (step->kind == STEP_STARTED)
        start(replay, request, step);
    else if (step->kind == STEP_FREED || !request->is_persistent)
        pop(replay, step->handle, request);
}

static void replay_step(void *state, const struct request_step *step)
{
    struct replay *replay = state;
    replay->turn++;
    if (step->kind == STEP_BLOCKING || step->kind == STEP_UNFINISHED) {
        replay_call(replay, step);
    } else if (step->kind == STEP_ACTIVE || step->kind == STEP_PERSISTENT) {
        push(replay, step);
    } else if (step->kind == STEP_UNSEEN) {
        replay->unseen = replay->turn;
    } else {
        struct request *request = request_of(replay, step);
        if (request)
            change(replay, request, step);
    }
}

void requests_write(struct importer *importer, struct steps *steps, struct members *members)
{
    struct replay replay = {importer, members, g_hash_table_new(NULL, NULL), 0, 0};
    steps_replay(steps, replay_step, &replay);
    GHashTableIter handles;
    g_hash_table_iter_init(&handles, replay.requests);
    for (gpointer value; g_hash_table_iter_next(&handles, NULL, &value);) {
        for (struct request *request = value, *earlier; request; request = earlier) {
            earlier = request->earlier;
            write_pending(&replay, request, false);
            settle(&replay, request, NULL);
            g_free(request);
        }
    }
    g_hash_table_destroy(replay.requests);
}
