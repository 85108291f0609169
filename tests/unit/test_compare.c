#include "tests/unit/unit.h"
#include "tools/compare/diff.h"

static double error_of(const double *values)
{
    struct series series = {0};
    for (int i = 0; i < SERIES_PARTS; i++)
        series_add(&series, values[i], i, SERIES_PARTS);
    return series_error(&series);
}

TEST(only_scatter_is_noise)
{
    assert_true(error_of((double[]){900, 10, 10, 10, 10, 10, 10, 10, 10, 10}) == 0);
    assert_true(error_of((double[]){10, 11, 12, 13, 14, 15, 16, 17, 18, 19}) < 0.03);
    assert_true(error_of((double[]){10, 19, 12, 17, 11, 18, 13, 16, 14, 15}) > 0.1);
    assert_true(series_error(&(struct series){0}) < 0);
}

static void add_alternating(struct pool *pool, int count, double even, double odd)
{
    struct series series = {0};
    for (int i = 0; i < count; i++)
        series_add(&series, i % 2 ? odd : even, i, count);
    pool_add(pool, &series);
}

TEST(a_mixture_varies_only_as_its_members_do)
{
    struct pool pool = {0};
    add_alternating(&pool, 20, 4, 4);
    add_alternating(&pool, 4, 100, 100);
    assert_true(pool_error(&pool) == 0);
    add_alternating(&pool, 10, 50, 150);
    assert_true(pool_error(&pool) > 0.1);
    add_alternating(&pool, 1, 2000, 0);
    assert_true(pool_error(&pool) < 0);
}

TEST(kernels_keep_their_stem_when_lines_move)
{
    assert_true(match_is_same_stem("relax_42_gpu", "relax_57_gpu"));
    assert_true(match_is_same_stem("main$_omp_fn$0", "main$_omp_fn$1"));
    assert_true(match_is_same_stem("sums<32>", "sums<33>"));
    assert_false(match_is_same_stem("pass1", "pass2"));
}

SUITE(compare, CASE(only_scatter_is_noise), CASE(a_mixture_varies_only_as_its_members_do),
      CASE(kernels_keep_their_stem_when_lines_move));
