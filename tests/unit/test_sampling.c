/* Which blocks and launches the memory pass measures. */
#include "libtrace/probes/memory/blocks.h"
#include "libtrace/probes/memory/sampling.h"
#include "tests/unit/unit.h"

#define MS INT64_C(1000000)

TEST(sampled_blocks_stand_for_the_whole_grid_and_reach_its_every_side)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(6);
    for (int round = 0; round < 150; round++) {
        uint32_t grid[3];
        for (int axis = 0; axis < 3; axis++)
            grid[axis] = g_rand_int_range(random, 1, round % 4 > axis ? 64 : 4);
        struct block_plan plan;
        uint64_t planned = blocks_plan(&plan, grid, round % 10 == 0);
        uint64_t blocks = (uint64_t)grid[0] * grid[1] * grid[2];
        uint64_t sampled = 0;
        uint64_t weights = 0;
        uint64_t on_last_face = 0;
        for (uint64_t index = 0; index < blocks; index++) {
            const uint32_t block[] = {index % grid[0], index / grid[0] % grid[1],
                                      index / grid[0] / grid[1]};
            uint64_t weight = block_weight(&plan, grid, block);
            sampled += weight > 0;
            weights += weight;
            on_last_face += block[0] == grid[0] - 1 ? weight : 0;
            assert_true(weight || (index > 0 && index < blocks - 1));
        }
        assert_int_equal(sampled, planned);
        assert_in_range(sampled, MIN(blocks, SAMPLED_BLOCKS / 4),
                        round % 10 ? 3 * SAMPLED_BLOCKS : blocks);
        assert_int_equal((weights + WEIGHT_ONE / 2) / WEIGHT_ONE, blocks);
        assert_int_equal((on_last_face + WEIGHT_ONE / 2) / WEIGHT_ONE, blocks / grid[0]);
    }
}

static int measure(uint64_t kernel, uint64_t place, uint64_t arguments, int64_t cost_ns)
{
    struct variant *variant = sampling_ask(kernel, place, arguments, 1);
    if (variant)
        sampling_measured(variant, cost_ns);
    return variant != NULL;
}

TEST(few_launches_are_measured_however_many_there_are)
{
    int cheap = 0;
    int dear = 0;
    int growing = 0;
    for (uint64_t launch = 1; launch <= 10000; launch++) {
        cheap += measure(1, 0, 0, 1000);
        dear += measure(2, 0, launch, 100 * MS);
        growing += measure(3, launch, 0, 100 * MS);
    }
    assert_int_equal(cheap, 5);
    assert_int_equal(dear, 1);
    assert_int_equal(growing, REQUIRED_SITES);
    assert_true(measure(1, 0, 7, 1000));
    assert_true(measure(2, 1, 0, 100 * MS));
    assert_non_null(sampling_ask(4, 0, 0, 1));
    assert_int_equal(sampling_missed(), 1);
}

TEST(a_kernel_that_is_very_slow_to_measure_is_measured_at_one_place)
{
    const uint64_t unmet = sampling_missed();
    assert_true(measure(5, 0, 0, 2000 * MS));
    assert_false(measure(5, 1, 0, 2000 * MS));
    assert_int_equal(sampling_missed(), unmet + 1);
}

SUITE(sampling, CASE(sampled_blocks_stand_for_the_whole_grid_and_reach_its_every_side),
      CASE(few_launches_are_measured_however_many_there_are),
      CASE(a_kernel_that_is_very_slow_to_measure_is_measured_at_one_place));
