/* Makes the uncoalesced-access and bank-conflict findings. */
#include "tools/analyses/memory/advice.h"
#include "tools/analyses/memory/kernels.h"
#include "tools/analyses/memory/sketch.h"
#include "tools/base/arrays.h"
#include "tools/base/units.h"

#define LINES_NAMED 6

/* Keyed by the worst line and its pattern. Kernels that share both, as instances of one template
 * do, share the fix. */
struct common_fault {
    struct group_key key;
    const struct fault *fault; /* the one with the largest saving */
    int kernel_count;
    int64_t saving_ns;
    struct remedy remedy;
    bool is_notable;
};

static const struct place *place_of(const struct line *line)
{
    return &((const struct site *)line->key.second)->place;
}

static int by_excess(gconstpointer a, gconstpointer b)
{
    const struct line *left = *(const struct line *const *)a;
    const struct line *right = *(const struct line *const *)b;
    int order = COMPARE(right->traffic.excess, left->traffic.excess);
    return order ? order : COMPARE(place_of(left)->line, place_of(right)->line);
}

static void append_other_lines(GString *message, const struct fault *fault)
{
    g_autoptr(GHashTable) named = g_hash_table_new(NULL, NULL);
    g_hash_table_add(named, (gpointer)site_alone(fault->worst.site));
    guint others = 0;
    EACH_POINTER (const struct line, line, fault->lines) {
        if (!place_of(line)->file || !g_hash_table_add(named, (gpointer)line->key.second) ||
            ++others > LINES_NAMED)
            continue;
        g_string_append(message, others == 1 ? " Other lines like it: " : ", ");
        if (place_of(line)->file == fault->worst.site->place.file)
            g_string_append_printf(message, "%d", place_of(line)->line);
        else
            g_string_append(message, site_label(line->key.second));
    }
    if (others > LINES_NAMED)
        g_string_append_printf(message, " and %u more", others - LINES_NAMED);
    if (others)
        g_string_append_c(message, '.');
}

static char *describe(const struct common_fault *common)
{
    const struct kernel *kernel = common->fault->key.first;
    const struct instruction *worst = &common->fault->worst;
    const struct traffic *traffic = &worst->traffic;
    g_autofree char *cause = advice_cause(worst, kernel->is_openacc);
    GString *message = g_string_new(NULL);
    g_string_printf(message, "In %s%s kernel %s", kernel->library ? kernel->library : "the",
                    kernel->library ? "'s" : "", kernel->shape->short_name);
    if (common->kernel_count > 1)
        g_string_append_printf(message, " and %s like it",
                               words_of(common->kernel_count - 1, "other", "others").text);
    g_string_append_printf(
        message,
        worst->space == SPACE_SHARED
            ? ", a warp's %s takes %.3g turns at shared memory where %.3g would do: %s."
            : ", a warp's %s touches %.3g sectors of 32 bytes where %.3g would do: %s.",
        op_name(worst->op), traffic->sectors / traffic->requests,
        (traffic->sectors - traffic->excess) / traffic->requests, cause);
    if (!worst->site->place.file && !kernel->library)
        g_string_append_printf(message, " To see the line, compile with %s.",
                               kernel->is_openacc ? "-g (GCC) or -gpu=lineinfo (NVHPC)"
                                                  : "nvcc -lineinfo");
    append_other_lines(message, common->fault);
    return g_string_free(message, FALSE);
}

/* Adds the array to the finding, and returns it for the evidence. */
static json_t *tell_array(struct finding *finding, const struct instruction *worst)
{
    if (!worst->array_bytes)
        return json_null();
    const struct place place = worst->array_site ? worst->array_site->place : (struct place){0};
    g_autofree char *name = advice_array_name(place.source);
    const char *caller = worst->array_site ? site_caller_label(worst->array_site) : NULL;
    struct words size = words_bytes((double)worst->array_bytes);
    if (!worst->array_site)
        finding_mention(finding, place, "The array is a __device__ variable.");
    else
        finding_mention(finding, place, "The array%s%s lies in the %s allocated %s %s%s%s.",
                        name ? " " : "", name ? name : "", size.text, place.file ? "at" : "in",
                        site_label(worst->array_site), caller ? ", called from " : "",
                        caller ? caller : "");
    return json_pack("{so so so so so sI}", "name", cell_text(name), "function",
                     cell_text(place.function), "file", cell_text(place.file), "line",
                     cell_if(place.file, place.line), "source", cell_text(place.source), "bytes",
                     (json_int_t)worst->array_bytes);
}

