/* Compares the collective calls that the members of each communicator have made, by ordinal. */
#include "tools/analyses/debug/job/job.h"

#define COMMS_REPORTED 8 /* mismatches on further communicators mostly follow from the first */
#define VARIANTS_SHOWN 4

struct signature {                   /* what the ranks of a collective must agree on */
    const struct function *function; /* NULL for a rank that went on to MPI_Finalize */
    int64_t root;                    /* or -1 */
    int64_t bytes;    /* that it sends, or else expects; -1 if the ranks may differ */
    int64_t expected; /* only if it sends, and expects another size of the others; else -1 */
};

struct collective { /* keyed by its struct comm and its ordinal */
    struct group_key key;
    struct signature signature; /* of the first rank that made the call, with the first size */
};

struct comm { /* keyed by id and API */
    struct group_key key;
    GPtrArray *ranks; /* that use it */
    int64_t latest;   /* the highest ordinal of any rank */
    int64_t mismatch; /* the first ordinal at which the ranks disagree, or 0 */
    bool is_reported; /* that mismatch has a finding */
};

struct comm_user { /* keyed by its struct rank_state, and by the id and API of a communicator */
    struct group_key key;
    struct comm *comm;
    bool is_member; /* false in an intercommunicator, where it talks to another group */
    int64_t latest; /* ordinal */
    struct signature at_mismatch;
};

static const struct signature no_call = {NULL, -1, -1, -1};

static struct comm_user *user_of(struct job *job, const struct rank_state *rank, int64_t comm,
                                 int64_t domain)
{
    struct comm_user *user = GROUP(struct comm_user, &job->comm_users, rank, NULL, comm, domain);
    if (!user->comm)
        user->comm =
            PROCESS_GROUP(struct comm, &job->comms, GROUP_KEY(NULL, NULL, comm, domain), rank);
    return user;
}

void collectives_add_rank(struct job *job, struct rank_state *rank, const struct batch *batch)
{
    user_of(job, rank, COMM_WORLD, DOMAIN_MPI)->is_member = true;
    DB_EACH (batch->db, comm_member, member, batch->process->base,
             .where = DB_COLUMN(comm_member, world_rank), .equals = rank->process.rank)
        user_of(job, rank, member.comm, member.domain)->is_member = true;
}

/* The function is NULL if the file is damaged, and lacks the call or its name. */
static struct signature signature_of(const struct batch *batch, const struct comm_user *user,
                                     const struct comm_op_row *op)
{
    const struct function *function = batch_call_function(batch, op->post_call);
    if (!*function->name)
        return no_call;
    if (function_is(function, FN_STARTS)) /* ranks may mix MPI_Start and MPI_Startall */
        function = function_of(DOMAIN_MPI, "MPI_Start");
    const int64_t root = db_or(op->peer, -1);
    const struct rank_state *rank = user->key.first;
    const int64_t expected = user->is_member && op->tag > 0 ? op->tag - 1 : -1;
    const bool sends =
        user->is_member &&
        (function_is(function, FN_UNIFORM) ||
         (function_is(function, FN_ROOT_SENDS_UNIFORM) && root == rank->process.rank));
    const int64_t bytes = sends ? op->bytes : expected;
    return (struct signature){function, root, bytes, expected == bytes ? -1 : expected};
}

static bool is_same_call(const struct signature *a, const struct signature *b)
{
    return a->function == b->function && (a->root == b->root || a->root < 0 || b->root < 0);
}

static void mark_mismatch(struct comm *comm, int64_t ordinal)
{
    comm->mismatch = comm->mismatch ? MIN(comm->mismatch, ordinal) : ordinal;
}

void collectives_add(struct job *job, struct rank_state *rank, const struct batch *batch,
                     const struct comm_op_row *op)
{
    struct comm_user *user = user_of(job, rank, op->comm, op->domain);
    struct signature own = signature_of(batch, user, op);
    if (!own.function)
        return;
    struct collective *call =
        GROUP(struct collective, &job->collectives, user->comm, .kind = op->ordinal);
    struct signature *first = &call->signature;
    user->latest = MAX(user->latest, op->ordinal);
    user->comm->latest = MAX(user->comm->latest, op->ordinal);
    if (!first->function)
        *first = own;
    if (!is_same_call(first, &own) || own.expected >= 0 ||
        (first->bytes != own.bytes && first->bytes >= 0 && own.bytes >= 0))
        mark_mismatch(user->comm, op->ordinal);
    first->root = first->root < 0 ? own.root : first->root;
    first->bytes = first->bytes < 0 ? own.bytes : first->bytes;
}

