#include "tools/analyses/gaps/groups.h"

#define LOOP_GAP_NS 5000000  /* Launches that are closer than this count as one loop. */
#define FETCH_GAP_NS 1000000 /* Values that are fetched closer than this are fetched together. */

struct neighbour { /* keyed like the group that follows another one within a gap */
    struct group_key key;
    int64_t count, longest_ns; /* the second is of all slices in a row that have one leader */
};

static struct gap_group *leader_of(struct gap_group *gaps)
{
    while (gaps && gaps->leader)
        gaps = gaps->leader;
    return gaps;
}

struct gap_group *gap_groups_find(const struct gap_groups *groups, const struct site *site,
                                  const struct site *from, enum idle_cause cause)
{
    return leader_of(groups_find(&groups->all, GROUP_KEY(site, from, cause)));
}

/* Launches, allocations or MPI calls that follow each other have one fix, and so one leader. */
static struct gap_group *gaps_of(struct gap_groups *groups, const struct call *call,
                                 enum idle_cause cause)
{
    const struct call *before = call_before(call);
    struct group_key key =
        GROUP_KEY(call->site, cause == IDLE_HOST_WORK ? before->site : NULL, cause);
    struct gap_group *gaps = groups_find(&groups->all, key);
    if (gaps)
        return gaps;
    const struct call *last = groups->last_launch;
    const struct call *previous = NULL;
    if (cause == IDLE_LAUNCH && last && call->start - last->end < LOOP_GAP_NS)
        previous = last;
    else if (cause != IDLE_HOST_WORK && cause != IDLE_SYNC && cause != IDLE_HOST_FUNCTION &&
             call->stretch == STRETCH_SHORT && before->kind == call->kind)
        previous = before;
    struct gap_group *leader =
        previous ? gap_groups_find(groups, previous->site, NULL, cause) : NULL;
    gaps = groups_add(&groups->all, key, sizeof *gaps);
    gaps->leader = leader;
    return gaps;
}

static void note_wrapper(struct gap_groups *groups, const struct site *site, enum idle_cause cause)
{
    if (!groups_find(&groups->wrappers, GROUP_KEY(site, NULL, cause))) {
        (void)GROUP(struct group_key, &groups->wrappers, site, NULL, cause);
        (void)GROUP(struct group_key, &groups->wrappers, site_alone(site), NULL, cause);
    }
}

/* Puts each free into the group of the call that allocated its memory. If another function frees
 * it, then the callers decide how long it lives. A framework keeps its memory in a cache, so there
 * the line that frees gets the blame. */
static void join_frees(struct gap_groups *groups)
{
    EACH (const struct call, call, groups->timeline->calls)
        if (call->kind == CALL_ALLOCATION && !call_is(call, FN_FREES) &&
            timeline_is_steady(groups->timeline, call->start))
            gaps_of(groups, call, IDLE_ALLOCATION);
    EACH (const struct allocation, freed, groups->timeline->frees) {
        struct gap_group *origin = gap_groups_find(groups, freed->origin, NULL, IDLE_ALLOCATION);
        if (origin && freed->origin->place.function != freed->call->site->place.function)
            note_wrapper(groups, freed->origin, IDLE_ALLOCATION);
        if (origin && !gap_groups_find(groups, freed->call->site, NULL, IDLE_ALLOCATION)) {
            struct gap_group *gaps =
                GROUP(struct gap_group, &groups->all, freed->call->site, NULL, IDLE_ALLOCATION);
            gaps->leader = origin;
            gaps->blamed = freed->call->site->framework ? NULL : freed->origin;
        }
        if (origin && freed->call->site->framework)
            GROUP(struct gap_group, &groups->all, freed->origin, NULL, IDLE_ALLOCATION)->blamed =
                freed->call->site;
    }
}

static bool fetches_value(const struct timeline *timeline, const struct call *call)
{
    return call->kind == CALL_SYNC && call->guards_data && call->site->framework &&
           timeline_is_steady(timeline, call->start);
}

