#include "tests/unit/unit.h"

int main(void)
{
    const struct suite *suites[] = {
        &recorder_suite,  &spool_suite,    &import_suite, &names_suite,    &cubin_suite,
        &analysis_suite,  &idle_suite,     &output_suite, &cost_suite,     &pattern_suite,
        &clock_fit_suite, &replay_suite,   &model_suite,  &sampling_suite, &compare_suite,
        &blame_suite,     &addresses_suite};
    g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(struct CMUnitTest));
    for (size_t i = 0; i < G_N_ELEMENTS(suites); i++)
        g_array_append_vals(all, suites[i]->tests, suites[i]->count);
    cmocka_set_message_output(CM_OUTPUT_TAP);
    return _cmocka_run_group_tests("unit", (struct CMUnitTest *)(void *)all->data, all->len, NULL,
                                   NULL);
}
