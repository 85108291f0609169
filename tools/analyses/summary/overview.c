/* States the facts about the GPUs that stand above every list of findings. This analysis finishes
 * first whenever timelines are read, so the others can use what it leaves in the results. */
#include "tools/analyses/common/totals.h"
#include "tools/analyses/summary/phases.h"
#include "tools/timeline/idle.h"

/* Four ranks that keep a GPU busy wait for each other 75% of the time. */
#define OVERSUBSCRIBED_SHARE 0.8
#define MEMSETS_WORTH_SAYING 0.005 /* of steady state */

struct overview {
    int processes, gpu_processes, ranks;
    const char *device_name;
    /* Of the process with the longest steady state: */
    int64_t steady_ns;
    struct steady_steps steps;
    const struct site *step_marker;
    struct phases phases;
    /* Summed over processes and their devices: */
    int64_t device_ns, kernel_ns, nccl_ns, memset_ns;
    int64_t untimed, launches;
    bool lacks_calibration;
    int64_t idle_ns[IDLE_CAUSE_COUNT];
    bool takes_turns;      /* a GPU is shared without MPS */
    struct totals sharers; /* the processes that share a GPU */
    struct totals on_host; /* those whose OpenACC constructs ran on the host */
    struct host_codes host_codes;
};

static void add_slice(void *overview, const struct idle_slice *slice)
{
    ((struct overview *)overview)->idle_ns[slice->cause] += slice->ns;
}

struct busy_time {  /* in steady state, of some kinds of work */
    unsigned kinds; /* a bit for each enum work_kind */
    int64_t ns, until;
};

static void add_busy_times(struct overview *overview, const struct timeline *timeline,
                           const struct device *device)
{
    const unsigned with_nccl = 1 << WORK_KERNEL | 1 << WORK_COMMUNICATION;
    struct busy_time times[] = {{1 << WORK_KERNEL, 0, timeline->steady_start},
                                {with_nccl, 0, timeline->steady_start},
                                {with_nccl | 1 << WORK_MEMSET, 0, timeline->steady_start}};
    EACH (const struct work, work, timeline->work) {
        const int64_t end = MIN(work->end, timeline->steady_end);
        if (work->device != device->ordinal || end <= work->start)
            continue;
        for (struct busy_time *time = times; time < times + G_N_ELEMENTS(times); time++)
            if (end > time->until && time->kinds >> work->kind & 1) {
                time->ns += timeline_shown_ns(timeline, MAX(time->until, work->start), end);
                time->until = end;
            }
    }
    overview->kernel_ns += times[0].ns;
    overview->nccl_ns += times[1].ns - times[0].ns;
    overview->memset_ns += times[2].ns - times[1].ns;
}

static void visit(void *state, const struct batch *batch)
{
    struct overview *overview = state;
    const struct timeline *timeline = batch->timeline;
    host_codes_add(&overview->host_codes, timeline);
    overview->processes++;
    overview->ranks += timeline->process->rank >= 0;
    overview->untimed += timeline->untimed;
    for (guint i = 1; !timeline->devices->len && i <= timeline->calls->len; i++)
        overview->launches += call_is(timeline_call(timeline, i), FN_LAUNCHES);
    overview->lacks_calibration |=
        timeline->devices->len
            ? !timeline->calibration.has_measured_overhead
            : timeline->process->rank >= 0 && !timeline->calibration.has_measured_mpi_overhead;
    overview->gpu_processes += timeline->devices->len > 0;
    const struct call *marker = timeline_call(timeline, timeline->steps.marker);
    overview->steady_ns = timeline_steady_ns(timeline);
    overview->steps = timeline->steps;
    overview->step_marker = marker ? marker->site : site_unknown();
    if (overview->steady_ns > 0)
        overview->phases = phases_of(timeline);
    EACH (const struct device, device, timeline->devices) {
        add_busy_times(overview, timeline, device);
        overview->device_name = device->name ? device->name : overview->device_name;
        overview->device_ns += timeline_steady_ns(timeline);
        overview->takes_turns |= device->shared && device->shared->takes_turns;
        if (device->shared)
            totals_add(&overview->sharers, timeline->process, NULL, 0);
    }
    idle_explain(timeline, add_slice, overview);
    if (timeline->acc_ran_on_host)
        totals_add(&overview->on_host, timeline->process, NULL, 0);
}

