/* Asks in every way whether functions are there that the preload exports. It is built as a library,
 * which asks in its constructor, and as a program that loads the libraries that it is given. */
#include <dlfcn.h>
#include <stdio.h>

int MPI_Barrier(void *comm) __attribute__((weak));
int cuptiSubscribe(void *handle, void *callback, void *user) __attribute__((weak));
void ask(void);

void ask(void)
{
    static const char *const names[] = {"MPI_Init", "PMPI_Send", "cuptiSubscribe", "puts"};
    void *const handles[] = {RTLD_DEFAULT, RTLD_NEXT, dlopen(NULL, RTLD_LAZY)};
    printf("weak %d %d\n", MPI_Barrier != NULL, cuptiSubscribe != NULL);
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        for (size_t j = 0; j < sizeof handles / sizeof *handles; j++) {
            int is_found = dlsym(handles[j], names[i]) != NULL;
            printf("%s %d %d\n", names[i], is_found, dlerror() != NULL);
        }
    }
    /* Both answers depend on who calls dlsym. */
    printf("own %d %d\n", dlsym(RTLD_DEFAULT, "ask") != NULL, dlsym(RTLD_NEXT, "ask") != NULL);
}

#ifdef ASKS_AT_ONCE
__attribute__((constructor)) static void load(void)
{
    ask();
}
#endif

int main(int argc, char **argv)
{
    ask();
    for (int i = 1; i < argc; i++)
        ((void (*)(void))dlsym(dlopen(argv[i], RTLD_NOW), "ask"))();
    return 0;
}
