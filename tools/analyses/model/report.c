/* Describes a prediction in sentences and tables, with the assumptions that it rests on. */
#include <math.h>

#include "tools/analyses/model/model.h"

#define RANKS_SHOWN 4096
#define EFFICIENCY_MIN 0.5 /* at which scaling is said to end */
#define ERROR_WORTH_WARNING 0.1
#define SAME 1.001 /* Numbers within this factor count as equal. */

static const struct {
    const char *id, *words;
} kinds[PART_KINDS] = {{"kernel", "kernels"},
                       {"host", "host code"},
                       {"launch", "starting GPU work"},
                       {"upload", "copies to the GPU"},
                       {"download", "copies to the host"},
                       {"message", "messages"},
                       {"collective", "collectives"},
                       {"gaps", "gaps and waiting"}};

struct report {
    const struct model *model;
    const struct scenario *scenario;
    const struct marker *marker;
    struct document *document;
    struct {
        double least, most;
    } elements, ranks;
};

static const char *size_words(struct size size)
{
    double side = round(pow(size.elements, 1.0 / size.dimensions));
    return size.dimensions > 1 && pow(side, size.dimensions) == size.elements
               ? interned("%.0f^%d", side, size.dimensions)
               : interned("%.10g", size.elements);
}

static bool is_outside(double value, double least, double most)
{
    return value * SAME < least || value > most * SAME;
}

static json_t *cell_ns(double ns)
{
    return json_integer(llround(fmin(ns, 1e18)));
}

static void add_parts(const struct report *report, const struct prediction *prediction)
{
    static const struct column columns[] = {{"ns", "time", UNIT_NS},
                                            {"exposed_ns", "exposed", UNIT_NS},
                                            {"kind", "kind", UNIT_TEXT},
                                            {"count", NULL, UNIT_PLAIN},
                                            {"bytes", "bytes", UNIT_BYTES},
                                            {"latency_ns", "latency", UNIT_NS},
                                            {"bytes_per_second", "rate", UNIT_BYTES_PER_S},
                                            {"size_power", NULL, UNIT_PLAIN},
                                            {"rank_power", NULL, UNIT_PLAIN},
                                            {"fit_error", "error", UNIT_SHARE},
                                            {"name", "name", UNIT_TEXT},
                                            PLACE_COLUMNS};
    static const struct site nowhere;
    json_t *rows = DOCUMENT_TABLE(report->document, "parts", "The parts of a step", columns);
    EACH (const struct term_time, share, prediction->shares) {
        const struct term *term = share->term;
        const struct site *site = term->key.first ? term->key.first : &nowhere;
        TABLE_ADD(
            rows, cell_ns(share->ns), cell_ns(share->exposed_ns), kinds[term->key.kind].id,
            share->count, part_moves_bytes(term->key.kind) ? cell_ns(share->bytes) : json_null(),
            cell_ns(share->latency_ns), cell_quotient(1e9, share->ns_per_byte), term->amount.power,
            term->amount.rank_power, term->error, share->name, PLACE_CELLS(site->place));
    }
    if (prediction->of[PART_GAPS] > 0)
        TABLE_ADD(rows, cell_ns(prediction->of[PART_GAPS]), cell_ns(prediction->of[PART_GAPS]),
                  kinds[PART_GAPS].id, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL,
                  PLACE_CELLS(nowhere.place));
}

/* Returns the largest error, or NAN if no run can show one. */
static double add_fit(const struct report *report)
{
    static const struct column columns[] = {
        {"size", "size", UNIT_TEXT},          {"elements", NULL, UNIT_PLAIN},
        {"ranks", "ranks", UNIT_COUNT},       {"steps", "steps", UNIT_COUNT},
        {"measured_ns", "measured", UNIT_NS}, {"fitted_ns", "fitted", UNIT_NS},
        {"error", "error", UNIT_SHARE},       {"command", NULL, UNIT_TEXT}};
    const struct model *model = report->model;
    json_t *rows =
        DOCUMENT_TABLE(report->document, "runs", "A step in the runs that were fitted", columns);
    double worst = NAN;
    for (const struct sample *sample = model->samples; sample < model->end; sample++) {
        const struct step *step = &sample->step;
        const double fitted =
            model_step_ns(model, &(struct scenario){sample->size, .ranks = step->ranks});
        const double error = step->shares_gpus ? NAN : fabs(fitted / fmax(step->ns, 1) - 1);
        worst = fmax(worst, error);
        TABLE_ADD(rows, size_words(sample->size), sample->size.elements, step->ranks, step->steps,
                  cell_ns(step->ns), cell_ns(fitted), error, run_leader(step->run)->command);
    }
    return worst;
}

