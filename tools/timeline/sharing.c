#include "tools/timeline/sharing.h"

#include "tools/base/arrays.h"
#include "tools/base/task.h"
#include "tools/timeline/reader.h"

#define CACHED_SPANS_MAX 4000000 /* beyond this, the GPUs of other hosts are dropped */

/* A kernel that is shorter than this seldom spans a turn of another process. Where such kernels of
 * two processes overlap for more than this share of their time, they have run at once. */
#define SHORT_KERNEL_NS 500000
#define OVERLAP_SHARE 0.15

struct user {
    const struct process *process;
    int64_t device;
    const char *uuid;
    int64_t uses_mps; /* or DB_NULL */
};

struct host {
    GMutex lock;   /* held while the host's files are read */
    GArray *users; /* NULL until they are read */
};

struct cached {
    const char *host, *uuid;
    const struct shared_gpu *gpu;
};

struct sharing {
    const struct run *run;
    GHashTable *hosts; /* by name */
    GMutex lock;
    GArray *cached; /* the oldest first; ranks of one host are mostly neighbours */
};

static struct shared_gpu *shared_gpu_new(void)
{
    struct shared_gpu *gpu = g_new0(struct shared_gpu, 1);
    gpu->references = 1;
    return gpu;
}

static const struct shared_gpu *add_reference(const struct shared_gpu *gpu)
{
    ((struct shared_gpu *)gpu)->references++;
    return gpu;
}

void shared_gpu_release(const struct shared_gpu *gpu)
{
    struct shared_gpu *own = (struct shared_gpu *)gpu;
    if (--own->references > 0)
        return;
    spans_clear(&own->claimed);
    spans_clear(&own->kernels);
    spans_clear(&own->unknown);
    g_free(own);
}

static void free_host(gpointer data)
{
    struct host *host = data;
    g_mutex_clear(&host->lock);
    g_clear_pointer(&host->users, g_array_unref);
    g_free(host);
}

struct sharing *sharing_new(const struct run *run)
{
    struct sharing *sharing = g_new(struct sharing, 1);
    *sharing = (struct sharing){run, g_hash_table_new_full(NULL, NULL, NULL, free_host),
                                .cached = ARRAY_OF(struct cached)};
    g_mutex_init(&sharing->lock);
    EACH (const struct process, process, run->processes) {
        struct host *host = g_new0(struct host, 1);
        g_mutex_init(&host->lock);
        g_hash_table_insert(sharing->hosts, (gpointer)process->host, host);
    }
    return sharing;
}

void sharing_free(struct sharing *sharing)
{
    EACH (const struct cached, cached, sharing->cached)
        shared_gpu_release(cached->gpu);
    g_array_unref(sharing->cached);
    g_hash_table_destroy(sharing->hosts);
    g_mutex_clear(&sharing->lock);
    g_free(sharing);
}

#define HAS_WORK(db, table, process, number) \
    DB_ANY(db, table, (process)->base, .where = DB_COLUMN(table, device), .equals = (number))

bool sharing_may_occur(const struct run *run, const char *host)
{
    g_autoptr(GHashTable) used = g_hash_table_new(NULL, NULL); /* by UUID */
    bool is_shared = false;
    EACH (const struct process, process, run->processes) {
        if (process->host != host || is_shared)
            continue;
        struct db *db = db_open(process->file);
        DB_EACH (db, device, row, process->base)
            if (row.uuid && (HAS_WORK(db, kernel, process, row.device) ||
                             HAS_WORK(db, copy, process, row.device) ||
                             HAS_WORK(db, memset, process, row.device)))
                is_shared |= !g_hash_table_add(used, (gpointer)row.uuid);
        db_close(db, NULL);
    }
    return is_shared;
}

/* A file that cannot be read is skipped here. The error is reported when its timeline is read. */
static GArray *read_users(const struct run *run, const char *host)
{
    GArray *users = ARRAY_OF(struct user);
    EACH (const struct process, process, run->processes) {
        if (process->host != host)
            continue;
        struct db *db = db_open(process->file);
        DB_EACH (db, device, row, process->base)
            if (HAS_WORK(db, kernel, process, row.device))
                g_array_append_val(users,
                                   ((struct user){process, row.device, row.uuid, row.uses_mps}));
        db_close(db, NULL);
    }
    return users;
}

struct claims { /* the state of reading the kernels, or the copies, of all users of a GPU */
    const GArray *users;
    const char *uuid;
    struct spans *claimed;
    struct spans *running;
    struct spans *unknown;                         /* NULL for copies, which take no turns */
    struct spans short_kernels, own_short_kernels; /* of the earlier users, and of this one */
    int64_t short_ns, overlap_ns;
    const struct user *user;
    int64_t last_start;    /* of the user's last work with valid times */
    int64_t unknown_start; /* of the user's work without valid times since then, or 0 */
};

static void end_unknown(struct claims *claims, int64_t end)
{
    int64_t offset = claims->user->process->realtime_offset;
    if (claims->unknown && claims->unknown_start)
        spans_add(claims->unknown, claims->unknown_start + offset, end + offset);
    claims->unknown_start = 0;
}

