#include "tools/analysis/overview.h"

#include "tools/arrays.h"
#include "tools/db/selection.h"
#include "tools/output/units.h"

struct overview overview_new(void)
{
    return (struct overview){.sharers = g_ptr_array_new(), .on_host = g_ptr_array_new()};
}

void overview_add(struct overview *overview, const struct timeline *timeline)
{
    bool shares = false;
    overview->processes++;
    overview->gpu_processes += timeline->steady_end > timeline->steady_start;
    overview->steady_ns = MAX(overview->steady_ns, timeline_steady_ns(timeline));
    EACH (const struct device, device, timeline->devices) {
        overview->device_name = device->name ? device->name : overview->device_name;
        overview->device_ns += timeline_steady_ns(timeline);
        overview->kernel_ns +=
            spans_within(&device->kernels, timeline->steady_start, timeline->steady_end);
        shares |= device->shared != NULL;
    }
    EACH (const struct idle_slice, slice, timeline->idle)
        *(slice->cause == IDLE_OTHER_PROCESS ? &overview->others_ns : &overview->idle_ns) +=
            slice->ns;
    if (shares)
        g_ptr_array_add(overview->sharers, (gpointer)timeline->process);
    if (timeline->acc_ran_on_host)
        g_ptr_array_add(overview->on_host, (gpointer)timeline->process);
}

static void tell_steady_state(const struct overview *overview, struct document *document)
{
    double whole = (double)overview->device_ns;
    int64_t copy_ns =
        overview->device_ns - overview->kernel_ns - overview->idle_ns - overview->others_ns;
    g_autofree char *others =
        overview->others_ns ? g_strdup_printf(", other ranks %s",
                                              words_share((double)overview->others_ns, whole).text)
                            : g_strdup("");
    document_say(document->opening, "Steady state on %s: %s; kernels %s, copies %s, idle %s%s",
                 overview->device_name ? overview->device_name : "the GPU",
                 words_ns((double)overview->steady_ns).text,
                 words_share((double)overview->kernel_ns, whole).text,
                 words_share((double)MAX(copy_ns, 0), whole).text,
                 words_share((double)overview->idle_ns, whole).text, others);
}

void overview_tell(const struct overview *overview, struct document *document)
{
    document->steady_ns = overview->steady_ns;
    json_object_set_new(document->fields, "steady_ns",
                        cell_if(overview->gpu_processes, overview->steady_ns));
    if (overview->gpu_processes)
        tell_steady_state(overview, document);
    else if (overview->processes)
        document_say(document->warnings, "nothing ran on a GPU, so there are no kernels, gaps or "
                                         "transfers to judge; `warptrace summary` shows the rest");
    if (overview->sharers->len) {
        g_autofree char *who = processes_label(overview->sharers);
        document_say(document->warnings,
                     "%s: sharing a GPU, so one's turn on it does not count as "
                     "another's idle time",
                     who);
    }
    if (overview->on_host->len) {
        g_autofree char *who = processes_label(overview->on_host);
        document_say(document->warnings, "%s: OpenACC constructs ran on the host", who);
    }
}

void overview_clear(struct overview *overview)
{
    g_ptr_array_unref(overview->sharers);
    g_ptr_array_unref(overview->on_host);
}