/* A fit's errors on its own few runs are too optimistic. So this predicts the largest size, or else
 * the most ranks, from the other runs. Returns NAN if fewer than two runs would be left. */
static double held_out_error(const struct report *report)
{
    const struct model *model = report->model;
    const bool by_size = report->elements.least < report->elements.most;
    g_autoptr(GArray) others = ARRAY_OF(struct sample);
    const struct sample *held = NULL;
    for (const struct sample *sample = model->samples; sample < model->end; sample++) {
        if (by_size ? sample->size.elements < report->elements.most
                    : sample->step.ranks < report->ranks.most)
            g_array_append_vals(others, sample, 1);
        else if (!sample->step.shares_gpus)
            held = sample;
    }
    if (!held || others->len < 2)
        return NAN;
    struct model smaller =
        model_fit((struct sample *)(void *)others->data, others->len, model->split);
    double ns = model_step_ns(&smaller, &(struct scenario){held->size, .ranks = held->step.ranks});
    model_clear(&smaller);
    return fabs(ns / fmax(held->step.ns, 1) - 1);
}

static bool has_part(const struct model *model, enum part_kind kind)
{
    EACH_POINTER (const struct term, term, model->terms.all)
        if (term->key.kind == kind)
            return true;
    return false;
}

/* A collective of one rank shows nothing about communication, but a message to itself does. */
static bool communicates(const struct report *report)
{
    return has_part(report->model, PART_MESSAGE) ||
           (report->ranks.most > 1 && has_part(report->model, PART_COLLECTIVE));
}

/* A slab is at least one plane thick. */
static bool can_split(const struct model *model, struct size size, int ranks)
{
    return ranks <= SAME * (model->split == SPLIT_SLABS && has_part(model, PART_MESSAGE)
                                ? pow(size.elements, 1.0 / size.dimensions)
                                : size.elements);
}

static void add_scaling(const struct report *report)
{
    static const struct column columns[] = {
        {"ranks", "ranks", UNIT_COUNT},           {"step_ns", "step", UNIT_NS},
        {"efficiency", "efficiency", UNIT_SHARE}, {"bottleneck", "bound by", UNIT_TEXT},
        {"weak_step_ns", "weak: step", UNIT_NS},  {"weak_efficiency", "efficiency", UNIT_SHARE},
        {"extrapolated", NULL, UNIT_TEXT},        {"basis", "ranks are", UNIT_TEXT}};
    const struct model *model = report->model;
    json_t *rows = DOCUMENT_TABLE(
        report->document, "scaling",
        "Scaling at this size, and weak scaling: this size for each rank, growing along all axes",
        columns);
    struct scenario scenario = *report->scenario;
    double alone = 0;
    int last_good = 1;
    const char *limit = NULL;
    for (scenario.ranks = 1; scenario.ranks <= MAX(RANKS_SHOWN, report->scenario->ranks);
         scenario.ranks *= 2) {
        struct scenario weak = scenario;
        weak.size.elements *= scenario.ranks;
        const struct prediction strong = model_predict(model, &scenario);
        const double weak_ns = model_step_ns(model, &weak);
        const bool fits = can_split(model, scenario.size, scenario.ranks);
        const bool weak_fits = can_split(model, weak.size, scenario.ranks);
        const bool is_new = is_outside(scenario.ranks, report->ranks.least, report->ranks.most);
        alone = scenario.ranks == 1 ? strong.ns : alone;
        if (!limit && fits && alone >= EFFICIENCY_MIN * scenario.ranks * strong.ns)
            last_good = scenario.ranks;
        else if (!limit)
            limit = !fits ? "the number of planes, since a slab needs one"
                    : strong.bound == PART_KERNEL || strong.bound == PART_HOST
                        ? "latency and work that is not shared"
                        : kinds[strong.bound].words;
        TABLE_ADD(rows, scenario.ranks, fits ? cell_ns(strong.ns) : json_null(),
                  cell_quotient(alone, fits * scenario.ranks * strong.ns),
                  fits ? kinds[strong.bound].id : NULL, weak_fits ? cell_ns(weak_ns) : json_null(),
                  cell_quotient(alone, weak_fits * weak_ns), json_boolean(is_new),
                  is_new ? "extrapolated" : "as traced");
        g_array_unref(strong.shares);
    }
    if (has_part(model, PART_MESSAGE))
        document_say(report->document->closing,
                     "Each rank is taken to hold a %s of the problem; --split changes that.",
                     model->split == SPLIT_SLABS ? "slab" : "block");
    OBJECT_ADD(report->document->fields, "scaling_ends_at", cell_if(limit, last_good));
    if (limit)
        document_say(
            report->document->closing,
            "Scaling ends at %s, the last with an efficiency of %.0f%% or more. The limit: %s.",
            words_of(last_good, "rank", "ranks").text, 100 * EFFICIENCY_MIN, limit);
    else
        document_say(report->document->closing, "The efficiency stays above %.0f%% up to %s.",
                     100 * EFFICIENCY_MIN, words_of(last_good, "rank", "ranks").text);
}

