#include "tools/analysis/timeline/sharing.h"

#include "tools/arrays.h"
#include "tools/db/schema.h"

struct user {
    const struct process *process;
    int64_t device;
    const char *uuid;
};

struct sharing {
    const struct run *run;
    const char *host; /* that the rest is about; ranks of one host are mostly neighbours */
    GArray *users;
    GHashTable *gpus; /* struct shared_gpu, by uuid */
};

static void free_gpu(gpointer data)
{
    struct shared_gpu *gpu = data;
    spans_clear(&gpu->claimed);
    spans_clear(&gpu->kernels);
    g_free(gpu);
}

struct sharing *sharing_new(const struct run *run)
{
    struct sharing *sharing = g_new(struct sharing, 1);
    *sharing = (struct sharing){run, NULL, ARRAY_OF(struct user),
                                g_hash_table_new_full(NULL, NULL, NULL, free_gpu)};
    return sharing;
}

void sharing_free(struct sharing *sharing)
{
    g_array_unref(sharing->users);
    g_hash_table_destroy(sharing->gpus);
    g_free(sharing);
}

/* A file that cannot be read is passed over here, and reported when its own turn comes. */
static void move_to_host(struct sharing *sharing, const char *host)
{
    sharing->host = host;
    g_array_set_size(sharing->users, 0);
    g_hash_table_remove_all(sharing->gpus);
    EACH (const struct process, process, sharing->run->processes) {
        if (process->host != host)
            continue;
        struct db *db = db_open(process->file);
        sqlite3_stmt *row = DB_QUERY(
            db,
            "SELECT device, uuid FROM device d WHERE " OF_PROCESS(
                "id") " AND EXISTS "
                      "(SELECT 1 FROM kernel WHERE " OF_PROCESS("id") " AND device = d.device)",
            INT(process->base));
        while (db_next(db, row))
            g_array_append_val(sharing->users,
                               ((struct user){process, db_int(row, 0), db_text(row, 1)}));
        db_close(db, NULL);
    }
}

#define CLAIMS_OF(table)                                                         \
    "SELECT min(x.start_ns, coalesce(c.start_ns + c.duration_ns, x.start_ns)), " \
    "x.start_ns, x.start_ns + x.duration_ns, '" table "' = 'kernel' FROM " table \
    " x LEFT JOIN cuda_call c ON c.id = x.call "                                 \
    "WHERE " OF_PROCESS("x.id") " AND x.device = ?2 AND x.duration_ns IS NOT NULL"

static void add_claims(struct shared_gpu *gpu, const struct user *user)
{
    int64_t offset = user->process->realtime_offset;
    struct db *db = db_open(user->process->file);
    sqlite3_stmt *row = DB_QUERY(db, CLAIMS_OF("kernel") " UNION ALL " CLAIMS_OF("copy"),
                                 INT(user->process->base), INT(user->device));
    while (db_next(db, row)) {
        spans_add(&gpu->claimed, db_int(row, 0) + offset, db_int(row, 2) + offset);
        if (db_int(row, 3))
            spans_add(&gpu->kernels, db_int(row, 1) + offset, db_int(row, 2) + offset);
    }
    db_close(db, NULL);
}

static bool lived_together(const struct process *a, const struct process *b)
{
    return process_start_date(a) < process_end_date(b) &&
           process_start_date(b) < process_end_date(a);
}

const struct shared_gpu *sharing_find(struct sharing *sharing, const struct process *process,
                                      const char *uuid)
{
    if (process->host != sharing->host)
        move_to_host(sharing, process->host);
    bool is_shared = false;
    EACH (const struct user, user, sharing->users)
        is_shared |= user->uuid == uuid && user->process != process &&
                     lived_together(user->process, process);
    if (!is_shared)
        return NULL;
    struct shared_gpu *gpu = g_hash_table_lookup(sharing->gpus, uuid);
    if (!gpu) {
        gpu = g_new0(struct shared_gpu, 1);
        EACH (const struct user, user, sharing->users)
            if (user->uuid == uuid)
                add_claims(gpu, user);
        spans_seal(&gpu->claimed);
        spans_seal(&gpu->kernels);
        g_hash_table_insert(sharing->gpus, (gpointer)uuid, gpu);
    }
    return gpu;
}
