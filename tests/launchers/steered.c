/* A program that a test steers. For each number on its input it runs that many OpenACC regions,
 * and prints how many it has run in all. At the end of its input it exits with 3. */
#include <stdio.h>
#include <stdlib.h>

static long count_one(long total)
{
#pragma acc parallel copy(total) num_gangs(1)
    total++;
    return total;
}

int main(void)
{
    long total = 0;
    for (char line[32]; fgets(line, sizeof line, stdin);) {
        for (long left = strtol(line, NULL, 10); left > 0; left--)
            total = count_one(total);
        printf("%ld\n", total);
        fflush(stdout);
    }
    return 3;
}
