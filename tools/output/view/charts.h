/* The data of the charts that no table of the analyses holds as it is needed. */
#ifndef WARPTRACE_OUTPUT_VIEW_CHARTS_H
#define WARPTRACE_OUTPUT_VIEW_CHARTS_H

#include "tools/analyses/analysis.h"

struct charts {
    struct groups sizes; /* copies, by direction, kind of host memory and size */
    struct groups warps; /* one request of each line that the memory pass saw */
    double link_rate;    /* the highest raw rate of a GPU's link, in bytes per second, or 0 */
};

void charts_init(struct charts *charts);
void charts_clear(struct charts *charts);

void charts_add_copies(struct charts *charts, const struct timeline *timeline);
void charts_add_warps(struct charts *charts, struct db *db, const struct process *process);

json_t *charts_bandwidth(const struct charts *charts);

/* The first rows of the table `accesses`, each with its request. */
json_t *charts_warps(const struct charts *charts, const struct document *document);

/* The table `matrix`, summed over blocks of ranks if there are many. */
json_t *charts_matrix(const struct document *document);

#endif
