/* The OpenACC updates in which a vector lane takes 16 bytes, and the loops over lists. GCC 12 loads
 * those bytes one value at a time, which is still a quarter faster than one cell for each lane. */
#define PACK_BYTES 16
#include <openacc.h>

#include "fdtd-app/backends/lists.h"
#include "fdtd-app/backends/openacc.h"
#include "fdtd-app/backends/yee.h"

#define GANG_LANES (32 * WORKERS)

/* clang-format off */

/* Each case has its own construct, so that each kernel uses only the registers that it needs. */
static void update_h(const struct sweep *s, int begin, int end, IN_DIRECTIVE enum queue queue)
{
#pragma acc parallel loop gang worker collapse(2) present(s[:1]) async(openacc_queue(queue)) \
    num_gangs((end - begin) * s->size[Y] / WORKERS + 1) num_workers(WORKERS)
    for (int k = begin; k < end; k++) {
        for (int j = 0; j < s->size[Y]; j++) {
#pragma acc loop vector
            for (int i = 0; i < s->size[X]; i += LANES)
                update_cells(s, false, false, i, j, k);
        }
    }
}

static void update_e(const struct sweep *s, int begin, int end, IN_DIRECTIVE enum queue queue)
{
#pragma acc parallel loop gang worker collapse(2) present(s[:1]) async(openacc_queue(queue)) \
    num_gangs((end - begin) * s->size[Y] / WORKERS + 1) num_workers(WORKERS)
    for (int k = begin; k < end; k++) {
        for (int j = 0; j < s->size[Y]; j++) {
#pragma acc loop vector
            for (int i = 0; i < s->size[X]; i += LANES)
                update_cells(s, true, false, i, j, k);
        }
    }
}

static void update_e_in_media(const struct sweep *s, int begin, int end,
                              IN_DIRECTIVE enum queue queue)
{
#pragma acc parallel loop gang worker collapse(2) present(s[:1]) async(openacc_queue(queue)) \
    num_gangs((end - begin) * s->size[Y] / WORKERS + 1) num_workers(WORKERS)
    for (int k = begin; k < end; k++) {
        for (int j = 0; j < s->size[Y]; j++) {
#pragma acc loop vector
            for (int i = 0; i < s->size[X]; i += LANES)
                update_cells(s, true, true, i, j, k);
        }
    }
}

static void inject(const struct injection *work, IN_DIRECTIVE enum queue queue)
{
#pragma acc parallel loop gang worker vector copyin(work[:1]) async(openacc_queue(queue)) \
    num_gangs(work->count / GANG_LANES + 1) num_workers(WORKERS)
    for (int64_t n = 0; n < work->count; n++)
        inject_term(work, n);
}

static void gather(const struct gathering *work)
{
#pragma acc parallel loop gang worker vector copyin(work[:1]) async(openacc_queue(BULK)) \
    num_gangs(work->count / GANG_LANES + 1) num_workers(WORKERS)
    for (int64_t n = 0; n < work->count; n++)
        gather_value(work, n);
}

static void transform(const struct transform *work)
{
#pragma acc parallel loop gang worker vector copyin(work[:1]) async(openacc_queue(BULK)) \
    num_gangs(work->count / GANG_LANES + 1) num_workers(WORKERS)
    for (int64_t n = 0; n < work->count; n++)
        transform_value(work, n);
}

static void digest(const struct digest *work)
{
#pragma acc parallel loop gang worker vector copyin(work[:1]) async(openacc_queue(BULK)) \
    num_gangs(work->count / GANG_LANES + 1) num_workers(WORKERS)
    for (int64_t n = 0; n < work->count; n++)
        digest_column(work, n);
}

static void polarize(const struct polarizing *work)
{
#pragma acc parallel loop gang worker vector copyin(work[:1]) async(openacc_queue(BULK)) \
    num_gangs(work->count / GANG_LANES + 1) num_workers(WORKERS)
    for (int64_t n = 0; n < work->count; n++)
        polarize_value(work, n);
}

static void displace(const struct coupling *work)
{
#pragma acc parallel loop gang worker vector copyin(work[:1]) async(openacc_queue(BULK)) \
    num_gangs(work->count / GANG_LANES + 1) num_workers(WORKERS)
    for (int64_t n = 0; n < work->count; n++)
        displace_value(work, n);
}

static void filter(const struct filtering *work)
{
#pragma acc parallel loop gang worker vector copyin(work[:1]) async(openacc_queue(BULK)) \
    num_gangs(work->count / GANG_LANES + 1) num_workers(WORKERS)
    for (int64_t n = 0; n < work->count; n++)
        filter_value(work, n);
}

static void couple(const struct coupling *work)
{
#pragma acc parallel loop gang worker vector copyin(work[:1]) async(openacc_queue(BULK)) \
    num_gangs(work->count / GANG_LANES + 1) num_workers(WORKERS)
    for (int64_t n = 0; n < work->count; n++)
        couple_value(work, n);
}

/* clang-format on */

static void update(const struct sweep *s, enum field field, struct planes planes, enum queue queue)
{
    if (!acc_is_present((void *)s, sizeof *s))
        acc_copyin((void *)s, sizeof *s);
    if (!openacc_stage->tuned)
        IN_PRECISION(openacc_plain)(s, field, planes, queue);
    else if (field == MAGNETIC)
        update_h(s, planes.begin, planes.end, queue);
    else if (!s->media.numbers)
        update_e(s, planes.begin, planes.end, queue);
    else
        update_e_in_media(s, planes.begin, planes.end, queue);
}

const struct kernels IN_PRECISION(openacc) = {
    .update = update,
    .inject = inject,
    .gather = gather,
    .transform = transform,
    .digest = digest,
    .polarize = polarize,
    .displace = displace,
    .filter = filter,
    .couple = couple,
};
