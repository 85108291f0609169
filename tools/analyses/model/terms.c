/* Fits the model's terms to the runs. */
#include <math.h>

#include "tools/analyses/model/model.h"

#define POWER_SLACK 0.35 /* of a dimension, by which a measured power may exceed the true one */
#define SUPERLINEAR 1.15 /* Caches do not explain growth with a higher power than this. */
#define POWER_MAX 3
#define SPAN_MIN 0.1         /* between the logarithms of two sizes, for them to show a power */
#define USUAL_RATE 1e10      /* bytes a second, for transfers that are too small to show a rate */
#define RANK_POWER_GAIN 0.02 /* by which the error must fall, to replace the usual rank power */
#define HIDDEN_ENOUGH 0.5    /* Longer kernels would fully hide a part that is hidden this much. */

/* Used if the runs cannot separate latency from rate. Typical of current GPUs, and of MPI over
 * shared memory. */
static const double usual_latency_ns[PART_KINDS] = {
    [PART_UPLOAD] = 2000, [PART_DOWNLOAD] = 2000, [PART_MESSAGE] = 1000, [PART_COLLECTIVE] = 1000};

struct observation {
    const struct sample *sample;
    const struct part *part;
    double y, fixed; /* for the law that is being fitted */
};

static void bases_at(const struct power_law *law, double elements, int ranks, double fixed,
                     double basis[BASES])
{
    const double surface = law->power - law->surface > 0.01 && law->surface < 1
                               ? pow(elements, law->power - law->surface)
                               : 0;
    basis[0] = pow(elements, law->power) / pow(ranks, law->rank_power);
    basis[1] = fixed;
    basis[2] = surface / pow(ranks, law->rank_power);
    basis[3] = surface;
}

double law_at(const struct power_law *law, double elements, int ranks, double fixed)
{
    double basis[BASES];
    bases_at(law, elements, ranks, fixed, basis);
    return fit_at(&law->fit, basis);
}

static double ranks_of(const struct observation *seen)
{
    return seen->sample->step.ranks;
}

static double elements_of(const struct observation *seen)
{
    return seen->sample->size.elements;
}

/* The slope of log y against log elements between the two sizes that lie furthest apart on one
 * number of ranks. NAN if there are no such two. */
static double growth_of(const GArray *observations)
{
    double widest = SPAN_MIN;
    double slope = NAN;
    EACH (const struct observation, a, observations) {
        EACH (const struct observation, b, observations) {
            double span = log(elements_of(b) / elements_of(a));
            if (ranks_of(a) == ranks_of(b) && span > widest && a->y > 0 && b->y > 0) {
                widest = span;
                slope = log(b->y / a->y) / span;
            }
        }
    }
    return slope;
}

/* Latency hides growth, so a power is rounded up to a whole number of dimensions. */
static double whole_power(double growth, int dimensions)
{
    if (growth > SUPERLINEAR)
        return round(fmin(growth, POWER_MAX) * 2 * dimensions) / (2 * dimensions);
    return CLAMP(ceil(growth * dimensions - POWER_SLACK), 0, dimensions) / dimensions;
}

static struct fit fit_law(const struct power_law *law, const GArray *observations)
{
    g_autoptr(GArray) points = ARRAY_OF(struct point);
    EACH (const struct observation, seen, observations) {
        struct point point = {.y = seen->y, .scale = fmax(seen->y, 1e-9)};
        bases_at(law, elements_of(seen), (int)ranks_of(seen), seen->fixed, point.basis);
        g_array_append_val(points, point);
    }
    return fit_points((struct point *)(void *)points->data, points->len);
}

/* Chooses the power of the ranks. Unless the runs disagree, a volume is divided by the ranks, and a
 * surface shrinks as the split implies. */
