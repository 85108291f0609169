/* The loops of the CPU back end. They are the same at every stage. */
#define PACK_BYTES 16
#define SIMD
#include "fdtd-app/backends/backend.h"
#include "fdtd-app/backends/lists.h"
#include "fdtd-app/backends/yee.h"

CELL_FUNCTION void sweep_planes(const struct sweep *s, bool electric, bool has_media,
                                struct planes planes)
{
    for (int k = planes.begin; k < planes.end; k++)
        for (int j = 0; j < s->size[Y]; j++)
            for (int i = 0; i < s->size[X]; i += LANES)
                update_cells(s, electric, has_media, i, j, k);
}

static void update(const struct sweep *s, enum field field, struct planes planes, enum queue queue)
{
    (void)queue;
    if (field == MAGNETIC)
        sweep_planes(s, false, false, planes);
    else if (s->media.numbers)
        sweep_planes(s, true, true, planes);
    else
        sweep_planes(s, true, false, planes);
}

static void inject(const struct injection *work, enum queue queue)
{
    (void)queue;
    for (int64_t n = 0; n < work->count; n++)
        inject_term(work, n);
}

static void gather(const struct gathering *work)
{
    for (int64_t n = 0; n < work->count; n++)
        gather_value(work, n);
}

static void transform(const struct transform *work)
{
    for (int64_t n = 0; n < work->count; n++)
        transform_value(work, n);
}

static void digest(const struct digest *work)
{
    for (int64_t n = 0; n < work->count; n++)
        digest_column(work, n);
}

static void polarize(const struct polarizing *work)
{
    for (int64_t n = 0; n < work->count; n++)
        polarize_value(work, n);
}

static void displace(const struct coupling *work)
{
    for (int64_t n = 0; n < work->count; n++)
        displace_value(work, n);
}

static void filter(const struct filtering *work)
{
    for (int64_t n = 0; n < work->count; n++)
        filter_value(work, n);
}

static void couple(const struct coupling *work)
{
    for (int64_t n = 0; n < work->count; n++)
        couple_value(work, n);
}

const struct kernels IN_PRECISION(cpu) = {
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
