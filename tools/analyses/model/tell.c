/* Puts a prediction into words and tables, with all that it rests on. */
#include <math.h>

#include "tools/analyses/model/model.h"
#include "tools/base/arrays.h"
#include "tools/base/units.h"

#define RANKS_SHOWN 4096
#define EFFICIENCY_MIN 0.5 /* at which scaling is said to end */
#define ERROR_WORTH_WARNING 0.1
#define SAME 1.001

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

struct telling {
    const struct model *model;
    const struct scenario *scenario;
    const struct anchor *anchor;
    struct document *document;
    struct {
        double least, most;
    } elements, ranks;
};

static struct words size_words(struct size size)
{
    struct words words;
    double side = round(pow(size.elements, 1.0 / size.dimensions));
    if (size.dimensions > 1 && pow(side, size.dimensions) == size.elements)
        g_snprintf(words.text, sizeof words.text, "%.0f^%d", side, size.dimensions);
    else
        g_snprintf(words.text, sizeof words.text, "%.10g", size.elements);
    return words;
}

static bool is_outside(double value, double least, double most)
{
    return value * SAME < least || value > most * SAME;
}

static json_t *cell_ns(double ns)
{
    return json_integer(llround(fmin(ns, 1e18)));
}

static json_t *cell_error(double error)
{
    return isnan(error) ? json_null() : json_real(error);
}

static void tell_parts(const struct telling *telling, const struct prediction *prediction)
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
    json_t *rows = DOCUMENT_TABLE(telling->document, "parts", "The parts of a step", columns);
    EACH (const struct share, share, prediction->shares) {
        const struct term *term = share->term;
        const struct site *site = term->key.first ? term->key.first : &nowhere;
        TABLE_ADD(rows, cell_ns(share->ns), cell_ns(share->exposed_ns),
                  cell_text(kinds[term->key.kind].id), json_real(share->count),
                  part_moves_bytes(term->key.kind) ? cell_ns(share->bytes) : json_null(),
                  cell_ns(share->latency_ns), cell_quotient(1e9, share->ns_per_byte),
                  json_real(term->amount.power), json_real(term->amount.rank_power),
                  json_real(term->error), cell_text(share->name), PLACE_CELLS(site->place));
    }
    if (prediction->of[PART_GAPS] > 0)
        TABLE_ADD(rows, cell_ns(prediction->of[PART_GAPS]), cell_ns(prediction->of[PART_GAPS]),
                  cell_text(kinds[PART_GAPS].id), json_null(), json_null(), json_null(),
                  json_null(), json_null(), json_null(), json_null(), json_null(),
                  PLACE_CELLS(nowhere.place));
}

/* Returns the largest error, or NAN if no run can show one. */
static double tell_fit(const struct telling *telling)
{
    static const struct column columns[] = {
        {"size", "size", UNIT_TEXT},          {"elements", NULL, UNIT_PLAIN},
        {"ranks", "ranks", UNIT_COUNT},       {"steps", "steps", UNIT_COUNT},
        {"measured_ns", "measured", UNIT_NS}, {"fitted_ns", "fitted", UNIT_NS},
        {"error", "error", UNIT_SHARE},       {"command", NULL, UNIT_TEXT}};
    const struct model *model = telling->model;
    json_t *rows =
        DOCUMENT_TABLE(telling->document, "runs", "A step in the runs that were fitted", columns);
    double worst = NAN;
    for (const struct sample *sample = model->samples; sample < model->samples + model->count;
         sample++) {
        const struct step *step = &sample->step;
        const double fitted =
            model_step_ns(model, &(struct scenario){sample->size, .ranks = step->ranks});
        const double error = step->shares_gpus ? NAN : fabs(fitted / fmax(step->ns, 1) - 1);
        worst = fmax(worst, error);
        TABLE_ADD(rows, cell_text(size_words(sample->size).text), json_real(sample->size.elements),
                  json_integer(step->ranks), json_integer(step->steps), cell_ns(step->ns),
                  cell_ns(fitted), cell_error(error), cell_text(run_leader(step->run)->command));
    }
    return worst;
}

