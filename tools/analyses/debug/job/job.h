/* The state of each process of a run at the end of its trace, which may be now, and who waits for
 * whom. job.c runs the steps that are declared here, in their order. Deadlocks and mismatches are
 * one analysis, because each needs the other's results.
 *
 * Times are in nanoseconds on the process's own clock. Texts are interned. Sites are never NULL. */
#ifndef WARPTRACE_ANALYSES_DEBUG_JOB_JOB_H
#define WARPTRACE_ANALYSES_DEBUG_JOB_JOB_H

#include "tools/analyses/debug/exit_state.h"
#include "tools/analyses/debug/launches.h"
#include "tools/trace/channels.h"

/* A call may return by itself, as a small send does. So only a longer call counts as blocked. */
#define BLOCKED_NS INT64_C(500000000)
#define POLLING_NS (4 * BLOCKED_NS) /* longer, because a loop of polls may have a time limit */

#define UNKNOWN (-2) /* a peer or a communicator; see also PEER_ANY and TAG_ANY */

/* The members of a communicator. For an intercommunicator they are those of the remote group. */
struct members {
    struct group_key key;
    GPtrArray *ranks;   /* struct rank_state */
    bool has_outsiders; /* which are no ranks of this job */
};

struct operation { /* that was posted and is not complete */
    int64_t time;  /* of the posting; it is the first member, for sorting */
    enum post_kind kind;
    const struct function *function; /* that posted it */
    const struct site *site;
    const struct site *captured_at; /* or NULL; if not, `time` and `site` are a graph's launch */
    int64_t post_call, wait_call;   /* ids; they are equal for a blocking call */
    int64_t comm, ordinal;
    int peer, tag; /* the peer of a collective is its root */
    const struct members *members;
    bool is_freed, is_unsure;
    bool is_matched; /* the other end of the message has been posted */
};

struct nccl_operation {
    struct operation operation; /* it has a `wait_call` only until its launch */
    int64_t launch_call;
    int64_t replay; /* of its graph, from 1; or 0 */
    int64_t end;    /* of its kernel, if it is listed only because that took long; else 0 */
    int member, size, other; /* in its communicator; `other` is the peer or the root, or -1 */
    bool is_queued;          /* its kernel has not started */
};

/* A set of edges in the wait-for graph: a blocked thread needs other ranks to act. */
struct need {
    const struct operation *operation; /* NULL for MPI_Finalize and for polls with MPI_Iprobe */
    GPtrArray *ranks;                  /* not empty; other needs may share the set */
    bool needs_all;                    /* of those ranks; otherwise any one is enough */
};

enum thread_activity {
    ACTIVITY_OWN_CODE,
    ACTIVITY_CALL,
    ACTIVITY_POLLING
};

struct acc_event {
    const char *kind;
    const struct site *site;
};

struct thread_wait {      /* the call of libc that a thread in its own code is blocked in */
    const char *function; /* or NULL */
    enum host_wait_kind kind;
    const struct site *site;
    int64_t duration_ns;
};

struct thread {
    uint32_t id;
    enum thread_activity activity;
    int64_t since, duration_ns;      /* of that activity */
    const struct function *function; /* of the call that it is in, or made last; or NULL */
    int64_t call;                    /* the id of that call */
    const struct site *call_site;
    const struct site *sample; /* where it was in its own code after that call, or NULL */
    int64_t sample_time;
    struct thread_wait wait;
    enum thread_status status; /* as the kernel has it */
    bool computes;             /* it is seen to run its own code */
    bool communicates;         /* it has done so at some time */
    bool is_apart;             /* it must not communicate, but it can end a loop of polls */
    bool pauses;               /* between its present polls */
    bool probes;               /* its present polls include a probe */
    GPtrArray *ranges;         /* the names of its open NVTX ranges, outermost first */
    GArray *acc_events;        /* its open OpenACC events, outermost first */
    GArray *needs;             /* empty unless it is blocked by other ranks */
    bool needs_all;            /* of those needs; otherwise any one is enough */
};

/* One process of the job, or a rank that is missing from the trace. */
struct rank_state {
    struct process process; /* it is the first member, so an array of states is a process set */
    struct exit_state exit;
    int64_t age_ns;          /* of its newest data */
    GArray *threads;         /* the most informative first; empty if the process has finished */
    GArray *operations;      /* in the order of their posting */
    GArray *nccl_operations; /* likewise */
    GArray *launches;        /* that are not known to have finished, the oldest first */
    int64_t usual_ns;        /* the longest earlier run of the oldest launch's kernel, or 0 */

    /* Stands for its call of MPI_Finalize, even if that has returned. Else it has no function. */
    struct thread finalizer;

    GPtrArray *waiters;           /* its threads that have needs, or else its finalizer with one */
    const struct thread *rescuer; /* of a blocked rank: a thread that may still act; or NULL */
    int64_t rescue_ns; /* for how long a wait that thread is given the benefit of doubt */

