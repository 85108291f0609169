/* A request holds a process's id, and the first one about a run all its processes. The answer is
 * the timeline, or empty. An empty request ends a helper. */
#include "tools/engine/distributed/workers.h"

#include <unistd.h>

#include "tools/base/arrays.h"
#include "tools/base/errors.h"
#include "tools/engine/distributed/launcher.h"
#include "tools/engine/distributed/serialize.h"

#define NAP_MIN_US 50
#define NAP_MAX_US 2000

struct helper {
    GMutex lock; /* from a request until its answer */
    const struct run *known;
};

static struct {
    const struct transport *transport; /* NULL without helpers */
    int size;
    GMutex lock;            /* for MPI */
    struct helper *helpers; /* by rank */
} team;

static void send_to(int rank, struct wire *wire)
{
    g_mutex_lock(&team.lock);
    team.transport->send(rank, wire->data, wire->at);
    g_mutex_unlock(&team.lock);
    wire_close(wire);
}

/* A blocking receive would spin on a core that others need. */
static struct wire receive_from(int rank)
{
    g_mutex_lock(&team.lock);
    for (gulong nap = NAP_MIN_US; !team.transport->has_mail(rank);
         nap = MIN(nap + nap / 4, NAP_MAX_US)) {
        g_mutex_unlock(&team.lock);
        g_usleep(nap);
        g_mutex_lock(&team.lock);
    }
    struct wire wire = wire_to_read(team.transport->next_bytes(rank));
    team.transport->receive(rank, wire.data, wire.size);
    g_mutex_unlock(&team.lock);
    return wire;
}

/* On another host the same path may be another file, or none. The processes that it shares a GPU
 * with are read too. */
static bool can_read(const struct run *run, const struct process *process, struct db *db)
{
    sqlite3_stmt *row = DB_QUERY(db, "SELECT 1 FROM process WHERE id = ?1 AND process_id = ?2",
                                 INT(process->base), INT(process->process_id));
    bool can = db_number(db, row);
    EACH (const struct process, other, run->processes)
        can = can && (other->host != process->host || access(other->file, R_OK) == 0);
    return can;
}

static struct wire answer(const struct run *run, int64_t process_id, struct sharing *sharing)
{
    struct wire wire = wire_to_write();
    EACH (const struct process, process, run->processes) {
        if (process->process_id != process_id)
            continue;
        struct db *db = db_open(process->file);
        struct timeline *timeline =
            can_read(run, process, db) ? timeline_read(db, process, sharing) : NULL;
        if (timeline && db_check(db, NULL))
            wire_timeline(&wire, timeline);
        g_clear_pointer(&timeline, timeline_free);
        db_close(db, NULL);
    }
    return wire;
}

static void help(void)
{
    struct run run = {.processes = ARRAY_OF(struct process)};
    struct sharing *sharing = NULL;
    struct wire request;
    while ((request = receive_from(0)).size) {
        int64_t process_id;
        wire_bytes(&request, &process_id, sizeof process_id);
        if (request.at < request.size) {
            g_clear_pointer(&sharing, sharing_free);
            wire_processes(&request, run.processes);
            sharing = sharing_new(&run);
        }
        wire_close(&request);
        struct wire timeline = answer(&run, process_id, sharing);
        send_to(0, &timeline);
    }
    wire_close(&request);
    g_clear_pointer(&sharing, sharing_free);
    g_array_unref(run.processes);
}

bool workers_join(void)
{
    const struct launch launch = launcher_inspect();
    int rank = 0;
    if (launch.transport)
        launch.transport->join(&rank, &team.size);
    if (team.size <= 1) {
        if (launch.transport)
            launch.transport->leave();
        if (launch.rank > 0 && launch.is_in_script)
            log_remark("rank %d leaves the report to rank 0; with --alone it makes its own",
                       launch.rank);
        return launch.rank == 0;
    }
    team.transport = launch.transport;
    if (rank > 0) {
        help();
        team.transport->leave();
        return false;
    }
    team.helpers = g_new0(struct helper, team.size);
    for (int i = 0; i < team.size; i++)
        g_mutex_init(&team.helpers[i].lock);
    return true;
}

void workers_leave(void)
{
    if (!team.transport)
        return;
    for (int rank = 1; rank < team.size; rank++) {
        team.transport->send(rank, NULL, 0);
        g_mutex_clear(&team.helpers[rank].lock);
    }
    g_clear_pointer(&team.helpers, g_free);
    team.transport->leave();
    team.transport = NULL;
}

guint workers_count(void)
{
    return team.transport ? (guint)team.size - 1 : 0;
}

struct timeline *workers_read(const struct run *run, guint index, struct db *db,
                              const struct process *process)
{
    const int rank = (int)(index % (workers_count() + 1));
    if (rank == 0)
        return NULL;
    struct helper *helper = &team.helpers[rank];
    struct wire request = wire_to_write();
    wire_bytes(&request, &(int64_t){process->process_id}, sizeof(int64_t));
    g_mutex_lock(&helper->lock);
    if (helper->known != run)
        wire_processes(&request, run->processes);
    helper->known = run;
    send_to(rank, &request);
    struct wire reply = receive_from(rank);
    g_mutex_unlock(&helper->lock);
    struct timeline *timeline = reply.size ? timeline_new(db, process) : NULL;
    if (timeline)
        wire_timeline(&reply, timeline);
    wire_close(&reply);
    return timeline;
}
