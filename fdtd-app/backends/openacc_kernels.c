/* The OpenACC loops. */
#include "fdtd-app/backends/lists.h"
#include "fdtd-app/backends/openacc.h"
#include "fdtd-app/backends/yee.h"
#include <stdlib.h>
static int knob(const char *n, int d)
{
    const char *v = getenv(n);
    return v ? atoi(v) : d;
} // XXX

/* The lanes of a vector read whole sectors only if the vector loop is over i, the fastest index. */
static void update_strided(const struct sweep *s, bool electric, int begin, int end,
                           enum queue queue)
{
#pragma acc parallel loop gang worker collapse(2) copyin(s[:1]) async(openacc_queue(queue))
    for (int i = 0; i < s->size[X]; i += LANES) {
        for (int j = 0; j < s->size[Y]; j++) {
#pragma acc loop vector
            for (int k = begin; k < end; k++)
                update_cells(s, electric, true, i, j, k);
        }
    }
}

static void update_coalesced(const struct sweep *s, bool electric, int begin, int end,
                             enum queue queue)
{
#pragma acc parallel loop gang worker collapse(2) copyin(s[:1]) async(openacc_queue(queue))
    for (int k = begin; k < end; k++) {
        for (int j = 0; j < s->size[Y]; j++) {
#pragma acc loop vector
            for (int i = 0; i < s->size[X]; i += LANES)
                update_cells(s, electric, true, i, j, k);
        }
    }
}

static void update_h(const struct sweep *s, int begin, int end, enum queue queue)
{
    int w = knob("WORKERS", 8);
    int g = (end - begin) * s->size[Y] / w / knob("PER", 1) + 1;
#pragma acc parallel loop gang worker collapse(2) num_gangs(g) num_workers(w) copyin(s[:1]) \
    async(openacc_queue(queue))
    for (int k = begin; k < end; k++) {
        for (int j = 0; j < s->size[Y]; j++) {
#pragma acc loop vector
            for (int i = 0; i < s->size[X]; i += LANES)
                update_cells(s, false, false, i, j, k);
        }
    }
}

static void update_e(const struct sweep *s, int begin, int end, enum queue queue)
{
    int w = knob("WORKERS", 8);
    int g = (end - begin) * s->size[Y] / w / knob("PER", 1) + 1;
#pragma acc parallel loop gang worker collapse(2) num_gangs(g) num_workers(w) copyin(s[:1]) \
    async(openacc_queue(queue))
    for (int k = begin; k < end; k++) {
        for (int j = 0; j < s->size[Y]; j++) {
#pragma acc loop vector
            for (int i = 0; i < s->size[X]; i += LANES)
                update_cells(s, true, false, i, j, k);
        }
    }
}

static void update(const struct sweep *s, enum field field, struct planes planes, enum queue queue)
{
    if (openacc_stage->tuned && !s->media.numbers)
        (field == ELECTRIC ? update_e : update_h)(s, planes.begin, planes.end, queue);
    else
        (openacc_stage->coalesced ? update_coalesced : update_strided)(
            s, field == ELECTRIC, planes.begin, planes.end, queue);
}

static void inject(const struct injection *work, enum queue queue)
{
#pragma acc parallel loop gang worker vector copyin(work[:1]) async(openacc_queue(queue))
    for (int64_t n = 0; n < work->count; n++)
        inject_term(work, n);
}

static void gather(const struct gathering *work)
{
#pragma acc parallel loop gang worker vector copyin(work[:1]) async(openacc_queue(BULK))
    for (int64_t n = 0; n < work->count; n++)
        gather_value(work, n);
}

static void transform(const struct transform *work)
{
#pragma acc parallel loop gang worker vector copyin(work[:1]) async(openacc_queue(BULK))
    for (int64_t n = 0; n < work->count; n++)
        transform_value(work, n);
}

static void digest(const struct digest *work)
{
#pragma acc parallel loop gang worker vector copyin(work[:1]) async(openacc_queue(BULK))
    for (int64_t n = 0; n < work->count; n++)
        digest_column(work, n);
}

const struct kernels IN_PRECISION(openacc) = {
    .update = update, .inject = inject, .gather = gather, .transform = transform, .digest = digest};