    bool is_blocked;       /* one of its threads has needs */
    bool has_idle_threads; /* that could send, but have been quiet for too long to be rescuers */
    bool needs_rescue;     /* without rescuers it would be stuck */
    bool is_stuck;         /* only other stuck ranks could release it */
    bool is_deadlocked;    /* it is part of a deadlock, and does not just wait behind one */
    bool is_awaited;       /* by a rank that is blocked but not stuck */
    bool has_died_first;   /* or together with the first, before the others */
    bool has_timed_out;    /* it has ended itself, or aborted NCCL, after a long wait in NCCL */
    bool is_blamed;
};

enum near_miss { /* what keeps a receive from matching a message; the likeliest mistake is last */
    MISS_NONE,
    MISS_DESTINATION,
    MISS_SOURCE,
    MISS_COMM,
    MISS_TAG
};

struct pending_channel { /* with messages that were sent and not received */
    struct channel_key key;
    int64_t open;   /* how many */
    int64_t wanted; /* by pending receives that name this channel and are not matched yet */

    /* unmatched.c fills these in if the messages will never be received: */
    const struct site *site; /* of the last send; NULL for the other channels */
    int64_t last_send;       /* the id of that call */
    enum near_miss miss;
    const struct rank_state *waiter;
    const struct operation *receive; /* of the waiter; it nearly matches */
};

struct job {
    const struct run *run;
    int64_t now;          /* in nanoseconds since 1970 */
    GPtrArray *processes; /* struct rank_state: as in the run, and then the missing ranks */
    GPtrArray *ranks;     /* the same by world rank; empty if MPI cannot be judged */
    struct members world;
    struct groups members;                        /* of the other communicators, for each process */
    GHashTable *balances;                         /* see channel_balances_new */
    GArray *pending;                              /* struct pending_channel, sorted by key */
    struct groups comms, comm_users, collectives; /* private to collectives.c */
    struct groups nccl_seats, nccl_counters;      /* private to nccl_waits.c */
    struct channels *nccl_channels;               /* these two are private to nccl_messages.c */
    struct groups nccl_misfits;
    struct groups rank_sets; /* that the needs point to */
};

/* Returns NULL if the job has no such rank. */
static inline struct rank_state *job_rank(const struct job *job, int64_t rank)
{
    return rank >= 0 && rank < job->ranks->len ? job->ranks->pdata[rank] : NULL;
}

/* Returns NULL if the process has no threads. */
static inline const struct thread *first_thread(const struct rank_state *rank)
{
    return rank->threads->len ? &g_array_index(rank->threads, struct thread, 0) : NULL;
}

/* Returns NULL if the process has no unfinished launch. */
static inline const struct launch *oldest_launch(const struct rank_state *rank)
{
    return rank->launches->len ? &g_array_index(rank->launches, struct launch, 0) : NULL;
}

static inline bool thread_waits_in(const struct thread *thread, enum domain domain)
{
    return thread->activity != ACTIVITY_OWN_CODE && thread->function->domain == domain;
}

static inline const struct site *thread_site(const struct thread *thread)
{
    return thread->wait.function ? thread->wait.site
           : thread->sample      ? thread->sample
                                 : thread->call_site;
}

static inline bool operation_receives(const struct operation *operation)
{
    return operation->kind == POST_RECV || operation->kind == POST_PROBE;
}

static inline bool need_is_of_nccl(const struct need *need)
{
    return need->operation && need->operation->function->domain == DOMAIN_NCCL;
}

static inline void thread_clear(struct thread *thread)
{
    g_clear_pointer(&thread->ranges, g_ptr_array_unref);
    g_clear_pointer(&thread->acc_events, g_array_unref);
    g_clear_pointer(&thread->needs, g_array_unref);
}

/* threads.c: fills in the threads and the launches of a process that has not finished. It leaves
 * out the calls after the time `until`, and then all launches. */
void threads_read(struct rank_state *rank, const struct batch *batch, int64_t until);

/* nccl_waits.c: call the first for each process, after threads_read, and then the second once. */
void nccl_waits_read(struct job *job, struct rank_state *rank, const struct batch *batch);
void nccl_waits_prepare(struct job *job, struct document *document);

/* Gives the thread its needs, if it waits for NCCL. */
void nccl_waits_find_needs(struct job *job, struct rank_state *rank, struct thread *thread);

/* nccl_messages.c: likewise, for each process and then once. */
void nccl_messages_read(struct job *job, struct rank_state *rank, const struct batch *batch);
void nccl_messages_report(struct job *job, struct analysis_results *results);

/* pending_messages.c: fills in `pending` from the balances, and `is_matched` of each operation. */
void messages_match(struct job *job);

/* Returns NULL if the channel has no pending messages. */
struct pending_channel *pending_find(const struct job *job, struct channel_key key);

