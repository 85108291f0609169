/* Made-up timelines, in microseconds, whose idle time can be explained by hand. */
#include "tests/unit/made_spool.h"
#include "tests/unit/unit.h"
#include "tools/analysis/timeline/timeline.h"
#include "tools/arrays.h"

#define US INT64_C(1000)

static void call(struct made_spool *spool, const char *name, int64_t start, int64_t end)
{
    uint64_t key = made_name(spool, name);
    MADE(spool, 1, RECORD_CUDA_ENTER, cuda_enter_record, .time = start * US, .name = key,
         .correlation = start);
    MADE(spool, 1, RECORD_CUDA_EXIT, cuda_exit_record, end * US, start, 0);
}

/* The launch call takes 5. */
static void kernel(struct made_spool *spool, int64_t launched, int64_t start, int64_t end,
                   uint32_t stream)
{
    uint64_t name = made_name(spool, "kernel");
    call(spool, "cudaLaunchKernel", launched, launched + 5);
    MADE(spool, 2, RECORD_KERNEL, kernel_record, {start * US, end * US, 0, stream, launched, 0},
         {.name = name});
}

static void start(struct made_spool *spool)
{
    made_start(spool);
    kernel(spool, 1, 10, 100, 7);
}

static void expect(struct made_spool *spool, const int64_t wanted[IDLE_CAUSE_COUNT])
{
    made_import(spool);
    struct timeline *timeline = timeline_read(spool->db, &(struct process){0}, NULL);
    int64_t found[IDLE_CAUSE_COUNT] = {0};
    EACH (const struct idle_slice, slice, timeline->idle)
        found[slice->cause] += slice->ns;
    for (int cause = 0; cause < IDLE_CAUSE_COUNT; cause++)
        assert_int_equal(found[cause], wanted[cause] * US);
    timeline_free(timeline);
    made_clear(spool);
}

#define EXPECT(spool, ...) expect(spool, (int64_t[IDLE_CAUSE_COUNT]){__VA_ARGS__})

TEST(a_sync_is_charged_the_launch_after_it)
{
    struct made_spool spool;
    start(&spool);
    call(&spool, "cudaDeviceSynchronize", 7, 103);
    kernel(&spool, 104, 112, 200, 7);
    EXPECT(&spool, [IDLE_SYNC] = 12);
}

TEST(host_work_after_a_sync_leaves_the_sync_only_its_own_time)
{
    struct made_spool spool;
    start(&spool);
    call(&spool, "cudaDeviceSynchronize", 7, 103);
    kernel(&spool, 500, 508, 600, 7);
    EXPECT(&spool, [IDLE_SYNC] = 3, [IDLE_HOST_WORK] = 405);
}

TEST(a_gap_is_split_between_mpi_and_allocation)
{
    struct made_spool spool;
    start(&spool);
    MADE(&spool, 1, RECORD_MPI_ENTER, mpi_enter_record, .time = 7 * US);
    MADE(&spool, 1, RECORD_MPI_EXIT, mpi_exit_record, 300 * US, 0);
    call(&spool, "cudaMalloc", 301, 350);
    kernel(&spool, 351, 360, 450, 7);
    EXPECT(&spool, [IDLE_MPI] = 200, [IDLE_ALLOCATION] = 60);
}

TEST(work_that_was_launched_in_time_is_not_the_host_s_fault)
{
    struct made_spool spool;
    start(&spool);
    kernel(&spool, 7, 400, 500, 7);
    EXPECT(&spool, [IDLE_LAUNCH] = 10, [IDLE_QUEUED] = 290);
}

TEST(an_idle_stream_on_a_busy_device_is_no_gap)
{
    struct made_spool spool;
    start(&spool);
    kernel(&spool, 7, 50, 900, 8);
    kernel(&spool, 800, 810, 950, 7);
    EXPECT(&spool, 0);
}

TEST(the_time_between_two_windows_is_no_gap)
{
    struct made_spool spool;
    start(&spool);
    MADE(&spool, 1, RECORD_WINDOW, window_record, 7 * US, false);
    MADE(&spool, 1, RECORD_WINDOW, window_record, 900 * US, true);
    kernel(&spool, 901, 910, 1000, 7);
    EXPECT(&spool, 0);
}

SUITE(idle, CASE(the_time_between_two_windows_is_no_gap),
      CASE(a_sync_is_charged_the_launch_after_it),
      CASE(host_work_after_a_sync_leaves_the_sync_only_its_own_time),
      CASE(a_gap_is_split_between_mpi_and_allocation),
      CASE(work_that_was_launched_in_time_is_not_the_host_s_fault),
      CASE(an_idle_stream_on_a_busy_device_is_no_gap));
