#include "tools/analyses/summary/overview.h"

#include "tools/base/arrays.h"
#include "tools/base/units.h"
#include "tools/trace/selection.h"

#define SHARE_WORTH_MENTIONING 0.1
/* Four ranks that keep a GPU busy wait for each other 75% of the time. */
#define CROWDED_SHARE 0.8

struct overview overview_new(void)
{
    return (struct overview){.sharers = g_ptr_array_new(), .on_host = g_ptr_array_new()};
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

void overview_add(struct overview *overview, const struct timeline *timeline)
{
    bool shares = false;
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
static void mention_unadvised(const struct overview *overview, struct analysis_context *context)
{
    static const enum idle_cause unadvised[] = {IDLE_LOADING, IDLE_OTHER_CALL,     IDLE_QUEUED,
                                                IDLE_STREAM,  IDLE_DEFAULT_STREAM, IDLE_FINISHED,
                                                IDLE_UNKNOWN};
    for (size_t i = 0; i < G_N_ELEMENTS(unadvised); i++) {
        double ns = (double)overview->idle_ns[unadvised[i]];
        if (ns <= SHARE_WORTH_MENTIONING * (double)overview->device_ns)
            continue;
        context->has_doubts = true;
        document_say(context->document->closing,
                     "Idle time without a finding: %s of steady state is \"%s\"; `warptrace gaps` "
                     "shows more.",
                     words_share(ns, (double)overview->device_ns).text,
                     idle_cause_name(unadvised[i]));
    }
}

static void mention_crowding(const struct overview *overview, struct analysis_context *context)
{
    double ns = (double)overview->idle_ns[IDLE_OTHER_PROCESS];
    if (ns <= CROWDED_SHARE * (double)overview->device_ns)
        return;
    context->has_doubts = true;
    document_say(context->document->closing,
                 "Other ranks hold a rank's GPU for %s of steady state. Switching between them "
                 "has no finding; try fewer ranks for each GPU, or NVIDIA's MPS.",
                 words_share(ns, (double)overview->device_ns).text);
}

static void raise_doubts(const struct overview *overview, struct analysis_context *context)
{
    const struct run *run = context->selection->timeline;
    context->has_doubts =
        overview->on_host->len > 0 || overview->ranks < run_leader(run)->world_size;
    EACH (const struct process, process, run->processes)
        context->has_doubts |= !process_is_complete(process);
    context->mpi_share =
        overview->gpu_processes
            ? (double)overview->idle_ns[IDLE_MPI] / (double)MAX(overview->device_ns, 1)
            : MIN(1, (double)overview->mpi_ns / (double)MAX(overview->host_ns, 1));
    if (overview->untimed)
        document_say(context->document->warnings,
                     "%s no valid times; what lies near is blamed on nothing",
                     words_of(overview->untimed, "event has", "events have").text);
}

void overview_tell(const struct overview *overview, struct analysis_context *context)
{
    struct document *document = context->document;
    document->steady_ns = overview->steady_ns;
    json_object_set_new(document->fields, "steady_ns",
                        cell_if(overview->steady_ns, overview->steady_ns));
    context->shares_gpus = overview->sharers->len > 0;
    raise_doubts(overview, context);
    if (overview->gpu_processes)
        tell_steady_state(overview, document);
    else if (overview->steady_ns)
        document_say(document->opening, "Steady state, while MPI was running: %s",
                     words_ns((double)overview->steady_ns).text);
    if (!overview->gpu_processes && overview->processes)
        document_say(document->warnings, "nothing ran on a GPU, so there are no kernels, gaps or "
                                         "transfers to judge; `warptrace summary` shows the rest");
    if (analysis_has_verdict(context)) {
        mention_unadvised(overview, context);
        mention_crowding(overview, context);
    }
    if (overview->sharers->len) {
        g_autofree char *who = processes_label(overview->sharers);
        document_say(document->warnings,
                     "%s: sharing a GPU, so one's turn on it does not count as "
                     "another's idle time",
                     who);
    }
    if (overview->on_host->len) {
        g_autofree char *who = processes_label(overview->on_host);
        document_say(document->warnings,
                     "%s: OpenACC constructs ran on the host; if that is not meant, check the "
                     "offload flags and ACC_DEVICE_TYPE",
                     who);
    }
}

void overview_clear(struct overview *overview)
{
    g_ptr_array_unref(overview->sharers);
    g_ptr_array_unref(overview->on_host);
}