static struct power_law find_law(const struct model *model, const GArray *observations,
                                 double power)
{
    const int dimensions = model->samples[0].size.dimensions;
    const double usual = power >= 1 ? 1 : model->split == SPLIT_BLOCKS ? power : 0;
    const double rank_powers[] = {usual, 1, (dimensions - 1.0) / dimensions, 0};
    struct power_law best = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(rank_powers); i++) {
        struct power_law law = {power, rank_powers[i], 1.0 / dimensions, {{0}, 0}};
        law.fit = fit_law(&law, observations);
        if (i == 0 || law.fit.error < best.fit.error - RANK_POWER_GAIN)
            best = law;
    }
    return best;
}

static double power_of(const struct model *model, const GArray *observations, double otherwise)
{
    double growth = growth_of(observations);
    return isnan(growth) ? otherwise : whole_power(growth, model->samples[0].size.dimensions);
}

/* A kernel's number of threads shows its power better than its time does, unless it is constant. */
static void fit_time(const struct model *model, struct term *term, GArray *observations)
{
    const enum part_kind kind = term->key.kind;
    EACH (struct observation, seen, observations)
        seen->y = seen->part->amount;
    const double by_threads = power_of(model, observations, 0);
    EACH (struct observation, seen, observations)
        *seen = (struct observation){seen->sample, seen->part, seen->part->ns, seen->part->count};
    term->amount =
        find_law(model, observations,
                 kind == PART_CALLS ? term->count.power
                                    : fmax(by_threads, power_of(model, observations, 1)));
    term->error = term->amount.fit.error;
    if (term->amount.power == 0 && term->amount.rank_power == 0) { /* The whole time is latency. */
        double *coefficients = term->amount.fit.coefficients;
        coefficients[1] +=
            coefficients[0] / g_array_index(observations, struct observation, 0).fixed;
        coefficients[0] = 0;
    }
    term->latency_ns = term->amount.fit.coefficients[1];
}

double rounds_of(enum part_kind kind, int ranks)
{
    return kind == PART_COLLECTIVE ? fmax(ceil(log2(ranks)), 1) : 1;
}

static bool is_small(const struct part *part)
{
    return part->amount < SMALL_COPY_BYTES * part->count;
}

/* The power to assume if all runs have one size. A small collective is taken for a reduction. A
 * message is taken for a halo, and so is any copy of less than one byte for each element. */
static double usual_power(enum part_kind kind, const struct observation *seen)
{
    const int dimensions = seen->sample->size.dimensions;
    if (kind == PART_COLLECTIVE)
        return is_small(seen->part) ? 0 : 1;
    bool is_halo = kind == PART_MESSAGE || seen->part->amount < elements_of(seen) / ranks_of(seen);
    return is_halo ? (dimensions - 1.0) / dimensions : 1;
}

/* Fits one of two coefficients while the other is held. */
static struct fit fit_holding(GArray *points, int held, double value)
{
    EACH (struct point, point, points) {
        point->y -= value * point->basis[held];
        point->basis[held] = 0;
    }
    struct fit fit = fit_points((struct point *)(void *)points->data, points->len);
    fit.coefficients[held] = value;
    return fit;
}

