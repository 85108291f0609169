/* OpenACC programs that each have one well-known cause of slowness. The argument names one. */
#include "tests/workloads/expect.h"

#define SIDE 2048
#define ROUNDS 30

static float field[SIDE][SIDE], next[SIDE][SIDE];

static void outer_loop(void)
{
#pragma acc data copy(field, next)
    for (int round = 0; round < ROUNDS; round++) {
#pragma acc parallel loop
        for (int row = 1; row < SIDE - 1; row++)
            for (int i = 1; i < SIDE - 1; i++)
                next[row][i] = field[row - 1][i] + field[row + 1][i] + field[row][i - 1];
    }
}

static void reduction(void)
{
    float sum = 0;
#pragma acc data copy(field)
    for (int round = 0; round < ROUNDS; round++) {
#pragma acc parallel loop collapse(2) reduction(+ : sum)
        for (int row = 0; row < SIDE; row++)
            for (int i = 0; i < SIDE; i++)
                sum += field[row][i];
    }
    REQUIRE(sum == 0);
}

static void forgotten_array(void)
{
#pragma acc data copy(field)
    for (int round = 0; round < ROUNDS; round++) {
#pragma acc parallel loop collapse(2)
        for (int row = 0; row < SIDE; row++)
            for (int i = 0; i < SIDE; i++)
                next[row][i] += field[row][i];
    }
}

int main(int argc, char **argv)
{
    static const struct choice programs[] = {
        CHOICE(outer_loop), CHOICE(reduction), CHOICE(forgotten_array), {0}};
    REQUIRE(argc == 2);
    run_choice(programs, argv[1]);
    return 0;
}