static void add_extrapolation(const struct report *report)
{
    const struct scenario *scenario = report->scenario;
    const double elements = scenario->size.elements;
    const bool is_larger = elements > report->elements.most;
    const char *size =
        interned("the size, to %.4g times the %s",
                 elements / (is_larger ? report->elements.most : report->elements.least),
                 is_larger ? "largest" : "smallest");
    const struct {
        bool applies;
        const char *id, *words;
    } ways[] = {
        {is_outside(elements, report->elements.least, report->elements.most), "size", size},
        {is_outside(scenario->ranks, report->ranks.least, report->ranks.most), "ranks",
         "the ranks"},
        {scenario->memory_rate > 0, "memory", "the memory, taking all kernels to be bound by it"},
        {scenario->link_rate > 0, "link", "the link"},
        {scenario->network_rate > 0 || scenario->network_latency_ns > 0, "network", "the network"},
    };
    json_t *ids = json_array();
    g_autoptr(GString) words = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(ways); i++) {
        if (ways[i].applies) {
            json_array_append_new(ids, json_string(ways[i].id));
            g_string_append_printf(words, "%s%s", words->len ? "; " : "Extrapolated in ",
                                   ways[i].words);
        }
    }
    json_object_set_new(report->document->fields, "extrapolated", ids);
    document_say(report->document->opening, "%s",
                 words->len ? words->str : "Within the range of the runs");
}

static void warn_of_assumptions(const struct report *report)
{
    const struct model *model = report->model;
    const struct scenario *scenario = report->scenario;
    const struct step *first = &model->samples[0].step;
    bool shares = false, spans_hosts = false, mixes_gpus = false, counts_differ = false;
    for (const struct sample *sample = model->samples; sample < model->end; sample++) {
        shares |= sample->step.shares_gpus;
        counts_differ |= sample->step.steps != first->steps;
        spans_hosts |= sample->step.spans_hosts;
        mixes_gpus |= sample->step.device != first->device;
    }
    const struct {
        bool applies;
        const char *text;
    } assumptions[] = {
        {report->elements.least == report->elements.most &&
             is_outside(scenario->size.elements, report->elements.least, report->elements.most),
         "all runs have one size, so compute is taken to grow with the volume and halos with the "
         "surface; record three sizes"},
        {shares, "ranks shared a GPU, so the gaps between their operations could not be fitted; "
                 "the model gives each rank a GPU of its own"},
        {mixes_gpus, "the runs are from different kinds of device; fit runs from one, and give "
                     "--memory-bandwidth for another"},
        {communicates(report) && !spans_hosts && scenario->network_rate == 0,
         "all messages stayed within one host; for a cluster, give --network-bandwidth and "
         "--network-latency"},
        {has_part(model, PART_MESSAGE) && report->ranks.most == 2,
         "on two ranks none has a neighbour on both sides, so halos on more may be twice as large; "
         "add a run on four"},
        {counts_differ && report->marker->kind != MARKER_RANGE,
         "the runs seem to differ in their steps; if they do not, put an NVTX range round each "
         "step"},
        {!can_split(model, scenario->size, scenario->ranks),
         interned("this size cannot be cut into %d slabs; if the program cuts along all axes, give "
                  "--split blocks",
                  scenario->ranks)}};
    for (size_t i = 0; i < G_N_ELEMENTS(assumptions); i++)
        if (assumptions[i].applies)
            warnings_add(report->document->warnings, WARNING_MODEL_ASSUMPTION, "%s",
                         assumptions[i].text);
}

