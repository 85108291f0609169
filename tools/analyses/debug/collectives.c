#include "tools/analyses/debug/collectives.h"

#include "tools/base/texts.h"
#include "tools/base/units.h"

#define COMMS_TOLD 8 /* with a discord; later ones mostly follow from the first */

struct version {      /* of a call */
    const char *name; /* NULL for a rank that went on to MPI_Finalize */
    int64_t root;     /* or -1 */
    int64_t bytes;    /* -1 where ranks may differ */
};

struct call_seen { /* keyed by communicator and ordinal; as the first rank made it */
    struct group_key key;
    struct version version;
};

struct comm { /* keyed by its id */
    struct group_key key;
    GPtrArray *parts;
    int64_t discord; /* the first ordinal, or 0 */
};

struct part { /* keyed by standing and communicator */
    struct group_key key;
    struct comm *comm;
    bool is_member; /* of the group that it talks to, unlike in an intercommunicator */
    int64_t latest; /* ordinal */
    struct version at_discord;
};

struct collectives collectives_new(const struct job *job)
{
    return (struct collectives){job, groups_new(sizeof(struct comm)),
                                groups_new(sizeof(struct part)),
                                groups_new(sizeof(struct call_seen))};
}

void collectives_clear(struct collectives *collectives)
{
    EACH_POINTER (struct comm, comm, collectives->comms.all)
        g_ptr_array_unref(comm->parts);
    groups_clear(&collectives->comms);
    groups_clear(&collectives->parts);
    groups_clear(&collectives->calls);
}

struct visit {
    struct collectives *collectives;
    const struct standing *standing;
    struct reading *reading;
};

static struct part *part_of(const struct visit *visit, int64_t id)
{
    struct part *part =
        groups_get(&visit->collectives->parts, (struct group_key){visit->standing, .kind = id});
    if (!part->comm) {
        part->comm = groups_get(&visit->collectives->comms, (struct group_key){.kind = id});
        part->comm->parts = part->comm->parts ? part->comm->parts : g_ptr_array_new();
        g_ptr_array_add(part->comm->parts, part);
    }
    return part;
}

/* The calls to which every rank gives as many bytes, with their non-blocking twins. */
static bool is_uniform(const char *name)
{
    static const char *const names[] = {"reduce", "allreduce", "scan",    "exscan",
                                        "gather", "allgather", "alltoall"};
    const char *bare = g_str_has_prefix(name, "MPI_") ? name + strlen("MPI_") : name;
    bare += *bare == 'I';
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        if (g_ascii_strcasecmp(bare, names[i]) == 0)
            return true;
    return false;
}

enum {
    COMM,
    ORDINAL,
    NAME,
    ROOT,
    BYTES,
    STACK
};
#define CELLS "x.comm, x.ordinal, c.name, coalesce(x.root, -1), x.bytes, c.stack"
#define CALLS                                                                                    \
    " FROM mpi_collective x JOIN mpi_call c ON c.id = x.posted_by WHERE x.comm IS NOT NULL AND " \
    "x.ordinal > 0 AND " OF_PROCESS("x.id")

static struct version version_of(struct reading *reading, const struct part *part,
                                 const int64_t *cells)
{
    const char *name = reading_text(reading, cells[NAME]);
    if (strcmp(name, "MPI_Startall") == 0) /* either starts a persistent collective */
        name = intern("MPI_Start");
    return (struct version){name, cells[ROOT],
                            part->is_member && is_uniform(name) ? cells[BYTES] : -1};
}

static bool agree(const struct version *a, const struct version *b)
{
    return a->name == b->name && (a->root == b->root || a->root < 0 || b->root < 0);
}

static bool are_alike(const struct version *a, const struct version *b)
{
    return agree(a, b) && a->bytes == b->bytes;
}

static void note_discord(struct comm *comm, int64_t ordinal)
{
    comm->discord = comm->discord ? MIN(comm->discord, ordinal) : ordinal;
}