/* A function of a script often fetches several values in a row, as for a log. While one of these
 * waits is left, the GPU still runs dry. So they have one fix. */
static void join_fetches(struct gap_groups *groups)
{
    const struct call *last = NULL;
    EACH (const struct call, call, groups->timeline->calls) {
        if (!fetches_value(groups->timeline, call))
            continue;
        if (last && last->site != call->site && call->start - last->end < FETCH_GAP_NS &&
            site_invocation(last->site) == site_invocation(call->site)) {
            struct gap_group *leader = leader_of(gaps_of(groups, last, IDLE_SYNC));
            if (!gap_groups_find(groups, call->site, NULL, IDLE_SYNC))
                gaps_of(groups, call, IDLE_SYNC)->leader = leader;
            const struct site *site = last->site;
            for (; last && last->kind == CALL_SYNC && last->site == site; last = call_before(last))
                remedy_drop_call(&leader->totals.remedy, last);
            GROUP(struct group_sum, &leader->totals.paths, site)->sum += 1;
        }
        last = call;
    }
}

static int64_t kernel_time(const struct timeline *timeline, const struct device *device)
{
    int64_t offset = device->shared ? timeline->process->realtime_offset : 0;
    return timeline_covered_ns(
        timeline, device->shared ? &device->shared->kernels : &device->kernels, offset);
}

/* Removes the waits. If they order two streams, an event replaces them, and only the gap goes. */
static void drop_syncs(struct gap_group *gaps, const struct idle_slice *slice)
{
    gaps->orders_streams |= slice->last->orders_streams;
    for (const struct call *sync = slice->last; sync && sync >= slice->call;
         sync = call_before(sync)) {
        if (sync->kind == CALL_SYNC && slice->last->orders_streams)
            remedy_edit(&gaps->totals.remedy, sync->node + 1, ADD_DELAY, -(double)slice->ns);
        else if (sync->kind == CALL_SYNC)
            remedy_drop_call(&gaps->totals.remedy, sync);
    }
}

/* A site without a line may stand for several functions. A majority vote by time picks one. */
static void vote(struct gap_group *gaps, const struct function *function, int64_t ns)
{
    gaps->lead_ns += gaps->function == function ? ns : -ns;
    if (gaps->lead_ns < 0 || !gaps->function) {
        gaps->lead_ns = ABS(gaps->lead_ns);
        gaps->function = function;
    }
}

static void add_gap(struct gap_group *gaps, const struct process *process, const struct site *site,
                    const struct call *call, int64_t ns)
{
    totals_add(&gaps->totals, process, site, ns);
    gaps->longest_ns = MAX(gaps->longest_ns, ns);
    gaps->acc_ns += call->directive != DIRECTIVE_NONE ? ns : 0;
    vote(gaps, call->function, ns);
}

/* For each call, finds the last one of its thread that has held the host up: that call itself or an
 * earlier one. Of several waits in a row it is the first. The numbers are for timeline_call. */
static uint32_t *find_blockers(const struct timeline *timeline)
{
    uint32_t *blockers = g_new(uint32_t, timeline->calls->len);
    for (guint i = 0; i < timeline->calls->len; i++) {
        const struct call *call = timeline_call(timeline, i + 1);
        const struct call *before = call_before(call);
        const bool is_in_row = before && before->kind == CALL_SYNC && call->kind == CALL_SYNC &&
                               !call->has_work && call->stretch == STRETCH_SHORT;
        blockers[i] = call->blocks && !is_in_row ? i + 1
                      : before                   ? blockers[i - call->distance]
                                                 : 0;
    }
    return blockers;
}

static bool is_delay_of_host(enum idle_cause cause)
{
    return cause == IDLE_HOST_WORK || cause == IDLE_LAUNCH || cause == IDLE_COPY ||
           cause == IDLE_OTHER_CALL || cause == IDLE_QUEUED;
}