/* True if the rank went on to MPI_Finalize without making the call with that ordinal. */
static bool has_skipped(const struct comm_user *user, int64_t ordinal)
{
    const struct rank_state *rank = user->key.first;
    return rank->exit.is_exact && rank->exit.finalizes && user->latest < ordinal;
}

struct variant { /* the ranks that made the same call at a mismatch; keyed by site and signature */
    struct group_key key;
    GPtrArray *ranks;
    struct signature signature;
};

static void read_variant(struct groups *variants, struct comm_user *user, struct document *document)
{
    const struct rank_state *rank = user->key.first;
    SCOPED(reopened) reopened = process_reopen(&rank->process, document);
    const struct batch *batch = &reopened.batch;
    const struct site *site = site_unknown();
    struct signature own = no_call;
    DB_EACH (batch->db, comm_op, op, batch->process->base, .where = DB_COLUMN(comm_op, ordinal),
             .equals = user->comm->mismatch) {
        if (op.comm == user->key.kind && op.domain == user->key.detail) {
            own = signature_of(batch, user, &op);
            site = batch_call_site(batch, op.post_call);
        }
    }
    user->at_mismatch = own;
    struct group_key key = {site, own.function, own.root,
                            (int64_t)((uint64_t)own.expected << 32 ^ (uint64_t)own.bytes)};
    if (own.function || (has_skipped(user, user->comm->mismatch) && !batch_has_failed_mpi(batch)))
        PROCESS_GROUP(struct variant, variants, key, rank)->signature = own;
}

static int smallest_first(gconstpointer a, gconstpointer b)
{
    return COMPARE((*(const struct variant *const *)a)->ranks->len,
                   (*(const struct variant *const *)b)->ranks->len);
}

enum mismatch { /* the most severe is last */
    MISMATCH_SIZE,
    MISMATCH_ROOT,
    MISMATCH_CALL,
    MISMATCH_ABSENCE
};

static const struct {
    const char *kind, *what, *fix;
} mismatches[] = {
    {"size", "give it different sizes",
     "Give the same count and type on all ranks. A receive count is for one sender, not for all "
     "together."},
    {"root", "name different roots",
     "Pass the same root on all ranks. It is a rank in the communicator, and the roots above "
     "are ranks of MPI_COMM_WORLD."},
    {"collective", "make different calls",
     "Let all ranks make the same collective calls in the same order. Look for one under a "
     "condition that depends on the rank."},
    {"absent", "do not all make it",
     "Let all ranks of the communicator make the call. Look for a condition, a loop count or "
     "an early return that depends on the rank."}};

static enum mismatch mismatch_of(const struct signature *own, const struct signature *first)
{
    if (!own->function || own->function != first->function)
        return own->function ? MISMATCH_CALL : MISMATCH_ABSENCE;
    return is_same_call(own, first) ? MISMATCH_SIZE : MISMATCH_ROOT;
}

static const char *size_text(const struct signature *own)
{
    if (own->expected >= 0)
        return interned(" to send %s, but with a receive size that needs %s,",
                        exact_bytes_text(own->bytes), exact_bytes_text(own->expected));
    return own->bytes < 0 ? "" : interned(" with %s", exact_bytes_text(own->bytes));
}

static void mention_variant(struct finding *finding, const struct variant *variant,
                            enum mismatch mismatch)
{
    const struct site *site = variant->key.first;
    const struct signature *own = &variant->signature;
    const char *who = capitalized(process_set_text(variant->ranks));
    const char *detail = mismatch == MISMATCH_ROOT   ? interned(" with root %d", (int)own->root)
                         : mismatch == MISMATCH_SIZE ? size_text(own)
                                                     : "";
    bool is_shown = site->place.file == finding->site.place.file &&
                    site->place.line == finding->site.place.line;
    if (own->function)
        finding_add_place(finding, is_shown ? (struct place){0} : site->place,
                          "%s called %s%s at %s.", who, own->function->name, detail,
                          site_label(site));
    else
        finding_add_place(finding, site->place, "%s went on to MPI_Finalize without it.", who);
}