static void take_call(void *state, const int64_t *cells)
{
    const struct visit *visit = state;
    struct part *part = part_of(visit, cells[COMM]);
    struct version version = version_of(visit->reading, part, cells);
    struct call_seen *seen =
        groups_get(&visit->collectives->calls,
                   (struct group_key){.kind = cells[COMM], .detail = cells[ORDINAL]});
    part->latest = MAX(part->latest, cells[ORDINAL]);
    if (seen->version.name && !are_alike(&seen->version, &version))
        note_discord(part->comm, cells[ORDINAL]);
    else if (!seen->version.name || seen->version.root < 0)
        seen->version = version;
}

void collectives_read(struct collectives *collectives, const struct standing *standing,
                      struct reading *reading)
{
    struct visit visit = {collectives, standing, reading};
    const struct process *process = standing->process;
    part_of(&visit, COMM_WORLD)->is_member = true;
    sqlite3_stmt *row = DB_QUERY(
        reading->db, "SELECT comm FROM mpi_member WHERE world_rank = ?2 AND " OF_PROCESS("id"),
        INT(process->base), INT(process->rank));
    while (db_next(reading->db, row))
        part_of(&visit, db_int(row, 0))->is_member = true;
    db_scan(reading->db, "SELECT scan(" CELLS ")" CALLS, process->base, take_call, &visit);
}

static bool has_left(const struct part *part)
{
    const struct standing *standing = part->key.first;
    return standing->is_exact && standing->finalizes;
}

struct camp { /* of ranks that made the same call; keyed by its site and version */
    struct group_key key;
    struct version version;
    GPtrArray *standings;
};

static bool read_camp(struct groups *camps, struct part *part, GError **error)
{
    const struct standing *standing = part->key.first;
    struct reading reading = reading_begin(standing->process);
    const struct site *site = site_of(NULL, 0);
    part->at_discord = (struct version){NULL, -1, -1};
    sqlite3_stmt *row =
        DB_QUERY(reading.db, "SELECT " CELLS CALLS " AND x.comm = ?2 AND x.ordinal = ?3",
                 INT(standing->process->base), INT(part->key.kind), INT(part->comm->discord));
    while (db_next(reading.db, row)) {
        const int64_t cells[] = {[NAME] = db_int(row, NAME), db_int(row, ROOT), db_int(row, BYTES)};
        part->at_discord = version_of(&reading, part, cells);
        site = reading_site(&reading, db_int(row, STACK));
    }
    const struct version *version = &part->at_discord;
    if (version->name || (has_left(part) && part->latest < part->comm->discord)) {
        struct camp *camp = groups_get(
            camps, (struct group_key){site, version->name, version->root, version->bytes});
        camp->version = *version;
        standings_add(&camp->standings, standing);
    }
    return reading_end(&reading, error);
}

static int smallest_first(gconstpointer a, gconstpointer b)
{
    return COMPARE((*(const struct camp *const *)a)->standings->len,
                   (*(const struct camp *const *)b)->standings->len);
}

enum discord {
    DISCORD_SIZE,
    DISCORD_ROOT,
    DISCORD_CALL,
    DISCORD_ABSENCE
};

static enum discord discord_of(const GPtrArray *camps)
{
    enum discord worst = DISCORD_SIZE;
    const struct version *first = &((const struct camp *)camps->pdata[0])->version;
    EACH_POINTER (const struct camp, camp, camps)
        worst = MAX(worst, !camp->version.name                 ? DISCORD_ABSENCE
                           : camp->version.name != first->name ? DISCORD_CALL
                           : !agree(&camp->version, first)     ? DISCORD_ROOT
                                                               : DISCORD_SIZE);
    return worst;
}

#define CAMPS_TOLD 4

static void tell_camp(struct finding *finding, const struct camp *camp, enum discord discord)
{
    const struct site *site = camp->key.first;
    const struct version *version = &camp->version;
    const char *who = wording_raised(wording_who(camp->standings));
    const char *detail = discord == DISCORD_ROOT ? interned(" with root %d", (int)version->root)
                         : discord == DISCORD_SIZE
                             ? interned(" with %s", wording_bytes((uint64_t)version->bytes))
                             : "";
    bool is_shown = site->place.file == finding->site.place.file &&
                    site->place.line == finding->site.place.line;
    if (version->name)
        finding_mention(finding, is_shown ? (struct place){0} : site->place,
                        "%s called %s%s at %s.", who, version->name, detail, site_label(site));
    else
        finding_mention(finding, site->place, "%s went on to MPI_Finalize without it.", who);
}

