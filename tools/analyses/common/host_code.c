#include "tools/analyses/common/host_code.h"

#define SAMPLES_MIN 2
#define RANGE_PROBES 5       /* moments in each stretch at which we look for an NVTX range */
#define HOT_SHARE 0.6        /* of the samples, that a blamed function and its callees must have */
#define COMPUTING_SHARE 0.25 /* of the time; with less CPU time, the samples say little */
#define MAIN_TASK_SHARE 0.5  /* of the time, from which a task is the cause */
#define NAMED_TASK_SHARE 0.2 /* and from which it is mentioned */
#define WAIT_SAMPLE_NS 4000000     /* a wait counts as one sample for each such time */
#define SURELY_SAMPLED_NS 50000000 /* So much computing cannot go without samples. */

void host_codes_clear(struct host_codes *codes)
{
    EACH_POINTER (struct host_code, code, codes->all.all) {
        groups_clear(&code->samples);
        groups_clear(&code->ranges);
        host_tasks_clear(&code->tasks);
    }
    groups_clear(&codes->all);
}

struct function_time { /* keyed by the function's name */
    struct group_key key;
    double ns, depth_ns; /* The second is weighted by the number of frames below the function. */
};

struct site_time { /* keyed by site, process and task */
    struct group_key key;
    double cpu_ns, wait_ns;
};

static struct site_time *time_at(struct host_code *code, const struct timeline *timeline,
                                 const struct site *site, enum host_task task)
{
    return GROUP(struct site_time, &code->samples, site, timeline->process, task);
}

static void add_samples(struct host_code *code, const struct timeline *timeline,
                        const struct call *call)
{
    const int64_t start = call_before(call)->end;
    const int64_t part_ns = (call->start - start) / STRETCH_PARTS + 1;
    const struct host_sample *samples;
    for (guint i = timeline_samples(timeline, call->thread, start, call->start, &samples);
         i-- > 0;) {
        const struct host_sample *sample = &samples[i];
        time_at(code, timeline, sample->site, task_of(sample->activity, sample->is_in_data_loader))
            ->cpu_ns += (double)sample->cpu_ns;
        host_tasks_add_sample(&code->tasks, sample);
        code->samples_by_part[(sample->time - start) / part_ns]++;
        code->sample_count++;
    }
}

/* A thread that takes over from another one has waited for it since long before the stretch. */
static void add_waits(struct host_code *code, const struct timeline *timeline,
                      const struct call *call)
{
    const struct call *before = call_before(call);
    const struct host_wait *waits;
    for (guint i = timeline_waits(timeline, call->thread, before->end, call->start, &waits);
         i-- > 0;) {
        struct host_wait wait = waits[i];
        if (before->thread != call->thread || call->is_woken) {
            if (wait.kind == HOST_WAIT_LOCK && !wait.is_in_data_loader)
                continue;
            wait.ns = MIN(wait.ns, wait.time - before->end + WAIT_SAMPLE_NS);
        }
        time_at(code, timeline, wait.site, task_of(wait.kind, wait.is_in_data_loader))->wait_ns +=
            (double)wait.ns;
        host_tasks_add_wait(&code->tasks, &wait);
    }
}

static int64_t steady_ns_before(const struct timeline *timeline, const struct call *call)
{
    return timeline_shown_ns(timeline, call_before(call)->end, call->start);
}

/* The same lines may do other work at first, such as compiling a kernel. So code that runs in
 * steady state is judged by those runs alone. */
void host_codes_add(struct host_codes *codes, const struct timeline *timeline)
{
    codes->has_samples |= timeline->is_sampled;
    EACH (const struct call, call, timeline->calls)
        if (call->stretch == STRETCH_HOST_WORK)
            GROUP(struct host_code, &codes->all, call_before(call)->site, call->site)->steady_ns +=
                steady_ns_before(timeline, call);
    EACH (const struct call, call, timeline->calls) {
        if (call->stretch != STRETCH_HOST_WORK)
            continue;
        const struct call *before = call_before(call);
        struct host_code *code = GROUP(struct host_code, &codes->all, before->site, call->site);
        const int64_t ns = call->start - before->end;
        const int64_t steady_ns = steady_ns_before(timeline, call);
        if (code->steady_ns && !steady_ns)
            continue;
        code->ns += ns;
        code->handover_ns += before->thread != call->thread ? steady_ns : 0;
        for (int i = 0; steady_ns && timeline->ranges->len && i < RANGE_PROBES; i++) {
            const int64_t time = before->end + ns * (2 * i + 1) / (2 * RANGE_PROBES);
            GROUP(struct group_sum, &code->ranges, timeline_range_at(timeline, call->thread, time))
                ->sum += (double)steady_ns / RANGE_PROBES;
        }
        add_samples(code, timeline, call);
        add_waits(code, timeline, call);
    }
}

