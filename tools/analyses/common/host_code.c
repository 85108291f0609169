#include "tools/analyses/common/host_code.h"

#include "tools/base/arrays.h"

#define SAMPLES_MIN 2
#define GUILTY_SHARE 0.6     /* of the samples, in a function or in what it calls */
#define COMPUTING_SHARE 0.25 /* of the time; with less the samples miss what takes it */
#define TELLING_NS 50000000  /* of host work, which samples cannot miss */

struct host_codes {
    struct groups all;
    bool has_samples;
};

struct host_codes *host_codes_new(void)
{
    struct host_codes *codes = g_new(struct host_codes, 1);
    *codes = (struct host_codes){groups_new(sizeof(struct host_code)), false};
    return codes;
}

void host_codes_free(struct host_codes *codes)
{
    EACH_POINTER (struct host_code, code, codes->all.all)
        if (code->samples.all)
            groups_clear(&code->samples);
    groups_clear(&codes->all);
    g_free(codes);
}

struct weight { /* keyed by a site and a process, by a function, or by a line in it */
    struct group_key key;
    double ns, depth_ns; /* the second is weighted by how many frames lie below */
};

static void add_sample(struct host_code *code, const struct process *process,
                       const struct host_sample *sample)
{
    if (!code->samples.all)
        code->samples = groups_new(sizeof(struct weight));
    struct weight *weight =
        groups_get(&code->samples, (struct group_key){sample->site, process, 0, 0});
    weight->ns += (double)sample->cpu_ns;
    code->cpu_ns += sample->cpu_ns;
    code->sample_count++;
}

void host_codes_add(struct host_codes *codes, const struct timeline *timeline)
{
    codes->has_samples |= timeline->is_sampled;
    EACH (const struct call, call, timeline->calls) {
        if (call->stretch != STRETCH_HOST_WORK)
            continue;
        const struct call *before = call_before(call);
        struct host_code *code =
            groups_get(&codes->all, (struct group_key){before->site, call->site, 0, 0});
        int64_t ns = call->start - before->end;
        code->ns += ns;
        if (ns > code->longest_ns) {
            code->longest_ns = ns;
            code->range = timeline_range_at(timeline, call->thread, before->end + ns / 2);
        }
        const struct host_sample *samples;
        for (guint i = timeline_samples(timeline, call->thread, before->end, call->start, &samples);
             i-- > 0;)
            add_sample(code, timeline->process, &samples[i]);
    }
}

static void weigh_frames(const struct site *site, double ns, struct groups *functions,
                         struct groups *lines)
{
    for (int level = 0; level <= site->caller_count && site->place.function; level++) {
        const struct site *outer = site_outer(site, level);
        bool recurs = false;
        for (int inner = 0; inner < level; inner++)
            recurs |= site_outer(site, inner)->place.function == outer->place.function;
        if (recurs)
            continue;
        struct weight *function =
            groups_get(functions, (struct group_key){.first = outer->place.function});
        function->ns += ns;
        function->depth_ns += ns * level;
        ((struct weight *)groups_get(lines, (struct group_key){.first = outer}))->ns += ns;
    }
}

/* The innermost function that has most of the samples, and its line with the most. If there are
 * `heavy` processes, the samples of the others count against theirs. */
static void find_guilty_line(struct host_code *code, const GPtrArray *heavy, guint others)
{
    struct groups functions = groups_new(sizeof(struct weight));
    struct groups lines = groups_new(sizeof(struct weight));
    double total = 0;
    EACH_POINTER (const struct weight, sample, code->samples.all) {
        double ns = !heavy || g_ptr_array_find((GPtrArray *)heavy, sample->key.second, NULL)
                        ? sample->ns
                        : -sample->ns * heavy->len / others;
        weigh_frames(sample->key.first, ns, &functions, &lines);
        total += ns;
    }
    const struct weight *guilty = NULL;
    EACH_POINTER (const struct weight, function, functions.all)
        if (total > 0 && function->ns >= GUILTY_SHARE * total &&
            (!guilty || function->depth_ns / function->ns < guilty->depth_ns / guilty->ns))
            guilty = function;
    double most = 0;
    EACH_POINTER (const struct weight, line, lines.all) {
        const struct site *site = line->key.first;
        if (guilty && site->place.function == guilty->key.first &&
            (line->ns > most || (line->ns == most && site->place.line < code->site->place.line))) {
            most = line->ns;
            code->site = site;
            code->function_share = MIN(1, guilty->ns / total);
        }
    }
    groups_clear(&functions);
    groups_clear(&lines);
}

