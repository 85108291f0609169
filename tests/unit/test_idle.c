/* Made-up timelines, in microseconds, whose idle time can be explained by hand. The default
 * overhead is 1.4 for a launch, and 0.8 for the start of its work. */
#include "tests/unit/made_timeline.h"
#include "tests/unit/unit.h"
#include "tools/timeline/idle.h"

static void start(struct made_spool *spool)
{
    made_start(spool);
    made_kernel(spool, 1, 1, 10, 100, 7);
}

static void add_slice(void *sums, const struct idle_slice *slice)
{
    ((int64_t *)sums)[slice->cause] += slice->ns;
}

static void expect(struct made_spool *spool, const double wanted[IDLE_CAUSE_COUNT])
{
    struct made_run made;
    int64_t found[IDLE_CAUSE_COUNT] = {0};
    made_run_start(&made, spool);
    idle_explain(made.timeline, add_slice, found);
    for (int cause = 0; cause < IDLE_CAUSE_COUNT; cause++)
        assert_int_equal(found[cause], llround(wanted[cause] * US));
    made_run_clear(&made);
}

#define EXPECT(spool, ...) expect(spool, (double[IDLE_CAUSE_COUNT]){__VA_ARGS__})

TEST(a_sync_is_charged_the_launch_after_it)
{
    struct made_spool spool;
    start(&spool);
    made_call(&spool, 1, "cudaDeviceSynchronize", 7, 103);
    made_kernel(&spool, 1, 104, 112, 200, 7);
    EXPECT(&spool, [IDLE_SYNC] = 9.8, [IDLE_OVERHEAD] = 1.4 + 0.8);
}

TEST(host_work_after_a_sync_leaves_the_sync_only_its_own_time)
{
    struct made_spool spool;
    start(&spool);
    made_call(&spool, 1, "cudaDeviceSynchronize", 7, 103);
    made_kernel(&spool, 1, 500, 508, 600, 7);
    EXPECT(&spool, [IDLE_SYNC] = 3, [IDLE_HOST_WORK] = 402.8, [IDLE_OVERHEAD] = 1.4 + 0.8);
}

TEST(a_gap_is_split_between_mpi_and_allocation)
{
    struct made_spool spool;
    start(&spool);
    MADE(&spool, 1, RECORD_MPI_ENTER, mpi_enter_record, .time = 7 * US);
    MADE(&spool, 1, RECORD_MPI_EXIT, mpi_exit_record, 300 * US, 0);
    made_call(&spool, 1, "cudaMalloc", 301, 350);
    made_kernel(&spool, 1, 351, 360, 450, 7);
    EXPECT(&spool, [IDLE_MPI] = 200, [IDLE_ALLOCATION] = 57.4, [IDLE_OVERHEAD] = 1.8 + 0.8);
}

TEST(work_that_was_launched_in_time_is_not_the_host_s_fault)
{
    struct made_spool spool;
    start(&spool);
    made_kernel(&spool, 1, 7, 400, 500, 7);
    EXPECT(&spool, [IDLE_LAUNCH] = 9.2, [IDLE_OVERHEAD] = 0.8, [IDLE_QUEUED] = 290);
}

TEST(an_idle_stream_on_a_busy_device_is_no_gap)
{
    struct made_spool spool;
    start(&spool);
    made_kernel(&spool, 1, 7, 50, 900, 8);
    made_kernel(&spool, 1, 800, 810, 950, 7);
    EXPECT(&spool, 0);
}

TEST(the_time_between_two_windows_is_no_gap)
{
    struct made_spool spool;
    start(&spool);
    MADE(&spool, 1, RECORD_WINDOW, window_record, 7 * US, false);
    MADE(&spool, 1, RECORD_WINDOW, window_record, 900 * US, true);
    made_kernel(&spool, 1, 901, 910, 1000, 7);
    EXPECT(&spool, 0);
}

TEST(a_wait_for_another_stream_s_event_is_named)
{
    struct made_spool spool;
    start(&spool);
    made_sync(&spool, 7, SYNC_EVENT_RECORD, 7);
    made_sync(&spool, 9, SYNC_STREAM_WAIT_EVENT, 8);
    made_kernel(&spool, 1, 11, 104, 200, 8);
    EXPECT(&spool, [IDLE_STREAM] = 4);
}

TEST(a_kernel_without_a_record_is_no_idle_time)
{
    struct made_spool spool;
    start(&spool);
    made_call(&spool, 1, "cudaLaunchKernel", 7, 12);
    made_call(&spool, 1, "cudaDeviceSynchronize", 13, 900);
    made_kernel(&spool, 1, 901, 910, 1000, 7);
    EXPECT(&spool, [IDLE_UNKNOWN] = 810);
}

TEST(a_thread_that_waits_for_another_is_not_at_work)
{
    struct made_spool spool;
    start(&spool);
    made_kernel(&spool, 2, 8, 100, 200, 7);
    made_call(&spool, 2, "cudaMalloc", 14, 900);
    made_kernel(&spool, 1, 901, 910, 1000, 7);
    EXPECT(&spool, [IDLE_ALLOCATION] = 707.8, [IDLE_OVERHEAD] = 1.4 + 0.8);
}

SUITE(idle, CASE(a_wait_for_another_stream_s_event_is_named),
      CASE(a_kernel_without_a_record_is_no_idle_time),
      CASE(a_thread_that_waits_for_another_is_not_at_work),
      CASE(the_time_between_two_windows_is_no_gap), CASE(a_sync_is_charged_the_launch_after_it),
      CASE(host_work_after_a_sync_leaves_the_sync_only_its_own_time),
      CASE(a_gap_is_split_between_mpi_and_allocation),
      CASE(work_that_was_launched_in_time_is_not_the_host_s_fault),
      CASE(an_idle_stream_on_a_busy_device_is_no_gap));
