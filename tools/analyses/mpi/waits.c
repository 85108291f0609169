/* Says who waited for whom, and what the late rank did meanwhile. Makes the mpi-late-sender
 * findings. */
#include "tools/analyses/common/totals.h"
#include "tools/analyses/mpi/causes.h"

/* The waits with one cause. Keyed by the waiting call path, the cause's site, the kind of wait and
 * the cause's kind. */
struct delay {
    struct group_key key;
    const char *call;
    const struct activity *cause;
    const struct host_code *code; /* or NULL */
    struct totals waiters, late;
};

struct rank { /* keyed by process */
    struct group_key key;
    int64_t waited_ns[WAIT_KIND_COUNT], caused_ns;
};

struct waits {
    struct analysis_results *results;
    struct groups delays, ranks;
    struct totals all;
};

static void add_wait(void *state, const struct explained_wait *wait)
{
    struct waits *waits = state;
    const struct graph *graph = waits->results->links->graph;
    const struct link link = wait->cause;
    const struct activity *call = ACTIVITY(graph, wait->call);
    const struct activity *cause = ACTIVITY(graph, link.activity);
    const int64_t ns = wait->ns;
    const struct host_code *code =
        link.is_gap && cause->from
            ? host_codes_find(waits->results->host_codes, cause->from, cause->site)
            : NULL;
    const struct process *waiter = graph_member_of(graph, wait->waiter)->process;
    const struct process *late = graph_member_of(graph, link.node)->process;
    struct delay *delay =
        GROUP(struct delay, &waits->delays, call->site, code ? code->site : cause->site, wait->kind,
              critical_path_kind(cause, link.is_gap));
    delay->call = call->name;
    delay->cause = cause;
    delay->code =
        code && delay->code && delay->code->sample_count > code->sample_count ? delay->code : code;
    totals_add(&delay->waiters, waiter, NULL, ns);
    totals_add(&delay->late, late, delay->key.second, ns);
    totals_add(&waits->all, waiter, call->site, ns);
    GROUP(struct rank, &waits->ranks, waiter)->waited_ns[wait->kind] += ns;
    GROUP(struct rank, &waits->ranks, late)->caused_ns += ns;
    if (wait->kind == WAIT_LATE_SENDER && cause->is_steady &&
        late == graph_member_of(graph, wait->late)->process)
        remedy_edit(&delay->late.remedy, wait->waiter, ADD_DELAY, -link.ns);
}

static void add_finding(struct delay *delay, struct analysis_results *results)
{
    const struct site *waiting = delay->key.first;
    struct finding *finding = totals_finding(
        &delay->late, results, FINDING_MPI_LATE_SENDER,
        "Send before this work, or first do the part of it that the message needs. The saving "
        "assumes that the message needs none of it.");
    finding->attained = (struct estimate){0.6, 1, 1};
    finding->message = g_strdup_printf(
        "A message comes late %s, by %s, because its sender (%s) is still %s.%s",
        words_of(delay->late.count, "time", "times").text,
        mean_words(delay->late.total_ns, delay->late.count), totals_ranks(&delay->late),
        delay->code ? host_code_words(delay->code)
                    : interned("in the kernel %s", delay->cause->name),
        delay->code ? host_code_remark(delay->code) : "");
    finding_add_place(finding, waiting->place, "It is awaited in %s at %s, by %s.", delay->call,
                      site_label(waiting), totals_ranks(&delay->waiters));
    json_t *ranks = json_array();
    EACH_POINTER (const struct process, process, delay->waiters.processes)
        json_array_append_new(ranks, json_integer(process->rank));
    finding->evidence =
        OBJECT_OF("waits", delay->late.count, "wait_ns", delay->late.total_ns, "waiting_ranks",
                  ranks, "waiting_call", delay->call, LINE_MEMBERS("waiting_", waiting->place));
    if (delay->code)
        host_code_blame(delay->code, finding);
}

static bool is_shown(const struct waits *waits, const struct totals *totals)
{
    EACH_POINTER (const struct process, process, totals->processes)
        if (filter_has_rank(waits->results->context->selection->filter, process->rank))
            return true;
    return false;
}