static void tell_discord(const struct job *job, const struct comm *comm, GPtrArray *camps,
                         struct analysis_results *results)
{
    static const struct {
        const char *kind, *what, *fix;
    } discords[] = {
        {"size", "give it different sizes", "Give the same count and type on all ranks."},
        {"root", "name different roots",
         "Pass the same root on all ranks. It is a rank in the communicator, and the roots above "
         "are ranks of MPI_COMM_WORLD."},
        {"collective", "make different calls",
         "Let all ranks make the same collective calls in the same order. Look for one under a "
         "condition that depends on the rank."},
        {"absent", "do not all make it",
         "Let all ranks of the communicator make the call. Look for a condition, a loop count or "
         "an early return that depends on the rank."}};
    g_ptr_array_sort(camps, smallest_first);
    enum discord discord = discord_of(camps);
    g_autoptr(GPtrArray) all = g_ptr_array_new();
    const struct site *site = NULL;
    json_t *calls = json_array();
    EACH_POINTER (const struct camp, camp, camps) {
        site = site || !camp->version.name ? site : camp->key.first;
        EACH_POINTER (struct standing, standing, camp->standings)
            g_ptr_array_add(all, standing);
        json_t *call = json_pack("{so so so so}", "ranks", ranks_json(camp->standings), "call",
                                 cell_text(camp->version.name), "root",
                                 cell_if(camp->version.root >= 0, camp->version.root), "bytes",
                                 cell_if(camp->version.bytes >= 0, camp->version.bytes));
        json_array_append_new(calls,
                              with_place(call, &((const struct site *)camp->key.first)->place));
    }
    struct finding finding =
        fault_new(job, FINDING_MPI_MISMATCH, all, site ? site : site_of(NULL, 0));
    finding.message = g_strdup_printf(
        "At collective call number %s on %s, the ranks %s.", words_count(comm->discord).text,
        comm->key.kind == COMM_WORLD ? "MPI_COMM_WORLD" : "one communicator",
        discords[discord].what);
    for (guint i = 0; i < MIN(camps->len, CAMPS_TOLD); i++)
        tell_camp(&finding, camps->pdata[i + 1 == CAMPS_TOLD ? camps->len - 1 : i], discord);
    finding.fix = g_strdup(discords[discord].fix);
    finding.evidence =
        json_pack("{ss sI sI so}", "kind", discords[discord].kind, "comm",
                  (json_int_t)comm->key.kind, "ordinal", (json_int_t)comm->discord, "calls", calls);
    analysis_add_fault(results, finding);
}

static void note_absence(struct comm *comm)
{
    int64_t most = 0;
    EACH_POINTER (const struct part, part, comm->parts)
        most = MAX(most, part->latest);
    EACH_POINTER (const struct part, part, comm->parts)
        if (has_left(part) && part->latest < most)
            note_discord(comm, part->latest + 1);
}

bool collectives_compare(struct collectives *collectives, struct analysis_results *results,
                         GError **error)
{
    bool ok = true;
    int told = 0;
    EACH_POINTER (struct comm, comm, collectives->comms.all) {
        note_absence(comm);
        if (!comm->discord || told++ >= COMMS_TOLD)
            continue;
        struct groups camps = groups_new(sizeof(struct camp));
        EACH_POINTER (struct part, part, comm->parts)
            ok = ok && read_camp(&camps, part, error);
        if (ok && camps.all->len > 1)
            tell_discord(collectives->job, comm, camps.all, results);
        EACH_POINTER (struct camp, camp, camps.all)
            g_ptr_array_unref(camp->standings);
        groups_clear(&camps);
    }
    return ok;
}

bool collectives_has_joined(const struct collectives *collectives, const struct standing *member,
                            const struct operation *operation)
{
    const struct part *part =
        groups_find(&collectives->parts, (struct group_key){member, .kind = operation->comm});
    if (!part || part->latest < operation->ordinal)
        return false;
    struct version own = {operation->name, operation->peer, -1};
    return operation->ordinal != part->comm->discord || !part->at_discord.name ||
           agree(&part->at_discord, &own);
}
