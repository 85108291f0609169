/* A library that prints as it is unloaded, as Fortran's runtime writes its buffers then. */
#include <stdio.h>

__attribute__((destructor)) static void say_farewell(void)
{
    puts("farewell");
}
