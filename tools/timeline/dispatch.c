#include "tools/timeline/dispatch.h"

#define DISPATCH_MEAN_MAX_NS 100000
#define DISPATCH_MAX_NS 500000
#define DISPATCH_COUNT_MIN 16
#define SAMPLES_MIN 2

struct stretches { /* keyed by the sites of the two calls */
    struct group_key key;
    int64_t count, ns;
    int64_t samples, own_samples; /* the second are on lines of the user's that make no call */
};

static bool may_be_dispatch(const struct call *call)
{
    const struct call *before = call_before(call);
    return call->stretch == STRETCH_HOST_WORK && call->kind != CALL_MPI &&
           before->kind != CALL_MPI && call->start - before->end < DISPATCH_MAX_NS;
}

/* Returns the set of the lines from which calls are made, directly or not. */
static GHashTable *calling_lines(const struct groups *all)
{
    GHashTable *lines = g_hash_table_new(NULL, NULL);
    EACH_POINTER (const struct stretches, stretches, all->all) {
        const struct site *sites[] = {stretches->key.first, stretches->key.second};
        for (size_t i = 0; i < G_N_ELEMENTS(sites); i++)
            for (int level = 0; level <= sites[i]->caller_count; level++)
                g_hash_table_add(lines, (gpointer)site_alone(site_outer(sites[i], level)));
    }
    return lines;
}

static struct stretches *stretches_of(struct groups *all, const struct call *call)
{
    return GROUP(struct stretches, all, call_before(call)->site, call->site);
}

static void count_samples(const struct timeline *timeline, struct groups *all)
{
    g_autoptr(GHashTable) lines = calling_lines(all);
    EACH (const struct call, call, timeline->calls) {
        const struct host_sample *samples;
        guint count = may_be_dispatch(call)
                          ? timeline_samples(timeline, call->thread, call_before(call)->end,
                                             call->start, &samples)
                          : 0;
        while (count-- > 0) {
            const struct site *site = samples[count].site;
            struct stretches *stretches = stretches_of(all, call);
            stretches->samples++;
            stretches->own_samples +=
                site->place.file && !g_hash_table_contains(lines, site_alone(site));
        }
    }
}

/* Without samples, only a call from a library, from Triton or Numba, or from code without lines
 * counts. PyTorch's own profiler makes dispatch slower, so in its traces the mean may be longer. */
static bool are_dispatch(const struct timeline *timeline, const struct stretches *stretches)
{
    const struct site *site = stretches->key.second;
    const bool is_slowed =
        site->framework == FRAMEWORK_PYTORCH && !process_has(timeline->process, HAS_ENDING);
    if (stretches->count < DISPATCH_COUNT_MIN ||
        stretches->ns > (is_slowed ? DISPATCH_MAX_NS : DISPATCH_MEAN_MAX_NS) * stretches->count)
        return false;
    return stretches->samples >= SAMPLES_MIN
               ? 2 * stretches->own_samples < stretches->samples
               : site->library || framework_is_kernel_language(site->framework) ||
                     !site->place.file;
}

void timeline_find_dispatch(struct timeline *timeline)
{
    if (!timeline->work->len)
        return;
    SCOPED(groups) all = {0};
    EACH (const struct call, call, timeline->calls) {
        if (!may_be_dispatch(call))
            continue;
        struct stretches *stretches = stretches_of(&all, call);
        stretches->count++;
        stretches->ns += call->start - call_before(call)->end;
    }
    if (!all.all)
        return;
    count_samples(timeline, &all);
    EACH (struct call, call, timeline->calls)
        if (may_be_dispatch(call) && are_dispatch(timeline, stretches_of(&all, call)))
            call->stretch = STRETCH_SHORT;
}