/* A fit to a few runs is flattered by its own errors. So the largest size, or else the most ranks,
 * is predicted from the others. NAN if fewer than two would be left. */
static double held_out_error(const struct telling *telling)
{
    const struct model *model = telling->model;
    const bool by_size = telling->elements.least < telling->elements.most;
    g_autoptr(GArray) others = ARRAY_OF(struct sample);
    const struct sample *held = NULL;
    for (const struct sample *sample = model->samples; sample < model->samples + model->count;
         sample++) {
        if (by_size ? sample->size.elements < telling->elements.most
                    : sample->step.ranks < telling->ranks.most)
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

/* A collective of one rank tells nothing, but a message to itself does. */
static bool communicates(const struct telling *telling)
{
    return has_part(telling->model, PART_MESSAGE) ||
           (telling->ranks.most > 1 && has_part(telling->model, PART_COLLECTIVE));
}

/* A slab is at least one plane thick. */
static bool can_split(const struct model *model, struct size size, int ranks)
{
    return ranks <= SAME * (model->split == SPLIT_SLABS && has_part(model, PART_MESSAGE)
                                ? pow(size.elements, 1.0 / size.dimensions)
                                : size.elements);
}

static void tell_scaling(const struct telling *telling)
{
    static const struct column columns[] = {
        {"ranks", "ranks", UNIT_COUNT},           {"step_ns", "step", UNIT_NS},
        {"efficiency", "efficiency", UNIT_SHARE}, {"bottleneck", "bound by", UNIT_TEXT},
        {"weak_step_ns", "weak: step", UNIT_NS},  {"weak_efficiency", "efficiency", UNIT_SHARE},
        {"extrapolated", NULL, UNIT_TEXT},        {"basis", "ranks are", UNIT_TEXT}};
    const struct model *model = telling->model;
    json_t *rows = DOCUMENT_TABLE(
        telling->document, "scaling",
        "Scaling at this size, and weak scaling: this size for each rank, growing along all axes",
        columns);
    struct scenario scenario = *telling->scenario;
    double alone = 0;
    int last_good = 1;
    const char *limit = NULL;
    for (scenario.ranks = 1; scenario.ranks <= MAX(RANKS_SHOWN, telling->scenario->ranks);
         scenario.ranks *= 2) {
        struct scenario weak = scenario;
        weak.size.elements *= scenario.ranks;
        const struct prediction strong = model_predict(model, &scenario);
        const double weak_ns = model_step_ns(model, &weak);
        const bool fits = can_split(model, scenario.size, scenario.ranks);
        const bool weak_fits = can_split(model, weak.size, scenario.ranks);
        const bool is_new = is_outside(scenario.ranks, telling->ranks.least, telling->ranks.most);
        alone = scenario.ranks == 1 ? strong.ns : alone;
        if (!limit && fits && alone >= EFFICIENCY_MIN * scenario.ranks * strong.ns)
            last_good = scenario.ranks;
        else if (!limit)
            limit = !fits ? "the number of planes, since a slab needs one"
                    : strong.bound == PART_KERNEL || strong.bound == PART_HOST
                        ? "latency and work that is not shared"
                        : kinds[strong.bound].words;
        TABLE_ADD(rows, json_integer(scenario.ranks), fits ? cell_ns(strong.ns) : json_null(),
                  cell_quotient(alone, fits * scenario.ranks * strong.ns),
                  cell_text(fits ? kinds[strong.bound].id : NULL),
                  weak_fits ? cell_ns(weak_ns) : json_null(),
                  cell_quotient(alone, weak_fits * weak_ns), json_boolean(is_new),
                  cell_text(is_new ? "extrapolated" : "as traced"));
        g_array_unref(strong.shares);
    }
    if (has_part(model, PART_MESSAGE))
        document_say(telling->document->closing,
                     "Each rank is taken to hold a %s of the problem; --split changes that.",
                     model->split == SPLIT_SLABS ? "slab" : "block");
    json_object_set_new(telling->document->fields, "scaling_ends_at", cell_if(limit, last_good));
    if (limit)
        document_say(
            telling->document->closing,
            "Scaling ends at %s, the last with an efficiency of %.0f%% or more. The limit: %s.",
            words_of(last_good, "rank", "ranks").text, 100 * EFFICIENCY_MIN, limit);
    else
        document_say(telling->document->closing, "The efficiency stays above %.0f%% up to %s.",
                     100 * EFFICIENCY_MIN, words_of(last_good, "rank", "ranks").text);
}

static void tell_extrapolation(const struct telling *telling)
{
    const struct scenario *scenario = telling->scenario;
    const double elements = scenario->size.elements;
    const bool is_larger = elements > telling->elements.most;
    g_autofree char *size =
        g_strdup_printf("the size, to %.4g times the %s",
                        elements / (is_larger ? telling->elements.most : telling->elements.least),
                        is_larger ? "largest" : "smallest");
    const struct {
        bool applies;
        const char *id, *words;
    } ways[] = {
        {is_outside(elements, telling->elements.least, telling->elements.most), "size", size},
        {is_outside(scenario->ranks, telling->ranks.least, telling->ranks.most), "ranks",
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
    json_object_set_new(telling->document->fields, "extrapolated", ids);
    document_say(telling->document->opening, "%s",
                 words->len ? words->str : "Within the range of the runs");
}

static void warn_of_gaps(const struct telling *telling)
{
    const struct model *model = telling->model;
    const struct scenario *scenario = telling->scenario;
    GArray *warnings = telling->document->warnings;
    bool shares = false, spans_hosts = false, mixes_gpus = false, counts_differ = false;
    for (size_t i = 0; i < model->count; i++) {
        shares |= model->samples[i].step.shares_gpus;
        counts_differ |= model->samples[i].step.steps != model->samples[0].step.steps;
        spans_hosts |= model->samples[i].step.hosts > 1;
        mixes_gpus |= model->samples[i].step.device != model->samples[0].step.device;
    }
    if (telling->elements.least == telling->elements.most &&
        is_outside(scenario->size.elements, telling->elements.least, telling->elements.most))
        warnings_add(warnings, WARNING_MODEL_ASSUMPTION,
                     "all runs have one size, so compute is taken to grow with the "
                     "volume and halos with the surface; record three sizes");
    if (shares)
        warnings_add(warnings, WARNING_MODEL_ASSUMPTION,
                     "ranks shared a GPU, so the gaps between their operations could not "
                     "be fitted; the model gives each rank a GPU of its own");
    if (mixes_gpus)
        warnings_add(warnings, WARNING_MODEL_ASSUMPTION,
                     "the runs are from different kinds of device; fit runs from one, and "
                     "give --memory-bandwidth for another");
    if (communicates(telling) && !spans_hosts && scenario->network_rate == 0)
        warnings_add(warnings, WARNING_MODEL_ASSUMPTION,
                     "all messages stayed within one host; for a cluster, give "
                     "--network-bandwidth and --network-latency");
    if (has_part(model, PART_MESSAGE) && telling->ranks.most == 2)
        warnings_add(warnings, WARNING_MODEL_ASSUMPTION,
                     "on two ranks none has a neighbour on both sides, so halos on more "
                     "may be twice as large; add a run on four");
    if (counts_differ && telling->anchor->kind != ANCHOR_RANGE)
        warnings_add(warnings, WARNING_MODEL_ASSUMPTION,
                     "the runs seem to differ in their steps; if they do not, put an "
                     "NVTX range round each step");
    if (!can_split(model, scenario->size, scenario->ranks))
        warnings_add(warnings, WARNING_MODEL_ASSUMPTION,
                     "this size cannot be cut into %d slabs; if the program cuts along all axes, "
                     "give --split blocks",
                     scenario->ranks);
}

static void tell_errors(const struct telling *telling, double fit_error)
{
    const double held_out = held_out_error(telling);
    json_t *fields = telling->document->fields;
    json_object_set_new(fields, "fit_error", cell_error(fit_error));
    json_object_set_new(fields, "held_out_error", cell_error(held_out));
    if (!isnan(held_out))
        document_say(telling->document->opening,
                     "The fit is off by up to %s on its own runs, and by %s on the largest when "
                     "that is left out",
                     words_share(fit_error, 1).text, words_share(held_out, 1).text);
    else
        document_say(telling->document->opening, "The fit cannot be tested: that takes three sizes "
                                                 "or rank counts, and ranks that share no GPU");
    if (fmax(fit_error, held_out) > ERROR_WORTH_WARNING)
        warnings_add(telling->document->warnings, WARNING_MODEL_POOR_FIT,
                     "the model fits these runs poorly; check the sizes, and use runs that are too "
                     "large for the caches");
}

void model_tell(const struct model *model, const struct scenario *scenario, int64_t steps,
                const struct anchor *anchor, struct document *document)
{
    struct telling telling = {model, scenario, anchor, document, {INFINITY, 0}, {INFINITY, 0}};
    for (const struct sample *sample = model->samples; sample < model->samples + model->count;
         sample++) {
        telling.elements.least = fmin(telling.elements.least, sample->size.elements);
        telling.elements.most = fmax(telling.elements.most, sample->size.elements);
        telling.ranks.least = fmin(telling.ranks.least, sample->step.ranks);
        telling.ranks.most = fmax(telling.ranks.most, sample->step.ranks);
    }
    struct prediction prediction = model_predict(model, scenario);
    json_decref(document->fields);
    document->fields = json_pack(
        "{sf si sI so so ss ss}", "elements", scenario->size.elements, "ranks", scenario->ranks,
        "steps", (json_int_t)steps, "step_ns", cell_ns(prediction.ns), "predicted_ns",
        cell_ns(prediction.ns * (double)steps), "bottleneck", kinds[prediction.bound].id, "split",
        model->split == SPLIT_SLABS ? "slabs" : "blocks");
    document_say(document->opening, "Size %s on %s: %s a step, %s for %s, bound by %s",
                 size_words(scenario->size).text, words_of(scenario->ranks, "rank", "ranks").text,
                 words_ns(prediction.ns).text, words_ns(prediction.ns * (double)steps).text,
                 words_of(steps, "step", "steps").text, kinds[prediction.bound].words);
    document_say(document->opening, "Fitted to %s%s%s; a step is one %s %s",
                 words_of((int64_t)model->count, "run", "runs").text,
                 model->samples[0].step.device ? " on " : "",
                 model->samples[0].step.device ? model->samples[0].step.device : "",
                 anchor->kind == ANCHOR_KERNEL  ? "launch of"
                 : anchor->kind == ANCHOR_RANGE ? "NVTX range"
                                                : "call of",
                 anchor->name);
    tell_extrapolation(&telling);
    tell_parts(&telling, &prediction);
    tell_errors(&telling, tell_fit(&telling));
    warn_of_gaps(&telling);
    if (communicates(&telling))
        tell_scaling(&telling);
    else if (scenario->ranks > 1 || scenario->network_rate > 0 || scenario->network_latency_ns > 0)
        warnings_add(document->warnings, WARNING_MODEL_ASSUMPTION,
                     "no run has messages, so communication is taken to be "
                     "free; add a run on several ranks");
    else
        document_say(document->closing, "For scaling, add a run in which ranks exchange messages.");
    g_array_unref(prediction.shares);
}
