/* Composes a step from the model's terms. */
#include <math.h>

#include "tools/analyses/model/model.h"

/* Programs take other paths on one rank than on several, and libraries choose kernels by size. So a
 * predicted step has the parts of the most similar run. */
static const struct sample *nearest_sample(const struct model *model,
                                           const struct scenario *scenario)
{
    const struct sample *nearest = model->samples;
    double least = INFINITY;
    for (const struct sample *sample = model->samples; sample < model->end; sample++) {
        double distance = fabs(log(sample->size.elements / scenario->size.elements)) +
                          fabs(log((double)sample->step.ranks / scenario->ranks)) +
                          ((sample->step.ranks > 1) != (scenario->ranks > 1) ? 1000 : 0);
        if (distance < least) {
            least = distance;
            nearest = sample;
        }
    }
    return nearest;
}

static struct term_time predict_term(const struct term *term, const struct scenario *scenario,
                                     double memory_speedup)
{
    const enum part_kind kind = term->key.kind;
    const double elements = scenario->size.elements;
    struct term_time share = {term, .count = law_at(&term->count, elements, scenario->ranks, 1),
                              .latency_ns = term->latency_ns, .ns_per_byte = term->ns_per_byte};
    if (!part_moves_bytes(kind)) {
        share.ns =
            share.latency_ns * share.count + law_at(&term->amount, elements, scenario->ranks, 0) /
                                                 (kind == PART_KERNEL ? memory_speedup : 1);
        return share;
    }
    const bool is_mpi = part_is_mpi(kind);
    const double rate = is_mpi ? scenario->network_rate : scenario->link_rate;
    if (is_mpi && scenario->network_latency_ns > 0)
        share.latency_ns = scenario->network_latency_ns;
    if (rate > 0)
        share.ns_per_byte = 1e9 / rate + term->staging_ns_per_byte;
    share.bytes = law_at(&term->amount, elements, scenario->ranks, 1);
    share.ns = share.count * rounds_of(kind, scenario->ranks) * share.latency_ns +
               share.bytes * share.ns_per_byte;
    return share;
}

static int by_time(gconstpointer a, gconstpointer b)
{
    return COMPARE(((const struct term_time *)b)->ns, ((const struct term_time *)a)->ns);
}

/* Three lanes can overlap the kernels, and the work within a lane is serial. Lane 0 has the host's
 * work, its messages, and the copies that messages wait for. Lanes 1 and 2 have the other uploads
 * and downloads. */
static int lane_of(enum part_kind kind, bool has_messages)
{
    return has_messages || kind < PART_UPLOAD || kind > PART_DOWNLOAD ? 0
           : kind == PART_UPLOAD                                      ? 1
                                                                      : 2;
}

static void compose(struct prediction *prediction)
{
    const double kernel_ns = prediction->of[PART_KERNEL];
    const bool has_messages = prediction->of[PART_MESSAGE] > 0;
    double lanes[3] = {0};
    double exposed[PART_KINDS] = {[PART_GAPS] = prediction->of[PART_GAPS]};
    EACH (struct term_time, share, prediction->shares) {
        const enum part_kind kind = share->term->key.kind;
        /* The time of launch calls overlaps kernels, or is part of the gaps. */
        share->exposed_ns = share->ns * (kind == PART_KERNEL  ? 1
                                         : kind == PART_CALLS ? 0
                                                              : 1 - share->term->hidden);
        lanes[lane_of(kind, has_messages)] += share->ns - share->exposed_ns;
    }
    const int longest = lanes[0] >= fmax(lanes[1], lanes[2]) ? 0 : lanes[1] >= lanes[2] ? 1 : 2;
    const double spill = lanes[longest] > kernel_ns ? 1 - kernel_ns / lanes[longest] : 0;
    EACH (struct term_time, share, prediction->shares) {
        const enum part_kind kind = share->term->key.kind;
        if (lane_of(kind, has_messages) == longest)
            share->exposed_ns += spill * (share->ns - share->exposed_ns);
        exposed[kind] += spill > 0 && kind != PART_KERNEL && lane_of(kind, has_messages) == longest
                             ? share->ns
                             : share->exposed_ns;
        prediction->ns += share->exposed_ns;
    }
    for (enum part_kind kind = 0; kind < PART_KINDS; kind++)
        if ((spill > 0 && prediction->bound == PART_KERNEL) ||
            exposed[kind] > exposed[prediction->bound])
            prediction->bound = kind;
}

struct prediction model_predict(const struct model *model, const struct scenario *scenario)
{
    const struct step *like = &nearest_sample(model, scenario)->step;
    const double traced_rate =
        scenario->traced_memory_rate > 0 ? scenario->traced_memory_rate : like->copy_rate;
    const double speedup =
        scenario->memory_rate > 0 && traced_rate > 0 ? scenario->memory_rate / traced_rate : 1;
    struct prediction prediction = {.shares = ARRAY_OF(struct term_time)};
    double operations = 0;
    EACH_POINTER (const struct part, part, like->parts.all) {
        const enum part_kind kind = part->key.kind;
        if (part_is_mpi(kind) && scenario->ranks == 1 && like->ranks > 1)
            continue;
        struct term_time share =
            predict_term(groups_find(&model->terms, part->key), scenario, speedup);
        share.name = part->name;
        g_array_append_val(prediction.shares, share);
        prediction.of[kind] += share.ns;
        operations += kind == PART_HOST || kind == PART_CALLS ? 0 : share.count;
    }
    g_array_sort(prediction.shares, by_time);
    /* If the runs cannot tell the two apart, gaps are latency on a GPU, and otherwise waits for
     * other ranks. */
    prediction.rest_basis[!like->device] = operations;
    prediction.rest_basis[!!like->device] =
        scenario->ranks > 1 ? prediction.of[PART_KERNEL] + prediction.of[PART_HOST] : 0;
    prediction.ns = prediction.of[PART_GAPS] = fit_at(&model->rest, prediction.rest_basis);
    compose(&prediction);
    return prediction;
}

double model_step_ns(const struct model *model, const struct scenario *scenario)
{
    struct prediction prediction = model_predict(model, scenario);
    g_array_unref(prediction.shares);
    return prediction.ns;
}