/* A host that has been held up is no longer ahead of the GPU, so its next delays idle the GPU too.
 * The fix for what held it up may also save that time. */
static void add_following(struct gap_groups *groups, const struct idle_slice *slice)
{
    static const enum idle_cause causes[] = {
        [CALL_SYNC] = IDLE_SYNC, [CALL_ALLOCATION] = IDLE_ALLOCATION, [CALL_MPI] = IDLE_MPI};
    const struct timeline *timeline = groups->timeline;
    const struct call *call = slice->call;
    if (call && slice->cause == IDLE_HOST_WORK)
        call = call_before(call);
    if (!call || !is_delay_of_host(slice->cause))
        return;
    const struct call *blocker =
        timeline_call(timeline, groups->blockers[call - timeline_call(timeline, 1)]);
    const enum idle_cause cause = blocker ? causes[blocker->kind] : 0;
    if (cause)
        GROUP(struct group_sum, &groups->following, blocker->site, NULL, cause)->sum +=
            (double)slice->ns;
}

/* One gap may have several slices with one cause. It counts once if their groups get joined. */
static void note_neighbour(struct gap_groups *groups, struct gap_group *gaps,
                           const struct idle_slice *slice)
{
    struct last_slice *last = &groups->last_slices[slice->cause];
    const bool is_same_gap =
        last->group && last->gap_start == slice->gap_start && last->device == slice->device;
    const bool is_same_fix = is_same_gap && leader_of(last->group) == leader_of(gaps);
    const int64_t ns = slice->ns + (is_same_fix ? last->ns : 0);
    if (is_same_gap) {
        struct neighbour *next = groups_add(&last->group->neighbours, gaps->key, sizeof *next);
        next->count++;
        next->longest_ns = MAX(next->longest_ns, ns);
    }
    *last = (struct last_slice){slice->gap_start, ns, slice->device, gaps};
}

static bool has_finding(enum idle_cause cause)
{
    return cause == IDLE_HOST_WORK || cause == IDLE_LAUNCH || cause == IDLE_ALLOCATION ||
           cause == IDLE_SYNC || cause == IDLE_MPI || cause == IDLE_HOST_FUNCTION;
}

static bool is_upload(const struct work *work)
{
    return work->kind == WORK_COPY && work->direction == COPY_HTOD && !work_passes_arguments(work);
}

static void add_slice(void *state, const struct idle_slice *slice)
{
    struct gap_groups *groups = state;
    const struct timeline *timeline = groups->timeline;
    const struct call *call = slice->call;
    add_following(groups, slice);
    if (!has_finding(slice->cause) || (slice->cause == IDLE_SYNC && !slice->last) ||
        (slice->cause == IDLE_LAUNCH && call_is(call, FN_GRAPH) && call_is(call, FN_LAUNCHES)))
        return;
    if (slice->cause == IDLE_ALLOCATION &&
        groups_find(&groups->mapping_sites, GROUP_KEY(call->site)))
        return;
    if (slice->cause == IDLE_HOST_FUNCTION && call->directive != DIRECTIVE_NONE)
        return; /* It belongs to the OpenACC runtime. */
    struct gap_group *gaps = gaps_of(groups, call, slice->cause);
    if (slice->cause == IDLE_LAUNCH)
        groups->last_launch = call;
    if (!gaps->totals.count)
        gaps->kernel_ns = kernel_time(timeline, timeline_device(timeline, slice->device));
    add_gap(gaps, timeline->process, gaps->blamed ? gaps->blamed : call->site, call, slice->ns);
    note_neighbour(groups, gaps, slice);
    gaps->overhead_ns += slice->overhead_ns;
    if (slice->next && is_upload(slice->next))
        gaps->uploading_ns += slice->ns;
    if (slice->cause == IDLE_LAUNCH && call->end <= slice->gap_start)
        gaps->queued_ns += slice->ns;
    if (slice->last)
        drop_syncs(gaps, slice);
}

