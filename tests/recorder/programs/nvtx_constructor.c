/* A library that uses NVTX while it is loaded, and again while it is unloaded. */
#include <nvtx3/nvToolsExt.h>

void step(void);

static void range(const char *name)
{
    nvtxRangePushA(name);
    nvtxRangePop();
}

__attribute__((constructor)) static void load(void)
{
    range("loading");
}

__attribute__((destructor)) static void unload(void)
{
    range("unloading");
}

void step(void)
{
    range("step");
}
