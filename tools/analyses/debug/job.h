/* Where each process of a run stands at the end of its trace, which may be now.
 *
 * Times are on the process's own clock, and texts are interned. A site is never NULL. */
#ifndef WARPTRACE_ANALYSES_DEBUG_JOB_H
#define WARPTRACE_ANALYSES_DEBUG_JOB_H

#include "libtrace/format/records.h"
#include "tools/analyses/analysis.h"
#include "tools/base/arrays.h"
#include "tools/db/schema.h"

/* A call may return by itself, as a small send does. So only a longer one is taken to wait. */
#define BLOCKED_NS 500000000

#define UNKNOWN (-2) /* a peer or a communicator; see also PEER_ANY and TAG_ANY */

enum fate {
    FATE_MISSING, /* from the trace */
    FATE_RUNNING,
    FATE_SILENT, /* it may be alive, but its data is old */
    FATE_FINISHED,
    FATE_VANISHED, /* it is gone and gave no word */
    FATE_SIGNALLED,
    FATE_ABORTED,
    FATE_QUIT /* it exited without MPI_Finalize, or with a status other than 0 */
};

struct ending {
    int64_t time, slack; /* it came at most `slack` after `time` */
    const char *signal;  /* or NULL */
    int status;          /* -1 if there is none */
    int64_t sender;      /* a pid, 0 for the kernel, or -1 */
    bool has_address;
    uint64_t address;
    uint32_t thread; /* or 0 */
    bool is_by_mpi;  /* an exit on a thread of the MPI library's own */
    const struct site *site;
};

struct operation { /* of MPI, posted and not complete */
    enum post_kind kind;
    const char *name; /* of the call that posted it */
    const struct site *site;
    int64_t posted_by, awaited_by; /* ids of calls; the same if it blocks */
    int64_t comm, ordinal;
    int peer, tag; /* the peer of a collective is its root */
    bool is_freed, is_unsure;
    GArray *members; /* int: the world ranks of its communicator; NULL for the world */
    bool is_matched; /* its other side has been posted; see mail_match */
};

enum doing {
    DOING_OWN_CODE,
    DOING_MPI,
    DOING_MPI_POLLS,
    DOING_CUDA,
    DOING_CUDA_POLLS
};

struct thread {
    uint32_t id;
    enum doing doing;
    const char *call; /* that it is in, or made last; or NULL */
    int64_t call_id;
    const struct site *call_site;
    int64_t since;           /* it has been doing that */
    const struct site *seen; /* in its own code since then, or NULL */
    int64_t seen_at;
    bool communicates, probes; /* ever; among its present polls */
    GPtrArray *ranges;         /* open NVTX ranges by name, outermost first */
    GArray *constructs;        /* open OpenACC events, likewise */
};

struct construct {
    const char *kind;
    const struct site *site;
};

struct launch {
    const char *kernel; /* NULL for a graph */
    const struct site *site;
    int64_t call_id, time, stream;
};

struct standing {
    const struct process *process;
    enum fate fate;
    struct ending ending;
    bool is_unwatched; /* its calls were not being recorded at the end */
    bool is_exact;     /* all its MPI calls are in the trace */
    bool has_mpi;
    bool has_died_first;    /* or with the first, before the others; see story_tell */
    bool has_only_sessions; /* and no MPI_Init */
    bool finalizes;     /* it has entered MPI_Finalize, or exited with all its sessions closed */
    GArray *threads;    /* the most telling first; empty if it has finished */
    GArray *operations; /* in the order of their posting */
    GArray *launches;   /* not known to have finished, likewise */
    int64_t usual_ns;   /* the longest that the first of those kernels took before, or 0 */
};

struct job {
    const struct run *run;
    GPtrArray *standings; /* as in the run; then those of missing ranks */
    GPtrArray *ranks;     /* standings by world rank; empty if MPI cannot be judged */
    int64_t now;          /* nanoseconds since 1970 */
};

/* One process's database, open while the job is read. */
struct reading {
    struct db *db;
    const struct process *process;
    GHashTable *sites; /* see reading_site */
    GHashTable *texts;
};

