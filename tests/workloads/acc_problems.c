/* OpenACC programs: see pairs.h. */
#include "tests/workloads/pairs.h"

#define SIDE 2048
#define CELLS (SIDE * SIDE)
#define ROUNDS 20

static float *field, *next;

static void settle(void)
{
#pragma acc wait
}

#pragma acc routine seq
static float relaxed(float value, int sweeps)
{
    for (int sweep = 0; sweep < sweeps; sweep++)
        value = 0.5F * value + 1;
    return value;
}

static void sweep(float *to, const float *from, int sweeps)
{
    /* clang-format off */
#pragma acc parallel loop copyin(from[:CELLS]) copyout(to[:CELLS]) // regions: transfer-redundant
    /* clang-format on */
    for (int i = 0; i < CELLS; i++)
        to[i] = relaxed(from[i], sweeps);
}

static void sweep_often(bool in_region, int sweeps) // NOLINT(misc-unused-parameters): the pragma's
{
    start_clock();
#pragma acc data copy(field[:CELLS], next[:CELLS]) if (in_region)
    for (int round = 0; round < ROUNDS; round++) {
        sweep(next, field, sweeps);
        sweep(field, next, sweeps);
    }
    stop_clock();
}

static void regions(void)
{
    sweep_often(fixed, 1000);
}

static void resident(void)
{
    sweep_often(true, 20000);
}

static void pieces(void)
{
#pragma acc data copy(field[:CELLS], next[:CELLS])
    {
        start_clock();
        for (int round = 0; round < ROUNDS; round++) {
            sweep(next, field, 2000);
            for (int row = 0; !fixed && row < 40; row++) {
#pragma acc update self(next [16 * row:16]) // pieces: transfer-small
            }
#pragma acc update self(next[:16 * 40]) if (fixed)
        }
        stop_clock();
    }
}

int main(int argc, char **argv)
{
    static const struct choice programs[] = {
        CHOICE(regions), CHOICE(resident), CHOICE(pieces), {0}};
    field = malloc(2 * CELLS * sizeof(float));
    REQUIRE(field);
    next = field + CELLS;
    for (int i = 0; i < 2 * CELLS; i++)
        field[i] = (float)i;
    run_pair(programs, argc, argv, true);
    free(field);
    return 0;
}