static void fit_transfer(const struct model *model, struct term *term, GArray *observations)
{
    const enum part_kind kind = term->key.kind;
    const struct observation *first = &g_array_index(observations, struct observation, 0);
    const double link_rate =
        kind == PART_UPLOAD || kind == PART_DOWNLOAD ? first->sample->step.link_rate : 0;
    g_autoptr(GArray) points = ARRAY_OF(struct point);
    double least_ns = INFINITY;
    bool all_small = true;
    EACH (struct observation, seen, observations) {
        const struct part *part = seen->part;
        const double rounds = part->count * rounds_of(kind, (int)ranks_of(seen));
        g_array_append_val(points,
                           ((struct point){{part->amount, rounds}, part->ns, fmax(part->ns, 1)}));
        least_ns = fmin(least_ns, part->ns / rounds);
        all_small &= is_small(part);
        *seen = (struct observation){seen->sample, part, part->amount, 1};
    }
    term->amount =
        find_law(model, observations, power_of(model, observations, usual_power(kind, first)));
    struct fit fit = fit_points((struct point *)(void *)points->data, points->len);
    if (all_small && (fit.coefficients[0] == 0 || fit.coefficients[1] == 0))
        fit = fit_holding(points, 0,
                          fmin(1e9 / (link_rate > 0 ? link_rate : USUAL_RATE),
                               first->part->ns / fmax(first->part->amount, 1)));
    else if (fit.coefficients[1] == 0)
        fit = fit_holding(points, 1, fmin(usual_latency_ns[kind], least_ns));
    else if (fit.coefficients[0] * link_rate < 1e9 && link_rate > 0) /* faster than the link */
        fit = fit_holding(points, 0, 1e9 / link_rate);
    term->ns_per_byte = fit.coefficients[0];
    term->staging_ns_per_byte =
        link_rate > 0 ? fmax(term->ns_per_byte - 1e9 / (LINK_EFFICIENCY * link_rate), 0) : 0;
    term->latency_ns = fit.coefficients[1];
    term->error = fmax(fit.error, term->amount.fit.error);
}

/* Keeps only the runs whose ranks have the most peers. With few ranks, no rank has neighbours on
 * all sides, so a halo exchange moves less data. */
static void keep_fullest(GArray *observations)
{
    int most = 0;
    EACH (const struct observation, seen, observations)
        most = MAX(most, seen->sample->step.peers);
    for (guint i = observations->len; i-- > 0;)
        if (g_array_index(observations, struct observation, i).sample->step.peers < most)
            g_array_remove_index(observations, i);
}

static void fit_term(const struct model *model, struct term *term)
{
    g_autoptr(GArray) observations = ARRAY_OF(struct observation);
    for (const struct sample *sample = model->samples; sample < model->end; sample++) {
        const struct part *part = groups_find(&sample->step.parts, term->key);
        if (!part)
            continue;
        g_array_append_val(observations, ((struct observation){sample, part, part->count, 1}));
        term->hidden = fmax(term->hidden, part->hidden > HIDDEN_ENOUGH ? 1 : part->hidden);
    }
    if (term->key.kind == PART_MESSAGE)
        keep_fullest(observations);
    term->count = find_law(model, observations, power_of(model, observations, 0));
    (part_moves_bytes(term->key.kind) ? fit_transfer : fit_time)(model, term, observations);
}

/* Fits what no term explains: the gaps between operations, and the wait for the slowest rank. */
static struct fit fit_rest(const struct model *model)
{
    g_autoptr(GArray) points = ARRAY_OF(struct point);
    for (const struct sample *sample = model->samples; sample < model->end; sample++) {
        struct prediction own =
            model_predict(model, &(struct scenario){sample->size, .ranks = sample->step.ranks});
        struct point point = {.y = sample->step.ns - own.ns, .scale = fmax(sample->step.ns, 1)};
        memcpy(point.basis, own.rest_basis, sizeof point.basis);
        if (!sample->step.shares_gpus)
            g_array_append_val(points, point);
        g_array_unref(own.shares);
    }
    return fit_points((struct point *)(void *)points->data, points->len);
}

struct model model_fit(const struct sample *samples, size_t count, enum split split)
{
    struct model model = {samples, samples + count, count, .split = split};
    for (size_t i = 0; i < count; i++) {
        if (split == SPLIT_UNKNOWN && model.split != SPLIT_BLOCKS)
            model.split = samples[i].step.peers > 2 ? SPLIT_BLOCKS : SPLIT_SLABS;
        EACH_POINTER (const struct part, part, samples[i].step.parts.all)
            groups_add(&model.terms, part->key, sizeof(struct term));
    }
    EACH_POINTER (struct term, term, model.terms.all)
        fit_term(&model, term);
    model.rest = fit_rest(&model);
    return model;
}

void model_clear(struct model *model)
{
    groups_clear(&model->terms);
}
