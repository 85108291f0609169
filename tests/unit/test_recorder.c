#include <stdlib.h>

#include "libtrace/format/identity.h"
#include "libtrace/format/settings.h"
#include "libtrace/memory/sampling.h"
#include "tests/unit/unit.h"

TEST(a_run_s_name_cannot_leave_the_trace_directory)
{
    static const char *const bad[] = {"", "..", "../x", "a/b", "-x", "a b", ".hidden"};
    for (size_t i = 0; i < G_N_ELEMENTS(bad); i++)
        assert_false(run_name_is_valid(bad[i]));
    g_autofree char *longest = g_strnfill(RUN_NAME_MAX + 1, 'x');
    assert_false(run_name_is_valid(longest));
    assert_true(run_name_is_valid(longest + 1));
}

TEST(ranks_agree_on_their_run_and_launches_do_not)
{
    char names[3][RUN_NAME_MAX + 1];
    static const char *const ranks[] = {"0", "1", "0"};
    static const char *const keys[] = {"aa-11", "aa-11", "bb-22"};
    setenv("PMIX_NAMESPACE", "1", 1);
    for (int i = 0; i < 3; i++) {
        setenv("OMPI_COMM_WORLD_RANK", ranks[i], 1);
        setenv("OMPI_MCA_orte_precondition_transports", keys[i], 1);
        run_name_choose(names[i]);
    }
    unsetenv("OMPI_COMM_WORLD_RANK");
    assert_string_equal(names[0], names[1]);
    assert_string_not_equal(names[0], names[2]);
    assert_true(run_name_is_valid(names[0]));
}

TEST(a_reused_pid_or_another_boot_is_not_this_process)
{
    struct process_identity identity;
    process_identify_self(&identity);
    assert_int_equal(process_liveness(&identity), PROCESS_ALIVE);
    identity.start_ticks--;
    assert_int_equal(process_liveness(&identity), PROCESS_DEAD);
    identity.boot_id[0] ^= 1;
    assert_int_equal(process_liveness(&identity), PROCESS_ELSEWHERE);
}

TEST(a_switch_is_off_in_the_ways_that_people_write_it)
{
    static const char *const values[] = {"", "0", "No", "OFF", "false", "1", "yes"};
    for (size_t i = 0; i < G_N_ELEMENTS(values); i++) {
        setenv(settings[SETTING_MEMORY].variable, values[i], 1);
        assert_int_equal(setting_is_on(SETTING_MEMORY), i >= 5);
    }
    unsetenv(settings[SETTING_MEMORY].variable);
}

TEST(few_launches_are_measured_however_many_there_are)
{
    int steady = 0;
    int growing = 0;
    for (uint32_t launch = 1; launch <= 10000; launch++) {
        steady += sampling_wants(&(struct launch_shape){.name = 1, .grid = {9, 1, 1}});
        growing += sampling_wants(&(struct launch_shape){.name = 2, .grid = {launch, 1, 1}});
    }
    assert_int_equal(steady, 5);
    assert_int_equal(growing, SHAPES_PER_KERNEL + 5);
    assert_true(sampling_wants(&(struct launch_shape){.name = 1, .grid = {10, 1, 1}}));
}

TEST(sampled_blocks_reach_every_column)
{
    for (uint32_t side = 1; side <= 200; side++) {
        const uint32_t grid[3] = {side, 64, side};
        uint64_t blocks = (uint64_t)side * 64 * side;
        uint64_t stride = sampling_block_stride(grid);
        g_autoptr(GHashTable) columns = g_hash_table_new(NULL, NULL);
        for (uint64_t block = 0; block < blocks; block += stride)
            g_hash_table_add(columns, GSIZE_TO_POINTER(block % side));
        assert_int_equal(g_hash_table_size(columns), side);
        assert_true(blocks / stride <= 2 * (uint64_t)SAMPLED_BLOCKS);
    }
}

SUITE(recorder, CASE(a_run_s_name_cannot_leave_the_trace_directory),
      CASE(ranks_agree_on_their_run_and_launches_do_not),
      CASE(a_reused_pid_or_another_boot_is_not_this_process),
      CASE(a_switch_is_off_in_the_ways_that_people_write_it),
      CASE(few_launches_are_measured_however_many_there_are),
      CASE(sampled_blocks_reach_every_column));
