/* Each file of unit tests ends with a SUITE, which main.c lists. */
#ifndef TESTS_UNIT_UNIT_H
#define TESTS_UNIT_UNIT_H

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

/* The tools have a `fail` of their own. */
#include <cmocka.h>
#undef fail

#include <glib.h>

struct suite {
    const struct CMUnitTest *tests;
    size_t count;
};

/* cmocka's assert_float_equal takes NaN and infinity for equal to anything. */
#define assert_within(found, wanted, most) assert_true(fabs((found) - (wanted)) <= (most))

#define TEST(name) static void name(void **state G_GNUC_UNUSED)
#define CASE(name) cmocka_unit_test(name)
#define SUITE(name, ...)                                           \
    static const struct CMUnitTest name##_tests[] = {__VA_ARGS__}; \
    const struct suite name##_suite = {name##_tests, G_N_ELEMENTS(name##_tests)}

extern const struct suite analysis_suite, clock_fit_suite, replay_suite, cost_suite, pattern_suite,
    cubin_suite, idle_suite, import_suite, model_suite, names_suite, output_suite, recorder_suite,
    spool_suite, sampling_suite, compare_suite, blame_suite, addresses_suite;

#endif
