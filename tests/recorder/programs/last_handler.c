/* A library whose exit handler runs after all destructors. */
#include <stdio.h>
#include <stdlib.h>

static void say(int status, void *unused)
{
    (void)unused;
    printf("last handler: %d\n", status);
}

__attribute__((constructor)) static void load(void)
{
    on_exit(say, NULL);
}