static void add_tables(struct waits *waits, struct document *document)
{
    static const char *const kinds[] = {"late sender", "late receiver", "collective"};
    static const struct column rank_columns[] = {{"rank", "rank", UNIT_PLAIN},
                                                 {"late_sender_ns", "for senders", UNIT_NS},
                                                 {"late_receiver_ns", "for receivers", UNIT_NS},
                                                 {"collective_ns", "in collectives", UNIT_NS},
                                                 {"caused_ns", "made others wait", UNIT_NS}};
    static const struct column columns[] = {{"kind", "kind", UNIT_TEXT},
                                            {"wait_ns", "waiting", UNIT_NS},
                                            {"waits", NULL, UNIT_COUNT},
                                            {"call", NULL, UNIT_TEXT},
                                            PLACE_COLUMNS,
                                            {"late_ranks", "for", UNIT_TEXT},
                                            {"cause", "busy with", UNIT_TEXT},
                                            {"cause_file", "at", UNIT_PLACE},
                                            {"cause_line", NULL, UNIT_PLAIN},
                                            {"cause_function", NULL, UNIT_TEXT}};
    json_t *rows = DOCUMENT_TABLE(document, "waiting", "Waiting for other ranks, in steady state",
                                  rank_columns);
    EACH_POINTER (const struct rank, rank, waits->ranks.all)
        TABLE_ADD(rows, ((const struct process *)rank->key.first)->rank,
                  rank->waited_ns[WAIT_LATE_SENDER], rank->waited_ns[WAIT_LATE_RECEIVER],
                  rank->waited_ns[WAIT_COLLECTIVE], rank->caused_ns);
    table_sort(rows, 4);
    rows = DOCUMENT_TABLE(document, "waits", "Waiting by call path and cause, summed over ranks",
                          columns);
    EACH_POINTER (const struct delay, delay, waits->delays.all)
        if (is_shown(waits, &delay->waiters) || is_shown(waits, &delay->late))
            TABLE_ADD(rows, kinds[delay->key.kind], delay->late.total_ns, delay->late.count,
                      delay->call, PLACE_CELLS(((const struct site *)delay->key.first)->place),
                      totals_ranks(&delay->late), path_kind_name(delay->key.detail),
                      PLACE_CELLS(((const struct site *)delay->key.second)->place));
    table_sort(rows, 1);
}

static void say_if_partial(struct analysis_results *results)
{
    const struct links *links = results->links;
    if (links->ranks && links->ranks < (guint)run_leader(links->run)->world_size &&
        run_has_any(links->run, HAS_MPI))
        warnings_add(results->document->warnings, WARNING_RANKS_MISSING,
                     "the MPI analysis is partial: waiting for a missing rank is taken for the "
                     "time of the transfer");
    else if (links->unmatched)
        warnings_add(
            results->document->warnings, WARNING_MESSAGES_UNMATCHED,
            "the MPI analysis is partial: %s of %s sends and receives have no partner in the trace",
            words_count(links->unmatched).text, words_count(links->messages).text);
}

static void finish(void *state, struct analysis_results *results)
{
    (void)state;
    if (!results->links)
        return;
    struct waits waits = {.results = results};
    say_if_partial(results);
    shards_run(results->links, wait_causes_job, &(struct wait_reader){add_wait, &waits});
    if (analysis_has_tables(results->context))
        add_tables(&waits, results->document);
    EACH_POINTER (struct delay, delay, waits.delays.all) {
        bool is_kernel = delay->cause->role == ROLE_WORK && delay->cause->kind == WORK_KERNEL;
        /* On a shared GPU some rank's kernel must end last, which is no finding. */
        if (remedy_has_edits(&delay->late.remedy) &&
            (delay->code || (is_kernel && !results->shares_gpus)))
            add_finding(delay, results);
        totals_clear(&delay->waiters);
        totals_clear(&delay->late);
    }
    results->longest_wait = totals_site(&waits.all);
    results->mpi_wait_ns = waits.all.total_ns;
    totals_clear(&waits.all);
    groups_clear(&waits.delays);
    groups_clear(&waits.ranks);
}

const struct analysis waits_analysis = {"waits", SUBJECT_MPI, INPUT_GRAPH, .finish = finish,
                                        .job = wait_causes_job};