/* Returns the synchronization just before a launch, if the host did nothing in between. */
static const struct call *needless_sync(const struct call *launch)
{
    for (const struct call *call = launch; call && call->stretch == STRETCH_SHORT;) {
        call = call_before(call);
        if (!call || call->is_doubtful || call->has_work)
            return NULL;
        if (call->kind != CALL_OTHER && call->kind != CALL_LAUNCH)
            return call->kind == CALL_SYNC && !call->orders_streams ? call : NULL;
    }
    return NULL;
}

/* On a shared GPU, a wait hands the GPU to another process, and getting it back takes long. */
static void add_lost_turns(struct gap_groups *groups, const struct device *device)
{
    const struct timeline *timeline = groups->timeline;
    const int64_t offset = timeline->process->realtime_offset;
    int64_t idle_since = 0;
    EACH (const struct work, work, timeline->work) {
        if (work->device != device->ordinal)
            continue;
        const struct call *sync = work->kind == WORK_KERNEL && idle_since &&
                                          idle_since < work->start && !work->is_hidden &&
                                          timeline_is_steady(timeline, work->start)
                                      ? needless_sync(work->call)
                                      : NULL;
        int64_t others =
            sync ? spans_within(&device->shared->kernels, idle_since + offset, work->start + offset)
                 : 0;
        if (others > 0) {
            struct gap_group *gaps = gaps_of(groups, sync, IDLE_SYNC);
            /* The other half of the gap is the switch to the other process. */
            add_gap(gaps, timeline->process, sync->site, sync,
                    (work->start - idle_since - others) / 2);
            remedy_drop_call(&gaps->totals.remedy, sync);
            ARRAY_ADD(gaps->turns, (uint32_t){work_start_node(work)});
        }
        idle_since = MAX(idle_since, work->end);
    }
}

/* A wait whose result the host may need cannot simply be dropped. Each caller must decide. */
static void note_waits(struct gap_groups *groups)
{
    const struct timeline *timeline = groups->timeline;
    EACH (const struct call, call, timeline->calls)
        if (call->kind == CALL_SYNC && (call->guards_data || call->has_work) &&
            timeline_is_steady(timeline, call->start))
            note_wrapper(groups, call->site, IDLE_SYNC);
    EACH (const struct work, work, timeline->work)
        if (work->call && work->call->kind == CALL_SYNC)
            GROUP(struct group_sum, &groups->copying, work->call->site)->sum +=
                (double)timeline_shown_ns(timeline, work->start, work->end);
}

void gap_groups_visit(struct gap_groups *groups, const struct timeline *timeline)
{
    groups->timeline = timeline;
    EACH (const struct call, call, timeline->calls)
        if (call->kind == CALL_COPY && call_maps_data(call))
            (void)GROUP(struct group_key, &groups->mapping_sites, call->site);
    join_frees(groups);
    join_fetches(groups);
    note_waits(groups);
    groups->blockers = find_blockers(timeline);
    idle_explain(timeline, add_slice, groups);
    g_clear_pointer(&groups->blockers, g_free);
    EACH (const struct device, device, timeline->devices)
        if (device->shared && device->shared->takes_turns)
            add_lost_turns(groups, device);
}