static void wire_state(struct wire *wire, void *state)
{
    struct overview *overview = state;
    struct overview more = WIRED(wire, *overview);
    WIRE_POINTER(wire, AS_TEXT, more.device_name);
    WIRE_POINTER(wire, AS_SITE, more.step_marker);
    for (enum phase_kind kind = 0; kind < PHASE_COUNT; kind++) {
        WIRE_POINTER(wire, AS_TEXT, more.phases.of[kind].words);
        WIRE_POINTER(wire, AS_SITE, more.phases.of[kind].site);
    }
    if (more.steady_ns > overview->steady_ns) {
        overview->steady_ns = more.steady_ns;
        overview->steps = more.steps;
        overview->step_marker = more.step_marker;
        overview->phases = more.phases;
    }
    overview->processes += more.processes;
    overview->gpu_processes += more.gpu_processes;
    overview->ranks += more.ranks;
    overview->device_name = more.device_name ? more.device_name : overview->device_name;
    overview->device_ns += more.device_ns;
    overview->kernel_ns += more.kernel_ns;
    overview->nccl_ns += more.nccl_ns;
    overview->memset_ns += more.memset_ns;
    overview->untimed += more.untimed;
    overview->launches += more.launches;
    overview->lacks_calibration |= more.lacks_calibration;
    overview->takes_turns |= more.takes_turns;
    for (int cause = 0; cause < IDLE_CAUSE_COUNT; cause++)
        overview->idle_ns[cause] += more.idle_ns[cause];
    totals_wire(wire, &overview->sharers);
    totals_wire(wire, &overview->on_host);
    host_codes_wire(wire, &overview->host_codes);
}

static void clear(void *state)
{
    struct overview *overview = state;
    totals_clear(&overview->sharers);
    totals_clear(&overview->on_host);
    host_codes_clear(&overview->host_codes);
}

/* The time in which the trace has no work of a GPU's own process on it, whatever the cause. */
static int64_t gaps_ns(const struct overview *overview)
{
    int64_t ns = 0;
    for (int cause = 0; cause < IDLE_CAUSE_COUNT; cause++)
        ns += overview->idle_ns[cause];
    return ns;
}

/* Turns a sum over all GPUs into the time of the average one. */
static double for_one_gpu(const struct overview *overview, int64_t ns)
{
    return (double)overview->steady_ns * (double)ns / (double)MAX(overview->device_ns, 1);
}

static void say_steady_state(const struct overview *overview, struct document *document)
{
    double whole = (double)overview->device_ns;
    int64_t others_ns = overview->idle_ns[IDLE_OTHER_PROCESS];
    int64_t unseen_ns = overview->idle_ns[IDLE_UNSEEN_WORK];
    int64_t idle_ns = gaps_ns(overview);
    int64_t copy_ns = overview->device_ns - overview->kernel_ns - overview->nccl_ns - idle_ns;
    const bool has_memsets = (double)overview->memset_ns >= MEMSETS_WORTH_SAYING * whole;
    const char *memsets =
        has_memsets ? interned(", memsets %s", words_share(overview->memset_ns, whole).text) : "";
    copy_ns -= overview->memset_ns;
    const char *nccl =
        overview->nccl_ns ? interned(", NCCL %s", words_share(overview->nccl_ns, whole).text) : "";
    const char *others =
        others_ns ? interned(", other ranks %s", words_share(others_ns, whole).text) : "";
    const char *unseen =
        unseen_ns ? interned(", work that is not recorded %s", words_share(unseen_ns, whole).text)
                  : "";
    document_say(
        document->opening, "Steady state on %s: %s; kernels %s, copies %s%s, idle %s%s%s%s",
        overview->device_name ? overview->device_name : "the GPU",
        words_ns((double)overview->steady_ns).text,
        words_share((double)overview->kernel_ns, whole).text,
        words_share((double)MAX(copy_ns, 0), whole).text, memsets,
        words_share((double)(idle_ns - others_ns - unseen_ns), whole).text, nccl, others, unseen);
}

static void say_oversubscription(const struct overview *overview, struct analysis_results *results)
{
    double ns = (double)overview->idle_ns[IDLE_OTHER_PROCESS];
    if (!overview->takes_turns || ns <= OVERSUBSCRIBED_SHARE * (double)overview->device_ns)
        return;
    results->is_inconclusive = true;
    document_say(results->document->closing,
                 "Other ranks hold a rank's GPU for %s of steady state. Switching between them "
                 "has no finding; try fewer ranks for each GPU, or NVIDIA's MPS.",
                 words_share(ns, (double)overview->device_ns).text);
}