void host_codes_wire(struct wire *wire, struct host_codes *codes)
{
    codes->has_samples |= WIRED(wire, codes->has_samples);
    WIRE_GROUPS (struct host_code, code, wire, &codes->all, AS_SITE, AS_SITE) {
        const struct host_code more = WIRED(wire, *code);
        code->ns += more.ns;
        code->steady_ns += more.steady_ns;
        code->sample_count += more.sample_count;
        code->handover_ns += more.handover_ns;
        for (int i = 0; i < STRETCH_PARTS; i++)
            code->samples_by_part[i] += more.samples_by_part[i];
        host_tasks_wire(wire, &code->tasks);
        wire_sums(wire, &code->ranges, AS_TEXT, AS_IT_IS);
        WIRE_GROUPS (struct site_time, time, wire, &code->samples, AS_SITE, AS_PROCESS) {
            time->cpu_ns += WIRED(wire, time->cpu_ns);
            time->wait_ns += WIRED(wire, time->wait_ns);
        }
    }
}

static void add_frames(const struct site *site, double ns, struct groups *functions,
                       struct groups *lines)
{
    for (int level = 0; level <= site->caller_count && site->place.function; level++) {
        const struct site *outer = site_outer(site, level);
        bool recurs = false;
        for (int inner = 0; inner < level; inner++)
            recurs |= site_outer(site, inner)->place.function == outer->place.function;
        if (recurs)
            continue;
        struct function_time *function =
            GROUP(struct function_time, functions, outer->place.function);
        function->ns += ns;
        function->depth_ns += ns * level;
        GROUP(struct group_sum, lines, outer)->sum += ns;
    }
}

/* Blames the line with the most samples, in the innermost function that has most of the task's
 * samples. If there are `heavy` processes, the samples of the other processes are subtracted from
 * theirs. */
static void find_hot_line(struct host_code *code, const GPtrArray *heavy, guint others)
{
    SCOPED(groups) functions = {0};
    SCOPED(groups) lines = {0};
    double total = 0;
    const double cpu_factor =
        code->tasks.wait_ns ? host_tasks_cpu_factor(&code->tasks, code->ns) : 1;
    EACH_POINTER (const struct site_time, sample, code->samples.all) {
        if (sample->key.kind != code->task)
            continue;
        const struct site *site = sample->key.first;
        const bool is_other =
            heavy && !g_ptr_array_find((GPtrArray *)heavy, sample->key.second, NULL);
        const double factor = is_other ? -(double)heavy->len / others : 1;
        const double cpu_ns = cpu_factor * sample->cpu_ns;
        /* Only this task's total has the samples without a stack. */
        const double weight =
            code->task == TASK_COMPUTING ? host_tasks_weight(&code->tasks, site) : 1;
        add_frames(site, factor * (weight * cpu_ns + sample->wait_ns), &functions, &lines);
        total += factor * (cpu_ns + sample->wait_ns);
    }
    const struct function_time *hot = NULL;
    EACH_POINTER (const struct function_time, function, functions.all)
        if (total > 0 && function->ns >= HOT_SHARE * total &&
            (!hot || function->depth_ns / function->ns < hot->depth_ns / hot->ns))
            hot = function;
    double most = 0;
    EACH_POINTER (const struct group_sum, line, lines.all) {
        const struct site *site = line->key.first;
        if (hot && site->place.function == hot->key.first &&
            (line->sum > most ||
             (line->sum == most && site->place.line < code->site->place.line))) {
            most = line->sum;
            code->site = site;
            code->function_share = MIN(1, hot->ns / total);
        }
    }
}

/* A thread that shares its core has few samples too. But unlike one that computes and then sleeps,
 * it has them all along. */
static bool has_samples_throughout(const struct host_code *code)
{
    int parts = 0;
    for (int i = 0; i < STRETCH_PARTS; i++)
        parts += 4 * STRETCH_PARTS * code->samples_by_part[i] >= code->sample_count;
    return code->sample_count && 2 * parts > STRETCH_PARTS;
}

static bool is_mostly_seen(const struct host_code *code)
{
    return (double)(code->tasks.cpu_ns + code->tasks.wait_ns) >= COMPUTING_SHARE * (double)code->ns;
}