static void add_finding(const struct comm *comm, GPtrArray *variants,
                        struct analysis_results *results)
{
    g_ptr_array_sort(variants, smallest_first);
    const struct variant *smallest = variants->pdata[0];
    enum mismatch mismatch = MISMATCH_SIZE;
    g_autoptr(GPtrArray) ranks = g_ptr_array_new();
    const struct site *site = NULL;
    json_t *calls = json_array();
    EACH_POINTER (const struct variant, variant, variants) {
        const struct signature *own = &variant->signature;
        const struct site *own_site = variant->key.first;
        mismatch = MAX(mismatch, mismatch_of(own, &smallest->signature));
        site = site || !own->function ? site : own_site;
        EACH_POINTER (struct rank_state, rank, variant->ranks)
            g_ptr_array_add(ranks, rank);
        json_t *call = OBJECT_OF("ranks", process_set_json(variant->ranks), "call",
                                 own->function ? own->function->name : NULL, "root",
                                 cell_if(own->root >= 0, own->root), "bytes",
                                 cell_if(own->bytes >= 0, own->bytes), "expected_bytes",
                                 cell_if(own->expected >= 0, own->expected));
        json_array_append_new(calls, with_place(call, &own_site->place));
    }
    struct finding *finding =
        fault_add(results, FINDING_MPI_MISMATCH, ranks, site ? site : site_unknown());
    finding->message = g_strdup_printf(
        "At collective call number %s on %s, the ranks %s.", words_count(comm->mismatch).text,
        comm->key.kind == COMM_WORLD ? "MPI_COMM_WORLD" : "one communicator",
        mismatches[mismatch].what);
    for (guint i = 0; i < MIN(variants->len, VARIANTS_SHOWN); i++)
        mention_variant(finding, variants->pdata[i + 1 == VARIANTS_SHOWN ? variants->len - 1 : i],
                        mismatch);
    finding->fix = g_strdup(mismatches[mismatch].fix);
    finding->evidence = OBJECT_OF("kind", mismatches[mismatch].kind, "comm", comm->key.kind,
                                  "ordinal", comm->mismatch, "calls", calls);
}

void collectives_report(struct job *job, struct analysis_results *results)
{
    int reported = 0;
    EACH_POINTER (const struct comm_user, user, job->comm_users.all)
        if (has_skipped(user, user->comm->latest))
            mark_mismatch(user->comm, user->latest + 1);
    EACH_POINTER (struct comm, comm, job->comms.all) {
        if (!comm->mismatch || reported++ >= COMMS_REPORTED)
            continue;
        SCOPED(groups) variants = {0};
        EACH_POINTER (const struct rank_state, rank, comm->ranks)
            read_variant(&variants, user_of(job, rank, comm->key.kind, comm->key.detail),
                         results->document);
        const struct variant *first = variants.all ? variants.all->pdata[0] : NULL;
        comm->is_reported = first && (variants.all->len > 1 || first->signature.expected >= 0);
        if (comm->is_reported)
            add_finding(comm, variants.all, results);
    }
}

bool collectives_has_joined(const struct job *job, const struct rank_state *member,
                            const struct operation *operation)
{
    struct group_key key = {member, NULL, operation->comm, operation->function->domain};
    const struct comm_user *user = groups_find(&job->comm_users, key);
    if (!user || user->latest < operation->ordinal)
        return false;
    return operation->ordinal != user->comm->mismatch || !user->at_mismatch.function ||
           is_same_call(&user->at_mismatch,
                        &(struct signature){operation->function, operation->peer, -1, -1});
}

bool collectives_is_mismatched(const struct job *job, const struct operation *operation)
{
    struct group_key key = {NULL, NULL, operation->comm, operation->function->domain};
    const struct comm *comm = groups_find(&job->comms, key);
    return operation->kind == POST_COLLECTIVE && comm && comm->is_reported &&
           operation->ordinal >= comm->mismatch;
}
