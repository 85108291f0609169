/* Made-up clocks and messages, whose truth is known. */
#include <math.h>

#include "tests/unit/unit.h"
#include "tools/base/arrays.h"
#include "tools/trace/clock_fit.h"

#define CLOCKS_MAX 64
#define LATENCY_NS 2000

struct sent {
    int from, to;
    double start, end; /* true times */
};

struct world {
    int clocks;
    double span;
    struct clock_line truth[CLOCKS_MAX], found[CLOCKS_MAX];
    double wobble; /* how far the last clock runs ahead in the middle */
    GArray *messages;
    GRand *random;
};

static void make(struct world *world, guint32 seed, int clocks, double span, double offset_most)
{
    *world = (struct world){clocks, span, .messages = ARRAY_OF(struct sent),
                            .random = g_rand_new_with_seed(seed)};
    for (int i = 1; i < clocks; i++) {
        world->truth[i].offset = g_rand_double_range(world->random, -offset_most, offset_most);
        world->truth[i].drift = g_rand_double_range(world->random, -1e-4, 1e-4);
    }
}

/* Most receivers are busy for a while before they look. */
static void talk(struct world *world, int from, int to, int count)
{
    for (int i = 0; i < count; i++) {
        double start = g_rand_double_range(world->random, 0, world->span);
        double wait = 1e6 * pow(g_rand_double(world->random), 8);
        g_array_append_val(world->messages,
                           ((struct sent){from, to, start, start + LATENCY_NS + wait}));
    }
}

static double reading(const struct world *world, int clock, double time)
{
    double wobble = clock == world->clocks - 1 ? world->wobble * sin(G_PI * time / world->span) : 0;
    return time + world->truth[clock].offset + world->truth[clock].drift * time + wobble;
}

static double aligned(const struct world *world, int clock, double time)
{
    double read = reading(world, clock, time);
    return read + world->found[clock].offset + world->found[clock].drift * read;
}

/* Checks that no message is earlier than the fit admits, and returns that. */
static double solve(struct world *world)
{
    struct clock_fit *fit = clock_fit_new(world->clocks);
    EACH (const struct sent, sent, world->messages)
        clock_fit_add(fit, sent->from, reading(world, sent->from, sent->start), sent->to,
                      reading(world, sent->to, sent->end));
    double early = clock_fit_solve(fit, world->found);
    EACH (const struct sent, sent, world->messages)
        assert_true(aligned(world, sent->to, sent->end) + early >=
                    aligned(world, sent->from, sent->start));
    g_array_unref(world->messages);
    g_rand_free(world->random);
    return early;
}

static void check_errors(const struct world *world, double most)
{
    for (int clock = 0; clock < world->clocks; clock++) {
        assert_true(world->found[clock].error <= most);
        for (int tenth = 1; tenth < 10; tenth++) {
            double time = world->span * tenth / 10;
            assert_true(fabs(aligned(world, clock, time) - time) <= world->found[clock].error);
        }
    }
}

TEST(neighbours_on_a_ring_are_aligned_within_the_stated_error)
{
    for (guint32 seed = 0; seed < 60; seed++) {
        struct world world;
        int clocks = 2 + (int)seed;
        make(&world, seed, clocks, pow(10, 8 + seed % 6), seed % 2 ? 5e9 : 3.6e12);
        for (int i = 0; i < clocks; i++) {
            talk(&world, i, (i + 1) % clocks, 300);
            talk(&world, (i + 1) % clocks, i, 300);
        }
        assert_true(solve(&world) == 0);
        check_errors(&world, 2.0 * clocks * LATENCY_NS);
    }
}

TEST(a_ring_in_one_direction_is_enough)
{
    for (guint32 seed = 0; seed < 20; seed++) {
        struct world world;
        make(&world, seed, 8, 1e11, 5e9);
        for (int i = 0; i < 8; i++)
            talk(&world, i, (i + 1) % 8, 3000);
        assert_true(solve(&world) == 0);
        check_errors(&world, 30 * LATENCY_NS);
    }
}

TEST(a_pipeline_is_put_in_order_and_its_error_is_unknown)
{
    for (guint32 seed = 0; seed < 20; seed++) {
        struct world world;
        make(&world, seed, 6, 1e10, 5e9);
        for (int i = 0; i < 4; i++)
            talk(&world, i, i + 1, 100);
        assert_true(solve(&world) == 0);
        assert_true(isinf(world.found[1].error));
        assert_true(world.found[5].offset == 0 && isinf(world.found[5].error)); /* a silent one */
    }
}

TEST(a_clock_that_changes_its_pace_is_reported)
{
    struct world world;
    make(&world, 1, 2, 1e11, 5e9);
    world.wobble = 1e5;
    talk(&world, 0, 1, 1000);
    talk(&world, 1, 0, 1000);
    double early = solve(&world);
    assert_true(early > 0 && early < 2 * world.wobble);
    check_errors(&world, 5 * world.wobble);
}

SUITE(clock_fit, CASE(neighbours_on_a_ring_are_aligned_within_the_stated_error),
      CASE(a_ring_in_one_direction_is_enough),
      CASE(a_pipeline_is_put_in_order_and_its_error_is_unknown),
      CASE(a_clock_that_changes_its_pace_is_reported));
