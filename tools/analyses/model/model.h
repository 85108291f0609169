/* A semi-empirical model of one step. Each part takes latency + amount / rate. The amounts follow
 * power laws in the problem's size and the number of ranks. The parts overlap as in the runs. */
#ifndef WARPTRACE_ANALYSES_MODEL_MODEL_H
#define WARPTRACE_ANALYSES_MODEL_MODEL_H

#include "tools/analyses/model/fit.h"
#include "tools/analyses/model/step.h"

struct size {
    double elements;
    int dimensions;
};

struct sample { /* a run whose size is known */
    struct size size;
    struct step step;
};

enum split { /* of the problem among ranks */
    SPLIT_UNKNOWN,
    SPLIT_SLABS, /* along one axis: a halo keeps its size however many ranks there are */
    SPLIT_BLOCKS /* along all */
};

/* What to predict. A rate is in bytes a second. 0 stands for what the runs had. */
struct scenario {
    struct size size;
    int ranks;
    double memory_rate, traced_memory_rate, link_rate, network_rate, network_latency_ns;
};

/* y = a * elements^power / ranks^rank_power + b * fixed + c * s / ranks^rank_power + d * s, where s
 * = elements^(power - surface) is the size of a surface. */
struct power_law {
    double power, rank_power;
    double surface; /* 1 / dimensions */
    struct fit fit;
};

struct term {
    struct group_key key; /* of its parts */
    struct power_law count;
    struct power_law amount; /* its bytes if it moves any, and else its time */
    double latency_ns, ns_per_byte;
    double staging_ns_per_byte; /* the part of `ns_per_byte` that a faster link would not remove */
    double hidden;              /* the share that can run beside kernels */
    double error;
};

struct model {
    const struct sample *samples, *end;
    size_t count;
    enum split split;
    struct groups terms;
    struct fit rest; /* of a step, that no term explains */
};

struct term_time { /* the prediction for one term */
    const struct term *term;
    const char *name; /* or NULL */
    double count, bytes, ns, exposed_ns;
    double latency_ns, ns_per_byte;
};

struct prediction {
    double ns;
    double of[PART_KINDS]; /* the time of each kind, hidden or not */
    double rest_basis[BASES];
    enum part_kind bound;
    GArray *shares; /* the longest first */
};

static inline bool part_moves_bytes(enum part_kind kind)
{
    return kind >= PART_UPLOAD && kind <= PART_COLLECTIVE;
}

/* The samples must outlive the model. */
struct model model_fit(const struct sample *samples, size_t count, enum split split);
void model_clear(struct model *model);
double law_at(const struct power_law *law, double elements, int ranks, double fixed);

/* How many rounds a part of this kind takes on so many ranks. */
double rounds_of(enum part_kind kind, int ranks);

/* The caller frees the prediction's array. */
struct prediction model_predict(const struct model *model, const struct scenario *scenario);

/* The same, but it returns only the time of the step. */
double model_step_ns(const struct model *model, const struct scenario *scenario);

/* Adds the prediction, the fit with its errors, and the scaling to a document. The total time is
 * given for so many `steps`. */
void model_report(const struct model *model, const struct scenario *scenario, int64_t steps,
                  const struct marker *marker, struct document *document);

#endif
