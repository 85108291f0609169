#include "tools/engine/shares.h"

#include <malloc.h>
#include <math.h>
#include <sys/stat.h>

#include "tools/db/rows.h"

#define BYTES_PER_THREAD (48 << 20) /* of timelines that are read ahead */
#define BYTES_AHEAD_MIN (192 << 20)
#define BYTES_AHEAD_MAX (1 << 30)
#define BYTES_PER_STORED_BYTE 4     /* in a timeline and its graph, roughly */
#define REUSED_BYTES_MAX (32 << 20) /* the largest M_MMAP_THRESHOLD that malloc takes */

/* The shards may have to wait for each other wherever a process has waited for another one. In all
 * passes together, that takes as long as the analysis of so many events. */
#define EVENTS_PER_WAIT 64
#define OPERATIONS_SAMPLED 10000
#define EVENTS_MIN 1000000 /* a smaller trace is quick, whatever the team */

/* In a larger team rank 0 gets no share, because adding up the results is as much work. */
#define EQUAL_RANKS_MAX 8

#define ALLOTMENT(plan, index) (&g_array_index((plan)->allotments, struct allotment, index))

/* A merged file holds several processes. Returns the sum. */
static double estimate_bytes(struct plan *plan, const struct run *whole)
{
    SCOPED(groups) files = {0};
    double sum = 0;
    EACH (const struct process, process, whole->processes)
        GROUP(struct group_sum, &files, process->file)->sum++;
    EACH (const struct process, process, analysis_timeline_run(plan->context)->processes) {
        struct stat info;
        struct allotment allotment = {0};
        if (stat(process->file, &info) == 0)
            allotment.bytes = BYTES_PER_STORED_BYTE * info.st_size /
                              (int64_t)GROUP(struct group_sum, &files, process->file)->sum;
        plan->is_large |=
            plan->needs & (INPUT_TIMELINE | INPUT_GRAPH) && allotment.bytes >= REUSED_BYTES_MAX;
        sum += (double)allotment.bytes;
        ARRAY_ADD(plan->allotments, allotment);
    }
    return sum;
}

struct counts {
    double events, waits;
};

/* One call may wait for several operations of MPI. The last operations show for how many. */
static double waits_per_operation(struct db *db, const struct process *process)
{
    g_autoptr(GHashTable) calls = g_hash_table_new(NULL, NULL);
    int operations = 0;
    DB_EACH (db, comm_op, op, process->base, .columns = DB_COLUMN(comm_op, done_call),
             .is_reversed = true) {
        g_hash_table_add(calls, AS_POINTER(op.done_call));
        if (++operations == OPERATIONS_SAMPLED)
            break;
    }
    return (double)g_hash_table_size(calls) / MAX(operations, 1);
}

/* A file that cannot be read is reported later. */
static struct counts counts_of(const struct process *process)
{
    struct db *db = db_open(process->file);
    const struct counts counts = {
        (double)(DB_COUNT(db, api_call, process->base) + DB_COUNT(db, kernel, process->base)),
        (double)DB_COUNT(db, comm_op, process->base) * waits_per_operation(db, process) +
            (double)DB_COUNT(db, nccl_op, process->base)};
    db_close(db, NULL);
    return counts;
}

/* A process from the middle stands for all. But the largest one may serve all others in turn, and
 * then waits much more often. */
static double useful_shards(const struct plan *plan, const struct run *run)
{
    guint largest = 0;
    for (guint i = 0; i < run->processes->len; i++)
        largest = ALLOTMENT(plan, i)->bytes > ALLOTMENT(plan, largest)->bytes ? i : largest;
    const struct counts usual = counts_of(run_leader(run) + run->processes->len / 2);
    const double waits = fmax(usual.waits, counts_of(run_leader(run) + largest).waits);
    return fmax(usual.events * run->processes->len, EVENTS_MIN) / (EVENTS_PER_WAIT * (waits + 1));
}

struct bundle { /* processes that one rank must read; keyed by their host, or by the only one */
    struct group_key key;
    double bytes;
    guint rank;
};

/* Processes that share a GPU must stay together. So does each host if there are enough of them,
 * because reading a process needs the files of its neighbours. */
static GPtrArray *find_bundles(const struct plan *plan, const struct run *run, guint ranks,
                               struct groups *bundles)
{
    struct host {
        struct group_key key;
        bool stays_whole;
    };
    SCOPED(groups) hosts = groups_new(sizeof(struct host));
    GPtrArray *bundle_of = g_ptr_array_new();
    EACH (const struct process, process, run->processes)
        (void)GROUP(struct host, &hosts, process->host);
    EACH_POINTER (struct host, host, hosts.all)
        host->stays_whole = hosts.all->len >= ranks || sharing_may_occur(run, host->key.first);
    EACH (const struct process, process, run->processes) {
        const bool is_whole_host = GROUP(struct host, &hosts, process->host)->stays_whole;
        struct bundle *bundle =
            GROUP(struct bundle, bundles, is_whole_host ? (const void *)process->host : process);
        bundle->bytes += (double)ALLOTMENT(plan, bundle_of->len)->bytes;
        g_ptr_array_add(bundle_of, bundle);
    }
    return bundle_of;
}

/* Neighbours in the run mostly talk to each other, so each rank gets consecutive bundles. */
guint shares_allot(struct plan *plan, const struct run *whole, guint ranks)
{
    const struct run *run = analysis_timeline_run(plan->context);
    const double bytes = estimate_bytes(plan, whole);
    if (ranks == 1 || run->processes->len == 1)
        return 1;
    SCOPED(groups) bundles = groups_new(sizeof(struct bundle));
    g_autoptr(GPtrArray) bundle_of = find_bundles(plan, run, ranks, &bundles);
    const double useful = fmax(1, fmin(useful_shards(plan, run), bundles.all->len));
    const guint first = MIN(ranks, useful) > EQUAL_RANKS_MAX;
    const guint shards = (guint)MIN(ranks - first, useful);
    double before = 0;
    EACH_POINTER (struct bundle, bundle, bundles.all) {
        bundle->rank =
            first + MIN((guint)(shards * (before + bundle->bytes / 2) / (bytes + 1)), shards - 1);
        before += bundle->bytes;
    }
    for (guint i = 0; i < bundle_of->len; i++)
        ALLOTMENT(plan, i)->rank = ((const struct bundle *)bundle_of->pdata[i])->rank;
    return first + shards;
}

void shares_read(const struct plan *plan, struct pipeline pipeline)
{
    /* Make malloc reuse memory. For a small timeline, page faults cost more than reading it. */
    if (!plan->is_large) {
        mallopt(M_MMAP_THRESHOLD, REUSED_BYTES_MAX);
        mallopt(M_TRIM_THRESHOLD, 2 * REUSED_BYTES_MAX);
    }
    pipeline.bytes_max =
        CLAMP((int64_t)task_threads() * BYTES_PER_THREAD, BYTES_AHEAD_MIN, BYTES_AHEAD_MAX);
    pipeline_run(&pipeline);
    malloc_trim(0);
}