static void check_completeness(const struct overview *overview, struct analysis_results *results)
{
    const struct run *run = analysis_timeline_run(results->context);
    results->is_inconclusive =
        overview->on_host.count || overview->ranks < run_leader(run)->world_size;
    EACH (const struct process, process, run->processes)
        results->is_inconclusive |= !process_is_complete(process);
    EACH (const struct warning, warning, results->document->warnings)
        results->is_inconclusive |= warning->code == WARNING_NOTE_EVENTS_MISSING ||
                                    warning->code == WARNING_NOTE_ENDED_EARLY;
    if (overview->untimed)
        warnings_add(results->document->warnings, WARNING_INVALID_TIMES,
                     "%s no valid times; what lies near is blamed on nothing",
                     words_of(overview->untimed, "event has", "events have").text);
}

/* We see only what comes through CUDA, and only while the probe listens. */
static void warn_of_no_gpu_work(const struct overview *overview, struct document *document)
{
    warnings_add(document->warnings, WARNING_NO_GPU_WORK,
                 "the trace holds no GPU work, so there are no kernels, gaps or transfers to "
                 "judge. %s",
                 overview->launches
                     ? interned("It has %s whose work never ran or was not reported; see "
                                "`warptrace debug`.",
                                words_of(overview->launches, "launch", "launches").text)
                     : "If the program uses CUDA, check --probes and `warptrace doctor`.");
}

static void add_overview(const struct overview *overview, struct analysis_results *results)
{
    struct document *document = results->document;
    document->steady_ns = overview->steady_ns;
    OBJECT_ADD(document->fields, "steady_ns", cell_if(overview->steady_ns, overview->steady_ns));
    document->outside_gpu_ns = overview->phases.gpu_ns;
    if (overview->steps.count && !analysis_hides_events(results->context)) {
        document->steps = overview->steps.count;
        document->warm_up_steps = overview->steps.warm_up_count;
        results->step_marker = overview->step_marker;
    }
    results->busy_ns = for_one_gpu(overview, overview->device_ns - gaps_ns(overview) +
                                                 overview->idle_ns[IDLE_OTHER_PROCESS]);
    results->kernel_ns = for_one_gpu(overview, overview->kernel_ns);
    results->unseen_ns = for_one_gpu(overview, overview->idle_ns[IDLE_UNSEEN_WORK]);
    results->has_gpu_work = overview->gpu_processes > 0;
    results->is_calibrated =
        (overview->gpu_processes || overview->ranks) && !overview->lacks_calibration;
    results->shares_gpus = overview->sharers.count > 0;
    check_completeness(overview, results);
    if (overview->gpu_processes)
        say_steady_state(overview, document);
    else if (overview->steady_ns)
        document_say(document->opening, "Steady state, while MPI was running: %s",
                     words_ns((double)overview->steady_ns).text);
    if (!overview->gpu_processes && overview->processes)
        warn_of_no_gpu_work(overview, document);
    if (analysis_has_verdict(results->context)) {
        phases_add(&overview->phases, results);
        say_oversubscription(overview, results);
    }
    if (overview->sharers.count)
        warnings_add(document->warnings, WARNING_GPU_SHARED,
                     "%s share a GPU. The time that it works for one of them is not counted as "
                     "idle for the others.",
                     totals_ranks(&overview->sharers));
    if (overview->on_host.count)
        warnings_add(document->warnings, WARNING_OPENACC_ON_HOST,
                     "%s: OpenACC constructs ran on the host; if that is not meant, check the "
                     "offload flags and ACC_DEVICE_TYPE",
                     totals_ranks(&overview->on_host));
}

static void finish(void *state, struct analysis_results *results)
{
    struct overview *overview = state;
    *results->host_codes = overview->host_codes;
    overview->host_codes = (struct host_codes){0};
    if (analysis_timeline_run(results->context))
        add_overview(overview, results);
}

const struct analysis overview_analysis = {
    "overview",       SUBJECT_ALL,        INPUT_TIMELINE, .visit = visit,
    .finish = finish, .wire = wire_state, .clear = clear, .state_size = sizeof(struct overview)};
