/* A workload states the trace that it expects, as lines that tests/harness.py checks:
 *
 *     expect: ROWS <- QUERY
 *
 * ROWS has the query's cells, joined by '|', and its rows, joined by ';'. */
#ifndef TESTS_WORKLOADS_EXPECT_H
#define TESTS_WORKLOADS_EXPECT_H

#include <stdio.h>
#include <stdlib.h>

#define EXPECT(rows, query, ...)                                  \
    do {                                                          \
        printf("expect: " rows " <- " query "\n", ##__VA_ARGS__); \
        fflush(stdout);                                           \
    } while (0)

/* Runs a statement, which must fit on one line, and remembers that line. */
#define AT(line, ...)  \
    (line) = __LINE__; \
    __VA_ARGS__

/* For the workload's own results, which tracing must not change. */
#define REQUIRE(condition)                                                      \
    do {                                                                        \
        if (!(condition)) {                                                     \
            fprintf(stderr, "%s:%d: not %s\n", __FILE__, __LINE__, #condition); \
            exit(1);                                                            \
        }                                                                       \
    } while (0)

#endif