static json_t *lines_of(const struct fault *fault)
{
    json_t *lines = json_array();
    EACH_POINTER (const struct line, line, fault->lines)
        json_array_append_new(lines, json_pack("{so so ss sI sI sI}", "file",
                                               cell_text(place_of(line)->file), "line",
                                               cell_if(place_of(line)->file, place_of(line)->line),
                                               "op", op_name(line->key.detail), "requests",
                                               (json_int_t)line->traffic.requests, "sectors",
                                               (json_int_t)line->traffic.sectors, "ideal_sectors",
                                               (json_int_t)line->traffic.ideal));
    return lines;
}

static struct site site_for(const struct fault *fault)
{
    const struct kernel *kernel = fault->key.first;
    const struct site *launch = fault->launch_site;
    if (kernel->library && !fault->worst.site->place.file)
        return *launch;
    struct site site = fault->worst.site->place.file
                           ? *fault->worst.site
                           : (struct site){.place.function = kernel->shape->short_name};
    for (int i = -1; i < launch->caller_count && site.caller_count < SITE_CALLERS; i++)
        if (i >= 0 || launch->place.file)
            site.callers[site.caller_count++] = i < 0 ? launch->place : launch->callers[i];
    return site;
}

static void add_finding(struct common_fault *common, struct analysis_results *results)
{
    const struct fault *fault = common->fault;
    const struct kernel *kernel = fault->key.first;
    const struct instruction *worst = &fault->worst;
    bool is_timed = fault->saving.processes != NULL;
    struct finding finding = tally_finding(
        is_timed ? &fault->saving : &fault->measured, results,
        worst->space == SPACE_SHARED ? FINDING_BANK_CONFLICT : FINDING_UNCOALESCED_ACCESS);
    g_ptr_array_sort(fault->lines, by_excess);
    finding.site = site_for(fault);
    finding.saving_ns = is_timed ? common->saving_ns : SAVING_UNKNOWN;
    finding.is_measured = true;
    /* A library's authors have weighed its waste, but PyTorch's follows from the user's tensors. */
    bool is_the_user_s = !kernel->library || (worst->space == SPACE_GLOBAL &&
                                              g_str_has_prefix(kernel->library, "libtorch"));
    finding.is_minor = !common->is_notable || !is_the_user_s ||
                       (!is_timed && results->context->selection->timeline);
    finding.message = describe(common);
    finding.fix = kernel->library ? g_strdup("Pass the library contiguous, aligned arrays, with "
                                             "the index that it walks as the fastest.")
                                  : advice_fix(worst, kernel->is_openacc);
    finding.sketch = sketch_text(worst, results->context->shows_all);
    finding.evidence =
        json_pack("{so si ss ss so so so so so so so}", "kernel", cell_text(kernel->shape->name),
                  "kernels", common->kernel_count, "op", op_name(worst->op), "pattern",
                  pattern_name(worst->pattern.kind), "stride_bytes",
                  cell_if(worst->pattern.stride, (int64_t)worst->pattern.stride),
                  "sectors_over_ideal", cell_quotient(fault->traffic.sectors, fault->traffic.ideal),
                  "launches", cell_if(kernel->launches, kernel->launches), "kernel_ns",
                  cell_if(kernel->launches, kernel->ns), "array", tell_array(&finding, worst),
                  "warp", sketch_json(worst), "lines", lines_of(fault));
    json_object_set_new(finding.evidence, "kernel_saving_ns", cell_if(is_timed, common->saving_ns));
    analysis_add(results, finding, &common->remedy);
}

void faults_add_findings(const struct kernels *kernels, struct analysis_results *results)
{
    struct groups commons = groups_new(sizeof(struct common_fault));
    EACH_POINTER (struct fault, fault, kernels->faults.all) {
        const struct instruction *worst = &fault->worst;
        struct common_fault *common = groups_get(
            &commons, (struct group_key){site_alone(worst->site),
                                         worst->site->place.file ? NULL : fault->key.first,
                                         worst->space, worst->pattern.kind});
        int64_t saving_ns = fault->saving.total_ns;
        if (!common->fault || saving_ns > common->fault->saving.total_ns)
            common->fault = fault;
        remedy_take(&common->remedy, &fault->saving.remedy);
        common->kernel_count++;
        common->saving_ns += saving_ns;
        common->is_notable |= fault->is_notable;
    }
    EACH_POINTER (struct common_fault, common, commons.all)
        add_finding(common, results);
    groups_clear(&commons);
}
