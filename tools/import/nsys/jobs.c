/* Decides which exports belong to one job, and puts its communicators together. */

#include "libtrace/format/records.h"
#include "libtrace/format/spool.h"
#include "tools/base/arrays.h"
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
    const struct export *ranked; /* one that has a rank, or NULL */
    GHashTable *ranks;
    int world_size;
    int64_t last_date;
};

int comm_world_rank(const struct comm *comm, int rank)
{
    if (!comm || rank < 0 || rank >= comm->size)
        return -1;
    return comm->members ? (int)AS_NUMBER(g_hash_table_lookup(comm->members, AS_POINTER(rank))) - 1
                         : rank;
}

static void free_comm(gpointer data)
{
    struct comm *comm = data;
    g_clear_pointer(&comm->members, g_hash_table_unref);
    g_free(comm);
}

static int64_t id_of(enum origin origin, int64_t first, int64_t second)
{
    const int64_t identity[] = {origin, first, second};
    return (int64_t)(XXH3_64bits(identity, sizeof identity) & ID_MASK) | 1;
}

/* Takes a reference to `members` if it is new. */
static struct comm *comm_of(GHashTable *comms, int64_t id, int size, GHashTable *members)
{
    struct comm *comm = g_hash_table_lookup(comms, AS_POINTER(id));
    if (!comm) {
        comm = g_new(struct comm, 1);
        *comm = (struct comm){id, members ? g_hash_table_ref(members) : NULL, size};
        g_hash_table_insert(comms, AS_POINTER(id), comm);
    }
    return comm;
}

/* Nsight names a new group by its root and a number. Duplicates are collective, so all members make
 * those of one parent in the same order. */
static void name_comms(GHashTable *comms, const struct subject *subject, int world_size)
{
    g_autoptr(GHashTable) by_handle = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) duplicates = g_hash_table_new(NULL, NULL); /* how many, by parent */
    EACH (struct birth, birth, subject->births) {
        struct comm *parent = g_hash_table_lookup(by_handle, AS_POINTER(birth->parent));
        struct comm *comm = NULL;
        if (!birth->size && parent) {
            int64_t count = AS_NUMBER(g_hash_table_lookup(duplicates, parent)) + 1;
            g_hash_table_insert(duplicates, parent, AS_POINTER(count));
            comm = comm_of(comms, id_of(FROM_DUPLICATING, parent->id, count), parent->size,
                           parent->members);
        } else if (!birth->parent && birth->root < 0 && birth->size == world_size) {
            comm = comm_of(comms, COMM_WORLD, world_size, NULL);
        } else if (birth->own_rank >= 0 && (birth->root >= 0 || birth->size == 1)) {
            g_autoptr(GHashTable) members = g_hash_table_new(NULL, NULL);
            comm = comm_of(comms,
                           birth->root >= 0 ? id_of(FROM_GROUP, birth->root, birth->serial)
                                            : id_of(FROM_SELF, subject->rank, birth->handle),
                           birth->size, members);
            g_hash_table_insert(comm->members, AS_POINTER(birth->own_rank),
                                AS_POINTER(subject->rank + 1));
        }
        birth->comm = comm;
        g_hash_table_insert(by_handle, AS_POINTER(birth->handle), comm);
    }
}

static int64_t first_date(const struct export *export)
{
    int64_t first = TIME_MAX;
    EACH (const struct subject, subject, export->subjects)
        first = MIN(first, subject->first);
    return export->date + first;
}

static int by_date(gconstpointer a, gconstpointer b)
{
    return COMPARE(first_date(a), first_date(b));
}

/* Ranks belong together until one comes again, and other processes if they ran at once. */
static bool belongs_to(const struct job *job, const struct export *export)
{
    bool has_rank = false;
    EACH (const struct subject, subject, export->subjects) {
        has_rank |= subject->rank >= 0;
        if (g_hash_table_contains(job->ranks, AS_POINTER(subject->rank)))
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
    EACH (const struct subject, subject, export->subjects) {
        job->last_date = MAX(job->last_date, export->date + subject->last);
        job->world_size = MAX(job->world_size, subject->rank + 1);
        if (subject->rank >= 0) {
            job->ranked = export;
            g_hash_table_add(job->ranks, AS_POINTER(subject->rank));
        }
    }
}

/* What the names of its files have in common, as "halo" for halo-0.sqlite and halo-1.sqlite. */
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
 * get one origin. It lies early enough for other hosts' times to stay positive when aligned. */
static void share_origin(const struct job *job)
{
    int64_t origin = TIME_MAX;
    for (const struct export *export = job->first; export < job->end; export ++)
        origin = MIN(origin, export->date - export->shift);
    for (struct export *export = job->first; export < job->end; export ++)
        export->shift = export->date - origin + HEADROOM_NS;
}

GPtrArray *survey_join(GArray *exports)
{
    GPtrArray *owner = g_ptr_array_new_with_free_func((GDestroyNotify)g_hash_table_unref);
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
        GHashTable *comms = g_hash_table_new_full(NULL, NULL, NULL, free_comm);
        g_ptr_array_add(owner, comms);
        for (struct export *export = job.first; export < job.end; export ++) {
            export->run = name;
            export->world_size = job.world_size;
            EACH (const struct subject, subject, export->subjects)
                name_comms(comms, subject, job.world_size);
        }
    }
    return owner;
}