const struct host_code *host_codes_find(struct host_codes *codes, const struct site *from,
                                        const struct site *to)
{
    struct host_code *code = groups_get(&codes->all, (struct group_key){from, to, 0, 0});
    if (code->site)
        return code;
    code->from = from;
    code->to = to;
    sites_meet(&code->from, &code->to);
    code->site = code->from;
    code->identity = (struct group_key){code->from, code->to, 0, 0};
    if (!codes->has_samples || code->ns < TELLING_NS)
        code->ns = MIN(code->ns, code->cpu_ns);
    if (code->sample_count >= SAMPLES_MIN &&
        (double)code->cpu_ns >= COMPUTING_SHARE * (double)code->ns)
        find_guilty_line(code, NULL, 0);
    const struct site *site = code->site;
    if (code->function_share > 0 && site->place.function != code->from->place.function)
        code->identity = (struct group_key){site->place.function,
                                            site_outer(site, site->caller_count > 0), 1, 0};
    return code;
}

struct host_code host_code_excess(const struct host_code *code, const GPtrArray *heavy,
                                  guint others)
{
    struct host_code excess = *code;
    if (code->function_share > 0 && others > 0)
        find_guilty_line(&excess, heavy, others);
    return excess;
}

const char *host_code_remark(const struct host_code *code)
{
    return (double)code->cpu_ns < COMPUTING_SHARE * (double)code->ns
               ? " The host is mostly asleep there or in the system, as for input and output."
               : "";
}

static void append_calls(GString *words, const struct host_code *code)
{
    const struct place *from = &code->from->place;
    const struct place *to = &code->to->place;
    if (!from->file && from->source && !to->file && to->source)
        g_string_append_printf(words, "between %s and %s", from->source,
                               from->source == to->source ? "the next one" : to->source);
    else if (!from->file && !to->file && from->function == to->function)
        g_string_append_printf(words, "between calls from %s", site_label(code->from));
    else if (!from->file && !to->file)
        g_string_append_printf(words, "between calls from %s and %s", site_label(code->from),
                               site_label(code->to));
    else if (site_alone(code->from) == site_alone(code->to))
        g_string_append_printf(words, "between one call at %s and the next",
                               site_label(code->from));
    else if (from->file == to->file && from->file == code->site->place.file)
        g_string_append_printf(words,
                               from->line < to->line
                                   ? "between the calls at lines %d and %d"
                                   : "between the call at line %d and the next, at line %d",
                               from->line, to->line);
    else
        g_string_append_printf(words, "between the calls at %s and %s", site_label(code->from),
                               site_label(code->to));
}

char *host_code_words(const struct host_code *code)
{
    GString *words = g_string_new(NULL);
    if (code->function_share > 0)
        g_string_printf(words, "in %s, ", code->site->place.function);
    append_calls(words, code);
    const struct place *to = &code->to->place;
    if (code->range && !(!to->file && to->source && strstr(to->source, code->range)))
        g_string_append_printf(words, ", in the NVTX range \"%s\"", code->range);
    return g_string_free(words, FALSE);
}

void host_code_blame(const struct host_code *code, struct finding *finding)
{
    const struct place *from = &code->from->place;
    const struct place *to = &code->to->place;
    finding->site = *code->site;
    if (code->site == code->from)
        finding->until = *to;
    json_t *more =
        json_pack("{so so so so so sI so}", "from_file", cell_text(from->file), "from_line",
                  cell_if(from->file, from->line), "until_file", cell_text(to->file), "until_line",
                  cell_if(to->file, to->line), "nvtx_range", cell_text(code->range), "samples",
                  (json_int_t)code->sample_count, "function_share",
                  cell_quotient(code->function_share, code->function_share > 0));
    json_object_update(finding->evidence, more);
    json_decref(more);
}