static void add_errors(const struct report *report, double fit_error)
{
    const double held_out = held_out_error(report);
    OBJECT_ADD(report->document->fields, "fit_error", fit_error, "held_out_error", held_out);
    if (!isnan(held_out))
        document_say(report->document->opening,
                     "The fit is off by up to %s on its own runs, and by %s on the largest when "
                     "that is left out",
                     words_share(fit_error, 1).text, words_share(held_out, 1).text);
    else
        document_say(report->document->opening, "The fit cannot be tested: that takes three sizes "
                                                "or rank counts, and ranks that share no GPU");
    if (fmax(fit_error, held_out) > ERROR_WORTH_WARNING)
        warnings_add(report->document->warnings, WARNING_MODEL_POOR_FIT,
                     "the model fits these runs poorly; check the sizes, and use runs that are too "
                     "large for the caches");
}

void model_report(const struct model *model, const struct scenario *scenario, int64_t steps,
                  const struct marker *marker, struct document *document)
{
    struct report report = {model, scenario, marker, document, {INFINITY, 0}, {INFINITY, 0}};
    for (const struct sample *sample = model->samples; sample < model->end; sample++) {
        report.elements.least = fmin(report.elements.least, sample->size.elements);
        report.elements.most = fmax(report.elements.most, sample->size.elements);
        report.ranks.least = fmin(report.ranks.least, sample->step.ranks);
        report.ranks.most = fmax(report.ranks.most, sample->step.ranks);
    }
    struct prediction prediction = model_predict(model, scenario);
    OBJECT_ADD(document->fields, "elements", scenario->size.elements, "ranks", scenario->ranks,
               "steps", steps, "step_ns", cell_ns(prediction.ns), "predicted_ns",
               cell_ns(prediction.ns * (double)steps), "bottleneck", kinds[prediction.bound].id,
               "split", model->split == SPLIT_SLABS ? "slabs" : "blocks");
    document_say(document->opening, "Size %s on %s: %s a step, %s for %s, bound by %s",
                 size_words(scenario->size), words_of(scenario->ranks, "rank", "ranks").text,
                 words_ns(prediction.ns).text, words_ns(prediction.ns * (double)steps).text,
                 words_of(steps, "step", "steps").text, kinds[prediction.bound].words);
    document_say(document->opening, "Fitted to %s%s%s; a step is one %s %s",
                 words_of((int64_t)model->count, "run", "runs").text,
                 model->samples[0].step.device ? " on " : "",
                 model->samples[0].step.device ? model->samples[0].step.device : "",
                 marker->kind == MARKER_KERNEL  ? "launch of"
                 : marker->kind == MARKER_RANGE ? "NVTX range"
                                                : "call of",
                 marker->name);
    add_extrapolation(&report);
    add_parts(&report, &prediction);
    add_errors(&report, add_fit(&report));
    warn_of_assumptions(&report);
    if (communicates(&report))
        add_scaling(&report);
    else if (scenario->ranks > 1 || scenario->network_rate > 0 || scenario->network_latency_ns > 0)
        warnings_add(document->warnings, WARNING_MODEL_ASSUMPTION,
                     "no run has messages, so communication is taken to be "
                     "free; add a run on several ranks");
    else
        document_say(document->closing, "For scaling, add a run in which ranks exchange messages.");
    g_array_unref(prediction.shares);
}
