/* A library that lets a Python program record something without a GPU. */
#include <nvtx3/nvToolsExt.h>

void work(void);

void work(void)
{
    nvtxMarkA("work");
}

void work_for_ever(void);

void work_for_ever(void)
{
    for (;;)
        work();
}
