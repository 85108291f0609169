/* A library that starts CUDA while it is loaded, as a global object that counts the GPUs does. */
#include <dlfcn.h>

#include "tests/workloads/expect.h"

__attribute__((constructor)) static void load(void)
{
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY);
    REQUIRE(driver);
    OK(((int (*)(unsigned))dlsym(driver, "cuInit"))(0));
}
