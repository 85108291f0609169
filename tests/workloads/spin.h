/* A kernel of a known length. */
#ifndef TESTS_WORKLOADS_SPIN_H
#define TESTS_WORKLOADS_SPIN_H

static __global__ void spin(long ns)
{
    long start, now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
    do
        asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    while (now - start < ns);
}

#endif
