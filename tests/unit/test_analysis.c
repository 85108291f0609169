#include "tests/unit/unit.h"
#include "tools/analysis/pattern.h"
#include "tools/analysis/site.h"
#include "tools/analysis/spans.h"

#define TICKS 120

TEST(spans_agree_with_counting_ticks)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (int round = 0; round < 200; round++) {
        struct spans spans = {0};
        bool covered[TICKS] = {false};
        for (int i = 0; i < round % 12; i++) {
            int start = g_rand_int_range(random, 0, TICKS - 20);
            int end = start + g_rand_int_range(random, -2, 20);
            spans_add(&spans, start, end);
            for (int tick = start; tick < end; tick++)
                covered[tick] = true;
        }
        spans_seal(&spans);
        int start = g_rand_int_range(random, 0, TICKS);
        for (int end = start, count = 0; end < TICKS; count += covered[end++])
            assert_int_equal(spans_within(&spans, start, end), count);
        spans_clear(&spans);
    }
}

static struct pattern pattern_with(int64_t step, int row_lanes, uint32_t lanes)
{
    uint64_t addresses[WARP_LANES];
    for (int64_t lane = 0; lane < WARP_LANES; lane++)
        addresses[lane] = (1 << 30) + lane % row_lanes * step + lane / row_lanes * 100004;
    return pattern_of(addresses, lanes, 4);
}

TEST(a_warp_s_addresses_name_its_pattern)
{
    assert_int_equal(pattern_with(4096, 32, UINT32_MAX).kind, PATTERN_LONG_STRIDE);
    assert_int_equal(pattern_with(-4096, 16, UINT32_MAX).stride, 4096);
    assert_int_equal(pattern_with(12, 32, 0xff00).kind, PATTERN_SHORT_STRIDE);
    assert_int_equal(pattern_with(4, 3, UINT32_MAX).kind, PATTERN_MISALIGNED);
    uint64_t squares[WARP_LANES];
    for (uint64_t lane = 0; lane < WARP_LANES; lane++)
        squares[lane] = 64 * lane * lane;
    assert_int_equal(pattern_of(squares, UINT32_MAX, 4).kind, PATTERN_SCATTERED);
    assert_non_null(
        strstr(pattern_fix(PATTERN_LONG_STRIDE, true, "heat.F90"), "first array index"));
    assert_non_null(strstr(pattern_fix(PATTERN_LONG_STRIDE, true, "heat.c"), "last, fastest"));
}

#define PLACE(name, number)                                                                 \
    {                                                                                       \
        .function = g_intern_string(name), .file = g_intern_string("a.c"), .line = (number) \
    }

TEST(two_call_paths_meet_in_their_innermost_common_call)
{
    const struct site down = {PLACE("copy", 5), 2, {PLACE("step", 20), PLACE("main", 40)}};
    const struct site up = {
        PLACE("copy", 5), 3, {PLACE("send", 9), PLACE("step", 24), PLACE("main", 40)}};
    const struct site *first = &down;
    const struct site *second = &up;
    sites_meet(&first, &second);
    assert_string_equal(site_label(first), "a.c:20");
    assert_string_equal(site_label(second), "a.c:24");
    assert_int_equal(first->caller_count, 1);
}

SUITE(analysis, CASE(spans_agree_with_counting_ticks), CASE(a_warp_s_addresses_name_its_pattern),
      CASE(two_call_paths_meet_in_their_innermost_common_call));
