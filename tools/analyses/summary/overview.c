/* The few facts about the GPUs that stand above every list of findings. The engine runs this
 * analysis first whenever timelines are read, so the others can use what it leaves in the results.
 */
#include "tools/analyses/analysis.h"
#include "tools/base/arrays.h"
#include "tools/base/units.h"
#include "tools/timeline/idle.h"

#define SHARE_WORTH_MENTIONING 0.1
/* Four ranks that keep a GPU busy wait for each other 75% of the time. */
#define CROWDED_SHARE 0.8

struct overview {
    int processes, gpu_processes, ranks;
    const char *device_name;
    int64_t steady_ns; /* the longest of any process */
    /* Summed over processes and their devices: */
    int64_t device_ns, kernel_ns, nccl_ns;
    int64_t host_ns, mpi_ns; /* of ranks without a device */
    int64_t untimed;
    int64_t idle_ns[IDLE_CAUSE_COUNT];
    GPtrArray *sharers, *on_host; /* struct process */
    struct host_codes *host_codes;
};

static void *start(const struct analysis_context *context)
{
    (void)context;
    struct overview *overview = g_new(struct overview, 1);
    *overview = (struct overview){
        .sharers = g_ptr_array_new(), .on_host = g_ptr_array_new(), .host_codes = host_codes_new()};
    return overview;
}

static void add_slice(void *overview, const struct idle_slice *slice)
{
    ((struct overview *)overview)->idle_ns[slice->cause] += slice->ns;
}

static int64_t time_with(const struct timeline *timeline, const struct device *device,
                         bool and_nccl)
{
    int64_t ns = 0;
    int64_t until = timeline->steady_start;
    EACH (const struct work, work, timeline->work) {
        int64_t end = MIN(work->end, timeline->steady_end);
        if (work->device == device->ordinal && end > until && end > work->start &&
            (work->kind == WORK_KERNEL || (and_nccl && work->kind == WORK_COMMUNICATION))) {
            ns += timeline_shown_ns(timeline, MAX(until, work->start), end);
            until = end;
        }
    }
    return ns;
}

static void add_host_rank(struct overview *overview, const struct timeline *timeline)
{
    overview->host_ns += timeline_steady_ns(timeline);
    EACH (const struct call, call, timeline->calls)
        if (call->kind == CALL_MPI && timeline_is_steady(timeline, call->start))
            overview->mpi_ns += timeline_shown_ns(timeline, call->start, call->end);
}

static void visit(void *state, const struct batch *batch)
{
    struct overview *overview = state;
    const struct timeline *timeline = batch->timeline;
    bool shares = false;
    host_codes_add(overview->host_codes, timeline);
    overview->processes++;
    overview->ranks += timeline->process->rank >= 0;
    overview->untimed += timeline->untimed;
    if (!timeline->devices->len && timeline->process->rank >= 0)
        add_host_rank(overview, timeline);
    overview->gpu_processes += timeline->devices->len > 0;
    overview->steady_ns = MAX(overview->steady_ns, timeline_steady_ns(timeline));
    EACH (const struct device, device, timeline->devices) {
        int64_t kernel_ns = time_with(timeline, device, false);
        overview->device_name = device->name ? device->name : overview->device_name;
        overview->device_ns += timeline_steady_ns(timeline);
        overview->kernel_ns += kernel_ns;
        overview->nccl_ns += time_with(timeline, device, true) - kernel_ns;
        shares |= device->shared != NULL;
    }
    idle_explain(timeline, add_slice, overview);
    if (shares)
        g_ptr_array_add(overview->sharers, (gpointer)timeline->process);
    if (timeline->acc_ran_on_host)
        g_ptr_array_add(overview->on_host, (gpointer)timeline->process);
}

static void tell_steady_state(const struct overview *overview, struct document *document)
{
    double whole = (double)overview->device_ns;
    int64_t others_ns = overview->idle_ns[IDLE_OTHER_PROCESS];
    int64_t idle_ns = 0;
    for (int cause = 0; cause < IDLE_CAUSE_COUNT; cause++)
        idle_ns += overview->idle_ns[cause];
    int64_t copy_ns = overview->device_ns - overview->kernel_ns - overview->nccl_ns - idle_ns;
    g_autoptr(GString) more = g_string_new(NULL);
    if (overview->nccl_ns)
        g_string_append_printf(more, ", NCCL %s",
                               words_share((double)overview->nccl_ns, whole).text);
    if (others_ns)
        g_string_append_printf(more, ", other ranks %s",
                               words_share((double)others_ns, whole).text);
    document_say(document->opening, "Steady state on %s: %s; kernels %s, copies %s, idle %s%s",
                 overview->device_name ? overview->device_name : "the GPU",
                 words_ns((double)overview->steady_ns).text,
                 words_share((double)overview->kernel_ns, whole).text,
                 words_share((double)MAX(copy_ns, 0), whole).text,
                 words_share((double)(idle_ns - others_ns), whole).text, more->str);
}

