#include "tests/unit/unit.h"

static GArray *all;

void unit_add(const struct CMUnitTest *tests, size_t count)
{
    if (!all)
        all = g_array_new(FALSE, FALSE, sizeof *tests);
    g_array_append_vals(all, tests, count);
}

int main(void)
{
    cmocka_set_message_output(CM_OUTPUT_TAP);
    return _cmocka_run_group_tests("unit", (struct CMUnitTest *)(void *)all->data, all->len, NULL,
                                   NULL);
}