/* A group gets its leader from the first process that has it. Its sums go to that leader. */
static void wire_sums_of(struct wire *wire, struct gap_groups *groups, struct gap_group *own)
{
    struct gap_group more = WIRED(wire, *own);
    struct gap_group *leader =
        wire_group(wire, &groups->all, more.leader, sizeof more, AS_SITE, AS_SITE);
    own->leader = own->is_known ? own->leader : leader;
    own->is_known = true;
    struct gap_group *gaps = wire->is_reading ? leader_of(own) : own;
    const struct process *process = wire_pointer(wire, AS_PROCESS, more.totals.last_added);
    if (gaps->totals.last_added != process)
        gaps->kernel_ns += more.kernel_ns;
    if (WIRE_POINTER(wire, AS_FUNCTION, more.function))
        vote(gaps, more.function, more.lead_ns);
    gaps->acc_ns += more.acc_ns;
    gaps->longest_ns = MAX(gaps->longest_ns, more.longest_ns);
    gaps->overhead_ns += more.overhead_ns;
    gaps->queued_ns += more.queued_ns;
    gaps->uploading_ns += more.uploading_ns;
    gaps->orders_streams |= more.orders_streams;
    totals_wire(wire, &gaps->totals);
    WIRE_GROUPS (struct neighbour, next, wire, &own->neighbours, AS_SITE, AS_SITE) {
        const struct neighbour other = WIRED(wire, *next);
        next->count += other.count;
        next->longest_ns = MAX(next->longest_ns, other.longest_ns);
    }
    g_autoptr(GArray) turns = wire->is_reading ? NULL : g_steal_pointer(&own->turns);
    turns = turns ? turns : ARRAY_OF(uint32_t);
    wire_array(wire, turns);
    EACH (const uint32_t, node, turns)
        ARRAY_ADD(gaps->turns, (uint32_t){graph_moved(*node, wire->node_offset)});
}

void gap_groups_wire(struct wire *wire, struct gap_groups *groups)
{
    WIRE_GROUPS (struct gap_group, own, wire, &groups->all, AS_SITE, AS_SITE)
        wire_sums_of(wire, groups, own);
    WIRE_GROUPS (struct group_key, wrapper, wire, &groups->wrappers, AS_SITE, AS_IT_IS)
        continue;
    wire_sums(wire, &groups->following, AS_SITE, AS_IT_IS);
    wire_sums(wire, &groups->copying, AS_SITE, AS_IT_IS);
}

static void merge(struct gap_group *gaps, struct gap_group *own)
{
    gaps->longest_ns = MAX(gaps->longest_ns, own->longest_ns);
    vote(gaps, own->function, own->lead_ns);
    gaps->acc_ns += own->acc_ns;
    gaps->queued_ns += own->queued_ns;
    gaps->uploading_ns += own->uploading_ns;
    gaps->overhead_ns += own->overhead_ns;
    gaps->kernel_ns = MAX(gaps->kernel_ns, own->kernel_ns);
    totals_merge(&gaps->totals, &own->totals);
    own->leader = gaps;
}

static struct group_key key_of_line(const struct site *site)
{
    return GROUP_KEY(site->place.file, AS_POINTER(site->place.line), IDLE_HOST_WORK, 2);
}

struct gap_group *gap_groups_of_host_function(const struct gap_groups *groups,
                                              const struct site *site)
{
    struct gap_group *line = site && framework_has_thread_pool(site->framework)
                                 ? groups_find(&groups->all, key_of_line(site))
                                 : NULL;
    return line ? line : gap_groups_find(groups, site, NULL, IDLE_HOST_FUNCTION);
}

/* Of the work in a framework's pool of threads, the user sees only the
 * line. A wait also has its exact line, whatever calls are around it. */
static struct group_key key_of_code(const struct host_code *code)
{
    if (code->site->place.file &&
        (framework_has_thread_pool(code->site->framework) ||
         (code->task != TASK_COMPUTING && !code->identity.kind && code->function_share > 0)))
        return key_of_line(code->site);
    if (code->identity.kind)
        return GROUP_KEY(code->identity.first, code->site->place.file, IDLE_HOST_WORK, 1);
    return GROUP_KEY(site_alone(code->from), site_alone(code->to), IDLE_HOST_WORK, 1);
}

