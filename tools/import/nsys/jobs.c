/* Decides which exports belong to one job, and puts its communicators together. */

#include "libtrace/format/records.h"
#include "tools/base/texts.h"
#include "tools/import/nsys/survey.h"

#define HEADROOM_NS INT64_C(1000000000000)

enum origin {
    FROM_GROUP,
    FROM_DUPLICATING,
    FROM_SELF
};

struct job {
    struct export *first, *end;
    const struct export *ranked; /* an export that has a rank, or NULL */
    GHashTable *ranks;
    int world_size;
    int64_t last_date;
};

int comm_world_rank(const struct comm *comm, int rank)
{
    if (!comm || rank < 0 || rank >= comm->size)
        return -1;
    return comm->members ? (int)TABLE_NUMBER(comm->members, rank) - 1 : rank;
}

static int64_t id_of(enum origin origin, int64_t first, int64_t second)
{
    const int64_t identity[] = {origin, first, second};
    return (int64_t)(HASH_OF(identity) & ID_MASK) | 1;
}

/* The communicator with that id. The other arguments count only if it is new. */
static struct comm *comm_of(GHashTable *comms, int64_t id, int size, GHashTable *members)
{
    const bool is_new = !TABLE_GET(comms, id);
    struct comm *comm = table_entry(comms, id, sizeof *comm);
    if (is_new)
        *comm = (struct comm){id, members, size};
    return comm;
}

/* Nsight names a new group by its root and a number. Duplicates are collective, so all members make
 * those of one parent in the same order. */
static void name_comms(GPtrArray *pool, GHashTable *comms, const struct export_process *process,
                       int world_size)
{
    g_autoptr(GHashTable) by_handle = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) duplicates = g_hash_table_new(NULL, NULL); /* how many, by parent */
    EACH (struct comm_creation, creation, process->creations) {
        struct comm *parent = TABLE_GET(by_handle, creation->parent);
        struct comm *comm = NULL;
        if (!creation->size && parent) {
            int64_t count = AS_NUMBER(g_hash_table_lookup(duplicates, parent)) + 1;
            g_hash_table_insert(duplicates, parent, AS_POINTER(count));
            comm = comm_of(comms, id_of(FROM_DUPLICATING, parent->id, count), parent->size,
                           parent->members);
        } else if (!creation->parent && creation->root < 0 && creation->size == world_size) {
            comm = comm_of(comms, COMM_WORLD, world_size, NULL);
        } else if (creation->own_rank >= 0 && (creation->root >= 0 || creation->size == 1)) {
            comm = comm_of(comms,
                           creation->root >= 0 ? id_of(FROM_GROUP, creation->root, creation->serial)
                                               : id_of(FROM_SELF, process->rank, creation->handle),
                           creation->size, NULL);
            comm->members = comm->members ? comm->members : pool_table(pool, NULL);
            TABLE_SET(comm->members, creation->own_rank, process->rank + 1);
        }
        creation->comm = comm;
        TABLE_SET(by_handle, creation->handle, comm);
    }
}

static int64_t first_date(const struct export *export)
{
    int64_t first = EXPORT_TIME_MAX;
    EACH (const struct export_process, process, export->processes)
        first = MIN(first, process->first);
    return export->date + first;
}

static int by_date(gconstpointer a, gconstpointer b)
{
    return COMPARE(first_date(a), first_date(b));
}

/* Exports with ranks belong to one job until a rank repeats. Others do if they overlap in time. */
static bool belongs_to(const struct job *job, const struct export *export)
{
    bool has_rank = false;
    EACH (const struct export_process, process, export->processes) {
        has_rank |= process->rank >= 0;
        if (g_hash_table_contains(job->ranks, AS_POINTER(process->rank)))
            return false;
    }
    if (has_rank && job->ranked)
        return export->world_size == job->ranked->world_size;
    return first_date(export) < job->last_date;
}

static void add_to(struct job *job, struct export *export)
{
    job->end = export + 1;
    job->world_size = MAX(job->world_size, export->world_size);
    EACH (const struct export_process, process, export->processes) {
        job->last_date = MAX(job->last_date, export->date + process->last);
        job->world_size = MAX(job->world_size, process->rank + 1);
        if (process->rank >= 0) {
            job->ranked = export;
            g_hash_table_add(job->ranks, AS_POINTER(process->rank));
        }
    }
}

/* The name of the run: what the names of its files have in common, as "halo" for halo-0.sqlite and
 * halo-1.sqlite. */
static const char *name_of(const struct job *job, GHashTable *taken)
{
    g_autofree char *name = g_path_get_basename(job->first->path);
    if (strrchr(name, '.') > name)
        *strrchr(name, '.') = '\0';
    for (const struct export *export = job->first + 1; export < job->end; export ++) {
        g_autofree char *other = g_path_get_basename(export->path);
        size_t same = 0;
        while (name[same] && name[same] == other[same])
            same++;
        while (same && strchr(G_CSET_DIGITS "-_.", name[same - 1]))
            same--;
        name[same] = '\0';
    }
    g_autofree char *valid = g_utf8_make_valid(*name ? name : "nsys", -1);
    const char *unique = intern(valid);
    for (int number = 2; !g_hash_table_add(taken, (gpointer)unique); number++)
        unique = interned("%s.%d", valid, number);
    return unique;
}

/* Nsight's dates on one host agree better than messages could align them, so the exports of a job
 * get one origin. The origin lies early enough for other hosts' times to stay positive when
 * aligned. */
static void share_origin(const struct job *job)
{
    int64_t origin = EXPORT_TIME_MAX;
    for (const struct export *export = job->first; export < job->end; export ++)
        origin = MIN(origin, export->date - export->shift);
    for (struct export *export = job->first; export < job->end; export ++)
        export->shift = export->date - origin + HEADROOM_NS;
}

GPtrArray *survey_join(GArray *exports)
{
    GPtrArray *pool = POOL_NEW();
    g_autoptr(GHashTable) names = g_hash_table_new(NULL, NULL);
    g_array_sort(exports, by_date);
    for (guint next = 0; next < exports->len;) {
        struct export *all = &g_array_index(exports, struct export, 0);
        g_autoptr(GHashTable) ranks = g_hash_table_new(NULL, NULL);
        struct job job = {.first = all + next, .ranks = ranks, .last_date = INT64_MIN};
        do
            add_to(&job, all + next++);
        while (next < exports->len && belongs_to(&job, all + next));
        const char *name = name_of(&job, names);
        if (job.end > job.first + 1)
            share_origin(&job);
        GHashTable *comms = pool_table(pool, g_free);
        for (struct export *export = job.first; export < job.end; export ++) {
            export->run = name;
            export->world_size = job.world_size;
            EACH (const struct export_process, process, export->processes)
                name_comms(pool, comms, process, job.world_size);
        }
    }
    return pool;
}