/* A GPU that idles for a reason with no finding must not pass for a healthy one. */
static void mention_unadvised(const struct overview *overview, struct analysis_results *results)
{
    static const enum idle_cause unadvised[] = {IDLE_LOADING, IDLE_OTHER_CALL,     IDLE_QUEUED,
                                                IDLE_STREAM,  IDLE_DEFAULT_STREAM, IDLE_FINISHED,
                                                IDLE_UNKNOWN};
    for (size_t i = 0; i < G_N_ELEMENTS(unadvised); i++) {
        double ns = (double)overview->idle_ns[unadvised[i]];
        if (ns <= SHARE_WORTH_MENTIONING * (double)overview->device_ns)
            continue;
        results->has_doubts = true;
        document_say(results->document->closing,
                     "Idle time without a finding: %s of steady state is \"%s\"; `warptrace gaps` "
                     "shows more.",
                     words_share(ns, (double)overview->device_ns).text,
                     idle_cause_name(unadvised[i]));
    }
}

static void mention_crowding(const struct overview *overview, struct analysis_results *results)
{
    double ns = (double)overview->idle_ns[IDLE_OTHER_PROCESS];
    if (ns <= CROWDED_SHARE * (double)overview->device_ns)
        return;
    results->has_doubts = true;
    document_say(results->document->closing,
                 "Other ranks hold a rank's GPU for %s of steady state. Switching between them "
                 "has no finding; try fewer ranks for each GPU, or NVIDIA's MPS.",
                 words_share(ns, (double)overview->device_ns).text);
}

static void raise_doubts(const struct overview *overview, struct analysis_results *results)
{
    const struct run *run = results->context->selection->timeline;
    results->has_doubts =
        overview->on_host->len > 0 || overview->ranks < run_leader(run)->world_size;
    EACH (const struct process, process, run->processes)
        results->has_doubts |= !process_is_complete(process);
    results->mpi_share =
        overview->gpu_processes
            ? (double)overview->idle_ns[IDLE_MPI] / (double)MAX(overview->device_ns, 1)
            : MIN(1, (double)overview->mpi_ns / (double)MAX(overview->host_ns, 1));
    if (overview->untimed)
        warnings_add(results->document->warnings, WARNING_INVALID_TIMES,
                     "%s no valid times; what lies near is blamed on nothing",
                     words_of(overview->untimed, "event has", "events have").text);
}

static void overview_tell(const struct overview *overview, struct analysis_results *results)
{
    struct document *document = results->document;
    document->steady_ns = overview->steady_ns;
    json_object_set_new(document->fields, "steady_ns",
                        cell_if(overview->steady_ns, overview->steady_ns));
    results->shares_gpus = overview->sharers->len > 0;
    raise_doubts(overview, results);
    if (overview->gpu_processes)
        tell_steady_state(overview, document);
    else if (overview->steady_ns)
        document_say(document->opening, "Steady state, while MPI was running: %s",
                     words_ns((double)overview->steady_ns).text);
    if (!overview->gpu_processes && overview->processes)
        warnings_add(document->warnings, WARNING_NO_GPU_WORK,
                     "nothing ran on a GPU, so there are no kernels, gaps or "
                     "transfers to judge; `warptrace summary` shows the rest");
    if (analysis_has_verdict(results->context)) {
        mention_unadvised(overview, results);
        mention_crowding(overview, results);
    }
    if (overview->sharers->len) {
        g_autofree char *who = processes_label(overview->sharers);
        warnings_add(document->warnings, WARNING_GPU_SHARED,
                     "%s: sharing a GPU, so one's turn on it does not count as "
                     "another's idle time",
                     who);
    }
    if (overview->on_host->len) {
        g_autofree char *who = processes_label(overview->on_host);
        warnings_add(document->warnings, WARNING_OPENACC_ON_HOST,
                     "%s: OpenACC constructs ran on the host; if that is not meant, check the "
                     "offload flags and ACC_DEVICE_TYPE",
                     who);
    }
}

static void finish(void *state, struct analysis_results *results)
{
    struct overview *overview = state;
    results->host_codes = overview->host_codes;
    if (results->context->selection->timeline)
        overview_tell(overview, results);
    g_ptr_array_unref(overview->sharers);
    g_ptr_array_unref(overview->on_host);
    g_free(overview);
}

const struct analysis overview_analysis = {"overview",     SUBJECT_ALL,    INPUT_TIMELINE,
                                           .start = start, .visit = visit, .finish = finish};
