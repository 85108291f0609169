/* Runs the detectors on a kernel's profile, and turns their causes into findings. */
#include <math.h>

#include "tools/analyses/kernels/inside.h"

#define EXPLAINS_SYMPTOM 0.7 /* of its saving */

static const struct {
    detector *find;
    bool is_for_libraries; /* and for no other kernels; the user cannot edit a library's code */
} detectors[] = {
    {find_fp64, false},          {find_slow_math, false},     {find_local_memory, false},
    {find_atomics, false},       {find_divergence, false},    {find_idle_warps, false},
    {find_sparse_rounds, false}, {find_reuse, false},         {find_latency, false},
    {find_last_wave, false},     {find_no_tensor_cores, true}};

static int by_saving(gconstpointer a, gconstpointer b)
{
    const struct cause *left = a;
    const struct cause *right = b;
    return COMPARE(right->saving * right->attained.likely, left->saving * left->attained.likely);
}

/* Waiting is what a stall looks like, whatever causes it. So it is a cause of its own only if no
 * other cause explains as much. */
static void drop_symptoms(GArray *causes)
{
    const double explained = causes_explained(causes);
    for (guint i = causes->len; i-- > 0;) {
        const struct cause *cause = &g_array_index(causes, struct cause, i);
        if (cause->is_symptom && explained > EXPLAINS_SYMPTOM * cause->saving)
            g_array_remove_index(causes, i);
    }
}

/* The fix of a serial kernel changes all of it. */
bool inside_may_have_causes(const struct kernel *kernel)
{
    return kernel->ns >= SHORT_LAUNCH_NS * kernel->launches && !kernel_is_serial(kernel);
}

void inside_find_causes(struct inside *inside)
{
    const struct code_profile *profile = &inside->profile;
    const struct kernel *kernel = inside->kernel;
    inside->has_unknown_lanes = divergence_set_lanes(profile);
    if (!inside_may_have_causes(kernel))
        return;
    const bool is_users = !kernel->library || code_op(profile->code, 0)->site->place.file;
    for (size_t i = 0; i < G_N_ELEMENTS(detectors); i++)
        if (detectors[i].is_for_libraries != is_users)
            detectors[i].find(profile, inside->causes);
    drop_symptoms(inside->causes);
    g_array_sort(inside->causes, by_saving);
    EACH (const struct cause, cause, inside->causes) {
        struct profile_line *line = groups_find(&profile->lines, GROUP_KEY(cause->line));
        if (line && !line->finding)
            line->finding = cause->id;
    }
}

/* The causes on one line, which is the key with the finding's id. They have one fix, as in the
 * instances of a template. */
struct shared_cause {
    struct group_key key;
    const struct inside *inside; /* that saves most */
    const struct cause *cause;
    struct totals saving;
    int64_t covered_ns, kernel_count;
};

static void add_finding(struct shared_cause *shared, struct analysis_results *results)
{
    const struct cause *cause = shared->cause;
    const struct kernel *kernel = shared->inside->kernel;
    const struct code_profile *profile = &shared->inside->profile;
    const struct site *launch = totals_site(&shared->saving);
    const char *other_lines =
        kernel->library && !cause->line->place.file ? totals_other_lines(&shared->saving) : "";
    struct finding *finding = totals_finding(&shared->saving, results, cause->id, cause->fix);
    const struct profile_line *line = groups_find(&profile->lines, GROUP_KEY(cause->line));
    finding->site = site_in_kernel(kernel, line ? line->hottest : cause->line,
                                   launch ? launch : site_unknown());
    finding->covered_ns = shared->covered_ns;
    finding->needs = NEEDS_KERNELS | NEEDS_KERNEL_CODE |
                     (profile->has_samples ? NEEDS_KERNEL_SAMPLES : 0) |
                     (kernel->measurements ? NEEDS_MEMORY_PASS : 0);
    finding->attained = cause->attained;
    finding->attained.low *= profile->has_samples ? 1 : 0.8;
    finding->message = g_strdup_printf(
        "In %s, %s.%s%s%s", kernel_words(kernel, shared->kernel_count), cause->why, other_lines,
        profile->has_samples ? "" : " That is an estimate from the memory pass, without samples.",
        kernel_line_hint(kernel, cause->line));
    if (cause->related && cause->related->place.file)
        finding_add_place(finding, cause->related->place, "%s %s.", cause->related_words,
                          site_label(cause->related));
    finding->evidence = OBJECT_OF(
        "kernel", kernel->shape->name, "kernels", shared->kernel_count, "variant", cause->variant,
        "from", bounds_evidence(shared->inside), "samples", (int64_t)profile->code->samples,
        "launches", kernel->launches, "kernel_ns", shared->covered_ns, "kernel_saving_ns",
        llround((double)finding->saving_ns * cause->attained.likely));
}

/* What has the fix for a kernel without lines. A framework has one setting for all its calls. */
static const void *owner_of(const struct kernel *kernel)
{
    const struct site *launch = totals_site(&kernel->time);
    if (!kernel->library)
        return kernel;
    return launch && launch->framework ? AS_POINTER(launch->framework) : launch;
}

void inside_add_findings(const GArray *all, struct analysis_results *results)
{
    SCOPED(groups) lines = {0};
    EACH (const struct inside, inside, all) {
        const struct kernel *kernel = inside->kernel;
        EACH (const struct cause, cause, inside->causes) {
            const void *owner = cause->line->place.file ? NULL : owner_of(kernel);
            struct shared_cause *shared =
                GROUP(struct shared_cause, &lines, cause->line, owner, cause->id);
            if (!shared->cause || cause->saving * (double)kernel->ns >
                                      shared->cause->saving * (double)shared->inside->kernel->ns) {
                shared->inside = inside;
                shared->cause = cause;
            }
            totals_add_scaled(&shared->saving, &kernel->time, cause->saving);
            shared->covered_ns += kernel->ns;
            shared->kernel_count++;
        }
    }
    EACH_POINTER (struct shared_cause, shared, lines.all) {
        if (shared->saving.count)
            add_finding(shared, results);
        totals_clear(&shared->saving);
    }
}
