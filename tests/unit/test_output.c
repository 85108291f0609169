#include "tests/unit/unit.h"
#include "tools/base/units.h"
#include "tools/output/terminal.h"
#include "tools/trace/selection.h"

TEST(quantities_have_three_digits)
{
    assert_string_equal(words_ns(999).text, "999 ns");
    assert_string_equal(words_ns(999600).text, "1.00 ms");
    assert_string_equal(words_ns(7200e9).text, "7200 s");
    assert_string_equal(words_rate(53.57e9).text, "53.6 GB/s");
    assert_string_equal(words_count(-123456).text, "-123,456");
    assert_string_equal(words_count(INT64_MIN).text, "-9,223,372,036,854,775,808");
    assert_string_equal(words_share(1, 40).text, "2.5%");
    assert_string_equal(words_share(1, 0).text, "0%");
}

TEST(the_terminal_gets_escapes_for_all_that_is_not_text)
{
    g_autofree char *safe = terminal_safe("\x1b]0;x\a \xc2\x9b \xff größe \xe2\x82");
    assert_string_equal(safe, "\\x1b]0;x\\x07 \\u009b \\xff größe \\xe2\\x82");
}

TEST(names_are_measured_and_cut_by_columns)
{
    g_autofree char *wide = terminal_shortened("\u66f4\u65b0\u66f4\u65b0_e\u0301_x", 9, 2);
    g_autofree char *place = terminal_shortened("a_long_name.cu:120", 14, 7);
    assert_int_equal(terminal_columns("\u66f4e\u0301", -1), 3);
    assert_int_equal(terminal_fitting("\u66f4\u65b0", 3), 3);
    assert_string_equal(wide, "\u66f4\u65b0..._x");
    assert_string_equal(place, "a_lo....cu:120");
}

TEST(ranks_fold_into_runs)
{
    const struct process processes[] = {{.rank = 0}, {.rank = 1}, {.rank = 2}, {.rank = 5}};
    g_autoptr(GPtrArray) list = g_ptr_array_new();
    for (size_t i = 0; i < G_N_ELEMENTS(processes); i++)
        g_ptr_array_add(list, (gpointer)&processes[i]);
    g_autofree char *label = processes_label(list);
    assert_string_equal(label, "ranks 0-2, 5");
}

SUITE(output, CASE(quantities_have_three_digits),
      CASE(the_terminal_gets_escapes_for_all_that_is_not_text),
      CASE(names_are_measured_and_cut_by_columns), CASE(ranks_fold_into_runs));
