#include <stdlib.h>

#include "libtrace/format/identity.h"
#include "libtrace/format/settings.h"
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

SUITE(recorder, CASE(a_run_s_name_cannot_leave_the_trace_directory),
      CASE(ranks_agree_on_their_run_and_launches_do_not),
      CASE(a_reused_pid_or_another_boot_is_not_this_process),
      CASE(a_switch_is_off_in_the_ways_that_people_write_it));