static void add_claim(struct claims *claims, struct db *db, int64_t call_id, int64_t start,
                      int64_t duration)
{
    const struct process *process = claims->user->process;
    const int64_t offset = process->realtime_offset;
    struct api_call_row call;
    DB_GET(db, api_call, call_id, &call);
    const int64_t call_start = times_are_valid(call.start_ns, call.duration_ns) ? call.start_ns : 0;
    if (!times_are_valid(start, duration) || start < earliest_start(process, call_start)) {
        if (!claims->unknown_start)
            claims->unknown_start = call_start ? call_start : claims->last_start;
        return;
    }
    end_unknown(claims, start);
    claims->last_start = start;
    spans_add(claims->claimed,
              (call_start ? MIN(call_start + call.duration_ns, start) : start) + offset,
              start + duration + offset);
    spans_add(claims->running, start + offset, start + duration + offset);
    if (claims->unknown && claims->user->uses_mps == DB_NULL && duration < SHORT_KERNEL_NS) {
        claims->short_ns += duration;
        claims->overlap_ns +=
            spans_within(&claims->short_kernels, start + offset, start + duration + offset);
        spans_add(&claims->own_short_kernels, start + offset, start + duration + offset);
    }
}

static void *add_claims(void *state)
{
    struct claims *claims = state;
    EACH (const struct user, user, claims->users) {
        if (user->uuid != claims->uuid)
            continue;
        struct db *db = db_open(user->process->file);
        claims->user = user;
        claims->last_start = user->process->start;
        if (claims->unknown) {
            DB_EACH (db, kernel, row, user->process->base)
                if (row.device == user->device)
                    add_claim(claims, db, row.call, row.start_ns, row.duration_ns);
        } else {
            DB_EACH (db, copy, row, user->process->base)
                if (row.device == user->device)
                    add_claim(claims, db, row.call, row.start_ns, row.duration_ns);
        }
        db_close(db, NULL);
        end_unknown(claims, user->process->end);
        spans_seal(claims->claimed);
        spans_seal(claims->running);
        spans_take(&claims->short_kernels, &claims->own_short_kernels);
    }
    spans_clear(&claims->short_kernels);
    return NULL;
}

/* Older traces do not say whether MPS was on. */
static bool takes_turns(const struct claims *kernels)
{
    EACH (const struct user, user, kernels->users)
        if (user->uuid == kernels->uuid && user->uses_mps != DB_NULL)
            return !user->uses_mps;
    return (double)kernels->overlap_ns <= OVERLAP_SHARE * (double)kernels->short_ns;
}

static struct shared_gpu *read_gpu(const GArray *users, const char *uuid)
{
    struct shared_gpu *gpu = shared_gpu_new();
    struct spans copies = {0};
    struct spans copying = {0};
    struct claims of_copies = {users, uuid, .claimed = &copies, .running = &copying};
    struct claims of_kernels = {users, uuid, .claimed = &gpu->claimed, .running = &gpu->kernels,
                                .unknown = &gpu->unknown};
    GThread *task = task_start(add_claims, &of_copies);
    add_claims(&of_kernels);
    task_finish(task);
    gpu->takes_turns = takes_turns(&of_kernels);
    if (!gpu->takes_turns) {
        spans_clear(&gpu->claimed);
        spans_add_all(&gpu->claimed, &gpu->kernels, 0);
    }
    spans_take(&gpu->claimed, gpu->takes_turns ? &copies : &copying);
    spans_clear(&copies);
    spans_clear(&copying);
    spans_seal(&gpu->unknown);
    return gpu;
}

static bool lived_together(const struct process *a, const struct process *b)
{
    return process_start_date(a) < process_end_date(b) &&
           process_start_date(b) < process_end_date(a);
}

static const struct shared_gpu *find_cached(struct sharing *sharing, const char *host,
                                            const char *uuid)
{
    const struct shared_gpu *gpu = NULL;
    g_mutex_lock(&sharing->lock);
    EACH (const struct cached, cached, sharing->cached)
        if (cached->host == host && cached->uuid == uuid)
            gpu = add_reference(cached->gpu);
    g_mutex_unlock(&sharing->lock);
    return gpu;
}

static void add_to_cache(struct sharing *sharing, struct cached latest)
{
    int64_t spans = 0;
    g_mutex_lock(&sharing->lock);
    add_reference(latest.gpu);
    g_array_append_val(sharing->cached, latest);
    for (guint i = sharing->cached->len; i-- > 0;) {
        const struct cached *cached = &g_array_index(sharing->cached, struct cached, i);
        spans += cached->gpu->claimed.sealed + cached->gpu->kernels.sealed;
        if (cached->host != latest.host && spans > CACHED_SPANS_MAX) {
            shared_gpu_release(cached->gpu);
            g_array_remove_index(sharing->cached, i);
        }
    }
    g_mutex_unlock(&sharing->lock);
}

const struct shared_gpu *sharing_find(struct sharing *sharing, const struct process *process,
                                      const char *uuid)
{
    if (!uuid)
        return NULL;
    struct host *host = g_hash_table_lookup(sharing->hosts, process->host);
    bool is_shared = false;
    g_mutex_lock(&host->lock);
    if (!host->users)
        host->users = read_users(sharing->run, process->host);
    EACH (const struct user, user, host->users)
        is_shared |= user->uuid == uuid && user->process->process_id != process->process_id &&
                     lived_together(user->process, process);
    const struct shared_gpu *gpu = is_shared ? find_cached(sharing, process->host, uuid) : NULL;
    if (is_shared && !gpu) {
        gpu = read_gpu(host->users, uuid);
        add_to_cache(sharing, (struct cached){process->host, uuid, gpu});
    }
    g_mutex_unlock(&host->lock);
    return gpu;
}
