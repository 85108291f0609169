/* Each file of unit tests ends with a SUITE, which adds its tests to the program. */
#ifndef TESTS_UNIT_UNIT_H
#define TESTS_UNIT_UNIT_H

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The tools have a `fail` of their own. */
#include <cmocka.h>
#undef fail

#include <glib.h>

/* cmocka's assert_float_equal takes NaN and infinity for equal to anything. */
#define assert_within(found, wanted, most) assert_true(fabs((found) - (wanted)) <= (most))

#define TEST(name) static void name(void **state G_GNUC_UNUSED)
#define CASE(name) cmocka_unit_test(name)
#define SUITE(name, ...)                                              \
    static const struct CMUnitTest name##_tests[] = {__VA_ARGS__};    \
    __attribute__((constructor)) static void add_##name##_tests(void) \
    {                                                                 \
        unit_add(name##_tests, G_N_ELEMENTS(name##_tests));           \
    }                                                                 \
    _Static_assert(true, "takes the semicolon")

void unit_add(const struct CMUnitTest *tests, size_t count);

#endif
