/* The OpenACC updates of the stages before `tuned`: one vector lane for each cell. */
#include "fdtd-app/backends/openacc.h"
#include "fdtd-app/backends/yee.h"

/* clang-format off */

/* The lanes of a vector read whole sectors only if the vector loop is over i, the fastest index. */
static void update_strided(const struct sweep *s, bool electric, int begin, int end,
                           IN_DIRECTIVE enum queue queue)
{
#pragma acc parallel loop gang worker collapse(2) present(s[:1]) async(openacc_queue(queue)) \
    num_gangs(s->size[X] * s->size[Y] / WORKERS + 1) num_workers(WORKERS)
    for (int i = 0; i < s->size[X]; i++) {
        for (int j = 0; j < s->size[Y]; j++) {
#pragma acc loop vector
            for (int k = begin; k < end; k++)
                update_cells(s, electric, true, i, j, k);
        }
    }
}

static void update_coalesced(const struct sweep *s, bool electric, int begin, int end,
                             IN_DIRECTIVE enum queue queue)
{
#pragma acc parallel loop gang worker collapse(2) present(s[:1]) async(openacc_queue(queue)) \
    num_gangs((end - begin) * s->size[Y] / WORKERS + 1) num_workers(WORKERS)
    for (int k = begin; k < end; k++) {
        for (int j = 0; j < s->size[Y]; j++) {
#pragma acc loop vector
            for (int i = 0; i < s->size[X]; i++)
                update_cells(s, electric, true, i, j, k);
        }
    }
}

/* The directive asks for the neighbours along x to be kept in shared memory. It is only a hint. */
static void update_cached(const struct sweep *s, bool electric, int begin, int end,
                          IN_DIRECTIVE enum queue queue)
{
#pragma acc parallel loop gang worker collapse(2) present(s[:1]) async(openacc_queue(queue)) \
    num_gangs((end - begin) * s->size[Y] / WORKERS + 1) num_workers(WORKERS)
    for (int k = begin; k < end; k++) {
        for (int j = 0; j < s->size[Y]; j++) {
            IN_DIRECTIVE const real *y = pointers_to(s, !electric, 0, j, k).y;
            IN_DIRECTIVE const real *z = pointers_to(s, !electric, 0, j, k).z;
#pragma acc loop vector
            for (int i = 0; i < s->size[X]; i++) {
#pragma acc cache(y[i - 1:3], z[i - 1:3])
                update_cells(s, electric, true, i, j, k);
            }
        }
    }
}

/* clang-format on */

void IN_PRECISION(openacc_plain)(const struct sweep *s, enum field field, struct planes planes,
                                 enum queue queue)
{
    if (!openacc_stage->coalesced)
        update_strided(s, field == ELECTRIC, planes.begin, planes.end, queue);
    else if (!openacc_stage->tiled)
        update_coalesced(s, field == ELECTRIC, planes.begin, planes.end, queue);
    else
        update_cached(s, field == ELECTRIC, planes.begin, planes.end, queue);
}
