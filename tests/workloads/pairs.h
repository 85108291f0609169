/* A program with a planted problem, and its fixed twin. Run it as
 *
 *     FILE NAME slow|fixed|compare
 *
 * where `compare` times both in turns and prints their medians. The line to blame ends with a
 * comment "NAME: finding". A second problem, which the twin keeps, has "NAME too: finding". A
 * program without such a comment is healthy.
 *
 * The file defines `settle`, which waits until all work is done. */
#ifndef TESTS_WORKLOADS_PAIRS_H
#define TESTS_WORKLOADS_PAIRS_H

#include <stdbool.h>
#include <time.h>

#include "tests/workloads/expect.h"

#define COMPARISONS 5

/* Arithmetic that stays on its line. A million rounds take one or two milliseconds. */
static volatile double churned;
#define CHURN(rounds)                       \
    do {                                    \
        double value = churned;             \
        for (long left = (rounds); left--;) \
            value = 0.5 * value + 1;        \
        churned = value;                    \
    } while (0)

#define APART __attribute__((noinline)) static

static bool fixed;
static double started, seconds;

static void settle(void);

static double settled_time(void)
{
    struct timespec now;
    settle();
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static void start_clock(void)
{
    started = settled_time();
}

static void stop_clock(void)
{
    seconds = settled_time() - started;
}

static int by_value(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void run_pair(const struct choice *programs, int argc, char **argv, bool prints)
{
    double times[2][COMPARISONS];
    REQUIRE(argc == 3);
    bool compares = strcmp(argv[2], "compare") == 0;
    for (int run = 0; run < (compares ? 2 * COMPARISONS : 1); run++) {
        fixed = compares ? run % 2 : strcmp(argv[2], "fixed") == 0;
        run_choice(programs, argv[1]);
        times[fixed][run / 2] = seconds;
    }
    for (int twin = 0; compares && prints && twin < 2; twin++) {
        qsort(times[twin], COMPARISONS, sizeof(double), by_value);
        printf("result %.6f\n", times[twin][COMPARISONS / 2]);
    }
}

#endif
