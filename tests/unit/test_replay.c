/* Made-up timelines, in microseconds, whose replay can be worked out by hand. */
#include "tests/unit/made_timeline.h"
#include "tests/unit/unit.h"
#include "tools/base/arrays.h"
#include "tools/engine/intervals.h"
#include "tools/graph/discount.h"
#include "tools/graph/replay.h"

#define CALL(made, index) (&g_array_index((made).timeline->calls, struct call, index))
#define WORK(made, index) (&g_array_index((made).timeline->work, struct work, index))

static void expect_saving(struct made_run *made, uint32_t node, enum change change,
                          double wanted_us)
{
    struct remedy remedy = {0};
    struct replay replays[] = {{{NULL}, 0}, {{&remedy}, 0}};
    remedy_edit(&remedy, node, change, 0);
    replay_all(made->links, replays, 2);
    assert_within((replays[0].end - replays[1].end) / US, wanted_us, 0.01);
    remedy_clear(&remedy);
}

TEST(only_time_on_the_critical_path_is_saved)
{
    struct made_spool spool;
    struct made_run made;
    made_start(&spool);
    made_kernel(&spool, 1, 1, 8, 1008, 7);
    made_call(&spool, 1, "cudaEventCreate", 706, 707);
    made_wait(&spool, 707, 1010);
    made_run_start(&made, &spool);
    expect_saving(&made, CALL(made, 1)->node, CAP_LEAD, 0);
    expect_saving(&made, WORK(made, 0)->node, CAP_OWN, 1008 - 707.4);
    made_run_clear(&made);
}

TEST(an_event_passes_a_saving_on_to_another_stream)
{
    struct made_spool spool;
    struct made_run made;
    made_start(&spool);
    made_kernel(&spool, 1, 1, 8, 500, 7);
    made_sync(&spool, 7, SYNC_EVENT_RECORD, 7);
    made_sync(&spool, 9, SYNC_STREAM_WAIT_EVENT, 8);
    made_kernel(&spool, 1, 11, 600, 700, 8);
    made_run_start(&made, &spool);
    expect_saving(&made, WORK(made, 0)->node, CAP_OWN, 492);
    made_run_clear(&made);
}

/* The launches are as slow as the kernels, and would not be if the kernels were faster. */
TEST(a_full_queue_is_not_taken_for_a_slow_host)
{
    struct made_spool spool;
    struct made_run made;
    struct remedy remedy = {0};
    made_start(&spool);
    uint64_t name = made_name(&spool, "kernel");
    for (int64_t i = 0, now = 1; i < 600; i++) {
        int64_t end = MAX(now + 5, 10000 + 100 * (i - 299) + 2);
        end = i < 300 ? now + 5 : end;
        made_call(&spool, 1, "cudaLaunchKernel", now, end);
        MADE(&spool, 9, RECORD_KERNEL, kernel_record,
             {(10000 + 100 * i) * US, (10100 + 100 * i) * US, 0, 7, now, 0}, {.name = name});
        now = end;
    }
    made_run_start(&made, &spool);
    EACH (const struct work, work, made.timeline->work)
        remedy_rule(&remedy, NODE(made.links->graph, work->node)->activity, CAP_OWN, 10 * US);
    struct replay replay = {{&remedy}, 0};
    replay_all(made.links, &replay, 1);
    assert_within(replay.end / US, 10000 + 600 * 10, 1);
    remedy_clear(&remedy);
    made_run_clear(&made);
}

TEST(an_unchanged_replay_gives_the_recorded_times)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    for (int round = 0; round < 20; round++) {
        struct made_spool spool;
        struct made_run made;
        made_start(&spool);
        for (int64_t now = 1; now < 5000; now += g_rand_int_range(random, 6, 60)) {
            int choice = g_rand_int_range(random, 0, 6);
            int64_t start = now + g_rand_int_range(random, 1, 300);
            uint32_t stream = g_rand_int_range(random, 7, 10);
            if (choice < 3)
                made_kernel(&spool, 1 + choice / 2, now, start,
                            start + g_rand_int_range(random, 1, 90), stream);
            else if (choice < 5)
                made_sync(&spool, now, choice == 3 ? SYNC_EVENT_RECORD : SYNC_STREAM_WAIT_EVENT,
                          stream);
            else
                made_wait(&spool, now, now + 5);
        }
        made_run_start(&made, &spool);
        struct graph *graph = made.links->graph;
        EACH (struct activity, activity, graph->activities)
            activity->overhead_ns = 0;
        remedy_clear(&made.links->overhead);
        discount_overhead(made.links);
        EACH (const struct work, work, made.timeline->work)
            assert_true(fabs(TIME(graph, work->node) - (double)work->end) < 5);
        EACH (const struct call, call, made.timeline->calls)
            assert_true(fabs(TIME(graph, call->node + call->waits) - (double)call->end) < 5);
        made_run_clear(&made);
    }
}

TEST(an_example_is_a_typical_large_occurrence_and_the_path_has_no_holes)
{
    static const int64_t pauses[] = {20, 20, 900, 20, 1000, 20, 950, 20};
    struct made_spool spool;
    struct made_run made;
    struct remedy remedy = {0};
    struct interval example;
    int64_t now = 1;
    made_start(&spool);
    for (size_t i = 0; i < G_N_ELEMENTS(pauses); i++, now += 105) {
        now += pauses[i];
        made_kernel(&spool, 1, now, now + 7, now + 100, 7);
        made_wait(&spool, now + 5, now + 105);
    }
    made_run_start(&made, &spool);
    const struct graph *graph = made.links->graph;
    remedy_rule(&remedy, NODE(graph, CALL(made, 2)->node)->activity, CAP_LEAD, 0);
    intervals_of_remedies(graph, &(struct remedy *){&remedy}, &(struct interval *){&example}, 1);
    assert_int_equal(example.end - example.start, 1000 * US);
    assert_int_equal(example.stream, -1);
    assert_int_equal(example.thread, CALL(made, 0)->thread);

    g_autoptr(GArray) path = intervals_of_path(graph);
    int64_t until = 0;
    int64_t kernel_ns = 0;
    EACH (const struct interval, interval, path) {
        assert_int_equal(interval->start, until);
        until = interval->end;
        if (interval->kind == PATH_KERNELS && interval->stream == 7)
            kernel_ns += interval->end - interval->start;
    }
    assert_int_equal(until, now * US);
    assert_int_equal(kernel_ns, 8 * 93 * US);
    remedy_clear(&remedy);
    made_run_clear(&made);
}

SUITE(replay, CASE(an_example_is_a_typical_large_occurrence_and_the_path_has_no_holes),
      CASE(only_time_on_the_critical_path_is_saved),
      CASE(an_event_passes_a_saving_on_to_another_stream),
      CASE(a_full_queue_is_not_taken_for_a_slow_host),
      CASE(an_unchanged_replay_gives_the_recorded_times));