/* reading.c */

struct reading reading_begin(const struct process *process);
bool reading_end(struct reading *reading, GError **error);

/* By the id of a stack or a string. Most processes need neither, so they are read on demand. */
const struct site *reading_site(struct reading *reading, int64_t stack);
const char *reading_text(struct reading *reading, int64_t id);

/* The first cell of the first row, or 0. The query's parameters are the process and `value`. */
int64_t reading_number(struct reading *reading, const char *query, int64_t value);

/* job.c */

struct job job_new(const struct run *run);
void job_clear(struct job *job);

/* NULL for what is no rank of the job. */
struct standing *job_rank(const struct job *job, int rank);

/* True if all its processes in the trace have. */
bool job_has_finished(const struct job *job);

/* Fills the standing of the process with that index. */
struct standing *job_read(struct job *job, guint index, struct reading *reading);

/* A time of a process in nanoseconds since 1970, on the first rank's clock. */
int64_t job_date(const struct job *job, const struct standing *standing, int64_t time);

static inline int64_t thread_ns(const struct standing *standing, const struct thread *thread)
{
    return MAX(standing->process->end - thread->since, 0);
}

/* Where it was seen in its own code, else the site of its call. */
static inline const struct site *thread_site(const struct thread *thread)
{
    return thread->seen ? thread->seen : thread->call_site;
}

static inline bool thread_waits_in_cuda(const struct thread *thread)
{
    return thread->doing == DOING_CUDA || thread->doing == DOING_CUDA_POLLS;
}

static inline bool thread_aborts(const struct thread *thread)
{
    return thread->doing == DOING_MPI && strcmp(thread->call, "MPI_Abort") == 0;
}

/* How old its data is. */
static inline int64_t standing_age(const struct job *job, const struct standing *standing)
{
    return MAX(job->now - process_end_date(standing->process), 0);
}

/* NULL if it has none. */
static inline const struct thread *standing_thread(const struct standing *standing)
{
    return standing->threads->len ? &g_array_index(standing->threads, struct thread, 0) : NULL;
}

static inline bool standing_is_dead(const struct standing *standing)
{
    return standing->fate >= FATE_VANISHED;
}

/* threads.c */

void threads_read(struct standing *standing, struct reading *reading);
void threads_clear(GArray *threads);

/* launches.c */

/* The launches before that call, by its id, that are not known to have finished by then. */
GArray *launches_unfinished(struct reading *reading, int64_t before);

/* wording.c: a returned text is interned, unless it says otherwise */

/* For a set of standings, which it sorts: "ranks 0-2, 5". */
const char *wording_who(GPtrArray *standings);
const char *wording_one(const struct standing *standing);

/* With its first letter raised. */
const char *wording_raised(const char *text);

/* " on the communicator of ranks 1, 3", or empty for the world. */
const char *wording_comm(const struct job *job, const struct operation *operation);

/* "a message from rank 1 with tag 7", "its message to rank 1 with tag 7" */
const char *wording_message(const struct job *job, const struct operation *operation);

/* "the kernel relax", "a graph" */
const char *wording_launch(const struct launch *launch);

/* "in step at solver.c:12" */
const char *wording_place(const struct site *site);

/* "1.50 s" up to two minutes, and then "12 min", "3 h 20 min" or "5 days". */
const char *wording_span(int64_t ns);

/* "1,048,576 bytes" up to there, and then "1.05 MB". */
const char *wording_bytes(uint64_t bytes);

json_t *ranks_json(const GPtrArray *standings);

/* A fault of these standings. Its message, fix and evidence are still to be set. */
struct finding fault_new(const struct job *job, enum finding_id id, GPtrArray *standings,
                         const struct site *site);

/* Adds a standing to a set, unless it was the last one added. The set is made if it is NULL. */
void standings_add(GPtrArray **standings, const struct standing *standing);

/* By rank, and each once. */
void standings_sort(GPtrArray *standings);

/* Adds a sentence to the document's end, and to its field `notes`. Returns that object. */
json_t *note_add(struct document *document, const char *kind, const char *message);

#endif