struct traffic { /* a process's messages on one channel, or one of its collective calls */
    struct channel_key key;
    const struct function *function;        /* of the collective; NULL for messages */
    int64_t open;                           /* sends minus receives */
    int64_t ordinal, root, bytes, expected; /* of the collective; `root` and `expected` may be -1 */
};

/* collectives.c: compares the n-th collective calls of the members of each communicator.
 * Call the first once for each rank, and then the second for each of its collective operations. */
void collectives_add_rank(struct job *job, struct rank_state *rank, const struct batch *batch);
void collectives_add(struct job *job, struct rank_state *rank, const struct traffic *call);
struct traffic collectives_read(const struct batch *batch, const struct comm_op_row *op);

/* Adds the rank with all its collectives of NCCL. */
void collectives_add_nccl(struct job *job, struct rank_state *rank, const struct batch *batch);

/* Adds an `mpi-mismatch` or an `nccl-mismatch` for the first disagreement on each communicator. */
void collectives_report(struct job *job, struct analysis_results *results);

/* After that report: true if the member has made the call of which `operation` is one part. */
bool collectives_has_joined(const struct job *job, const struct rank_state *member,
                            const struct operation *operation);

/* After that report: true for a collective call at or after a mismatch on its communicator. */
bool collectives_is_mismatched(const struct job *job, const struct operation *operation);

/* rescuers.c: fills in `rescuer` of a blocked rank, and what belongs to it. */
void rescuer_find(struct rank_state *rank);

/* wait_graph.c: fills in the needs of all threads, and finds the ranks that are stuck. */
void wait_graph_build(struct job *job);

/* True if only stuck ranks can meet the need. */
bool need_is_hopeless(const struct need *need);

/* Each of these adds its findings, fields or tables to the results. */
void unmatched_report(struct job *job, struct analysis_results *results);
void deadlocks_report(struct job *job, struct analysis_results *results);
void outcome_report(struct job *job, struct analysis_results *results);
void ranks_report(struct job *job, struct analysis_results *results);

/* first_death.c, for outcome.c */

enum job_state {
    JOB_UNKNOWN, /* the recording does not show how processes end */
    JOB_FINISHED,
    JOB_RUNNING,
    JOB_SILENT, /* it may be stopped or dead */
    JOB_FAILED, /* it has ended in order, with a status other than 0 */
    JOB_CRASHED,
    JOB_KILLED
};

struct job_ending {
    enum job_state state;
    const struct rank_state *first; /* to die, unless all died together; or NULL */
    char *text;                     /* sentences from g_malloc, or NULL */
};

/* Also marks the ranks that have died first. */
struct job_ending job_ending_find(struct job *job);
json_t *first_death_json(const struct job *job, const struct rank_state *first);

/* blockers.c, for outcome.c: a *blocker* is a rank that holds others up without a deadlock, or that
 * waits for a kernel or for something unknown. */

enum cause { /* blockers are listed in this order */
    CAUSE_NONE,
    CAUSE_DEADLOCK,
    CAUSE_KERNEL,
    CAUSE_DEATH,
    CAUSE_SILENCE,     /* it may be dead, or only stopped */
    CAUSE_MISMATCH,    /* it is in a collective call on which the ranks disagree */
    CAUSE_NULL_BUFFER, /* it is in a call that was given one */
    CAUSE_BUSY,        /* it computes, or has made a call just now */
    CAUSE_ASLEEP,      /* it is in no call, and is not seen computing */
    CAUSE_CYCLE,       /* it needs its rescuer */
    CAUSE_CALL,        /* that waits for no known rank */
    CAUSE_FINISHED,
    CAUSE_UNRECORDED
};

/* Adds sentences to the text, marks the blockers as blamed, and returns the first one's cause. With
 * `is_explained`, a deadlock or a death has been found already. */
enum cause blockers_describe(const struct job *job, bool is_explained, char **text);

/* rank_outline.c, for rank_table.c: the terminal's listing of groups (struct process_group) of
 * ranks that are in the same place. */
GArray *rank_outline(const struct job *job, const GPtrArray *groups, bool shows_all);
bool thread_is_shown(const struct rank_state *rank, const struct thread *thread);

/* phrases.c */

/* Appends to a text from g_malloc, which may be NULL. */
void sentence_add(char **text, const char *sentence);

/* "a message from rank 1 with tag 7", "its message to rank 1 with tag 7" */
const char *message_text(const struct job *job, const struct operation *operation);

/* "a message from rank 1 with tag 7", "ranks 2-3 to call it too" */
const char *need_text(const struct job *job, const struct need *need);

/* "in step at solver.c:12" */
const char *place_text(const struct site *site);

/* "1.50 s" up to two minutes, and then "12 min", "3 h 20 min" or "5 days" */
const char *duration_text(int64_t ns);

#endif