const struct host_code *host_codes_find(struct host_codes *codes, const struct site *from,
                                        const struct site *to)
{
    struct host_code *code = GROUP(struct host_code, &codes->all, from, to);
    if (code->site)
        return code;
    code->from = from;
    code->to = to;
    sites_move_to_common_caller(&code->from, &code->to);
    code->site = code->from;
    code->identity = GROUP_KEY(code->from, code->to);
    EACH_POINTER (const struct group_sum, range, code->ranges.all)
        if (range->sum >= IN_RANGE_SHARE * (double)code->steady_ns)
            code->range = range->key.first;
    const bool has_enough =
        code->sample_count + code->tasks.wait_ns / WAIT_SAMPLE_NS >= SAMPLES_MIN;
    code->tasks.shares_core = has_samples_throughout(code);
    if (has_enough)
        code->main = host_tasks_main(&code->tasks, code->ns);
    code->task = code->main.share >= MAIN_TASK_SHARE ? code->main.task : TASK_COMPUTING;
    if (!codes->has_samples || code->ns < SURELY_SAMPLED_NS)
        code->ns = MIN(code->ns, code->tasks.cpu_ns + code->tasks.wait_ns);
    if (has_enough && (is_mostly_seen(code) || code->tasks.shares_core))
        find_hot_line(code, NULL, 0);
    if (!code->site->framework && to->framework && same_place(&code->site->place, &to->place))
        code->site = to; /* which knows the framework that this line calls */
    const struct site *site = code->site;
    if (code->function_share > 0 && site->place.function != code->from->place.function)
        code->identity =
            GROUP_KEY(site->place.function, site_outer(site, site->caller_count > 0), 1);
    return code;
}

struct host_code host_code_excess(const struct host_code *code, const GPtrArray *heavy,
                                  guint others)
{
    struct host_code excess = *code;
    if (code->function_share > 0 && others > 0)
        find_hot_line(&excess, heavy, others);
    return excess;
}

bool host_code_is_handover(const struct host_code *code)
{
    return code->function_share <= 0 && 2 * code->handover_ns > code->steady_ns;
}

const char *host_code_remark(const struct host_code *code)
{
    if (host_code_is_handover(code))
        return " Another thread makes the second call, so this may be the time to start or wake "
               "it.";
    const struct main_task *main = &code->main;
    if (main->share >= NAMED_TASK_SHARE)
        return interned(
            " The host %s for %.0f%% of that time%s%s.", main_task_words(main), 100 * main->share,
            main->function && main->task != TASK_DATA_LOADER
                ? interned(", mostly in %s", main->function)
                : "",
            main->site->place.file && !same_place(&main->site->place, &code->site->place)
                ? interned(", at %s", site_label(main->site))
                : "");
    return !is_mostly_seen(code)
               ? " The host is mostly asleep there, or in the system as for input and output, or "
                 "waits for a core."
               : "";
}

static const char *between_words(const struct host_code *code)
{
    const struct place *from = &code->from->place;
    const struct place *to = &code->to->place;
    const bool has_no_lines = !from->file && !to->file;
    if (has_no_lines && from->source && to->source)
        return interned("%s and %s", from->source,
                        from->source == to->source ? "the next one" : to->source);
    if (has_no_lines && from->function == to->function)
        return interned("calls from %s", site_label(code->from));
    if (has_no_lines)
        return interned("calls from %s and %s", site_label(code->from), site_label(code->to));
    if (site_alone(code->from) == site_alone(code->to))
        return interned("one call at %s and the next", site_label(code->from));
    if (from->file == to->file && from->file == code->site->place.file)
        return interned(from->line < to->line ? "the calls at lines %d and %d"
                                              : "the call at line %d and the next, at line %d",
                        from->line, to->line);
    return interned("the calls at %s and %s", site_label(code->from), site_label(code->to));
}

const char *host_code_words(const struct host_code *code)
{
    const struct place *to = &code->to->place;
    bool names_range = code->range && !(!to->file && to->source && strstr(to->source, code->range));
    return interned("%sbetween %s%s",
                    code->function_share > 0 ? interned("in %s, ", code->site->place.function) : "",
                    between_words(code),
                    names_range ? interned(", in the NVTX range \"%s\"", code->range) : "");
}

void host_code_blame(const struct host_code *code, struct finding *finding)
{
    finding->site = *code->site;
    if (code->task != TASK_COMPUTING)
        finding->site.framework = code->main.site->framework;
    if (code->site == code->from)
        finding->until = code->to->place;
    OBJECT_ADD(finding->evidence, LINE_MEMBERS("from_", code->from->place),
               LINE_MEMBERS("until_", code->to->place), "nvtx_range", code->range, "samples",
               code->sample_count, "function_share",
               cell_quotient(code->function_share, code->function_share > 0));
    if (code->task != TASK_COMPUTING)
        OBJECT_ADD(finding->evidence, "cause_share", code->main.share, "host_wait_ns",
                   code->tasks.wait_ns, "host_wait_call", code->main.function);
}