/* The same host code may run between different calls, and under different callers. */
static void join_host_work(struct gap_groups *groups, struct gap_group *own,
                           struct analysis_results *results)
{
    const struct host_code *code =
        host_codes_find(results->host_codes, own->key.second, own->key.first);
    struct gap_group *gaps = groups_add(&groups->all, key_of_code(code), sizeof *gaps);
    if (!gaps->code || code->steady_ns > gaps->code->steady_ns) {
        gaps->in_range_ns = gaps->code && gaps->code->range == code->range ? gaps->in_range_ns : 0;
        gaps->code = code;
    }
    gaps->host_ns += code->steady_ns;
    gaps->in_range_ns += code->range == gaps->code->range ? code->steady_ns : 0;
    groups_clear(&own->totals.paths);
    GROUP(struct group_sum, &own->totals.paths, code->site)->sum = (double)own->totals.total_ns;
    merge(gaps, own);
}

/* A wrapper's callers stay apart, unless they are too small to be shown on their own. The needless
 * waits of one function are one habit with one fix, and so are its allocations. A lambda is a part
 * of its function. */
static void join_callers(struct gap_groups *groups, struct gap_group *own, int64_t steady_ns)
{
    const struct site *line = site_alone(own->key.first);
    const enum idle_cause cause = own->key.kind;
    const bool is_wrapper =
        cause == IDLE_MPI || groups_find(&groups->wrappers, GROUP_KEY(line, NULL, cause));
    if (!line->place.file ||
        (is_wrapper && (double)own->totals.total_ns >= LARGE_SHARE * (double)steady_ns))
        return;
    const bool is_habit =
        (cause == IDLE_SYNC || cause == IDLE_ALLOCATION) && !is_wrapper && line->place.function;
    struct gap_group *gaps = GROUP(struct gap_group, &groups->all,
                                   is_habit ? (const void *)place_owner(&line->place) : line,
                                   line->place.file, cause, 1 + own->orders_streams);
    gaps->orders_streams = own->orders_streams;
    merge(gaps, own);
}

static void join_neighbours(const struct gap_groups *groups, struct gap_group *own)
{
    struct gap_group *gaps = leader_of(own);
    EACH_POINTER (const struct neighbour, next, own->neighbours.all) {
        if (gaps != leader_of(groups_find(&groups->all, next->key)))
            continue;
        gaps->repeats += next->count;
        gaps->longest_ns = MAX(gaps->longest_ns, MIN(next->longest_ns, gaps->totals.total_ns));
    }
}

void gap_groups_join(struct gap_groups *groups, struct analysis_results *results)
{
    const guint count = groups->all.all ? groups->all.all->len : 0;
    struct gap_group *gaps;
    for (guint i = 0; i < count; i++) {
        struct gap_group *own = groups->all.all->pdata[i];
        if (own->key.kind == IDLE_HOST_WORK)
            join_host_work(groups, own, results);
    }
    for (guint i = 0; i < count; i++) {
        struct gap_group *own = groups->all.all->pdata[i];
        if (own->leader || !own->totals.count)
            continue;
        if (own->key.kind == IDLE_HOST_FUNCTION &&
            (gaps = gap_groups_of_host_function(groups, own->key.first)) != own)
            merge(gaps, own);
        else
            join_callers(groups, own, results->document->steady_ns);
    }
    EACH_POINTER (const struct group_sum, sum, groups->following.all)
        if ((gaps = gap_groups_find(groups, sum->key.first, sum->key.second, sum->key.kind)))
            gaps->following_ns += (int64_t)sum->sum;
    EACH_POINTER (const struct group_sum, sum, groups->copying.all)
        if ((gaps = gap_groups_find(groups, sum->key.first, NULL, IDLE_SYNC)))
            gaps->busy_ns += (int64_t)sum->sum;
    EACH_POINTER (struct gap_group, own, groups->all.all)
        join_neighbours(groups, own);
}

void gap_groups_clear(struct gap_groups *groups)
{
    EACH_POINTER (struct gap_group, gaps, groups->all.all) {
        totals_clear(&gaps->totals);
        groups_clear(&gaps->neighbours);
        g_clear_pointer(&gaps->turns, g_array_unref);
    }
    struct groups *tables[] = {&groups->all, &groups->mapping_sites, &groups->wrappers,
                               &groups->following, &groups->copying};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        groups_clear(tables[i]);
}
