#include "libtrace/core/base/install.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char directory[PATH_MAX];

/* This first runs when the preload starts. Later the program may change its directory, and a
 * relative LD_PRELOAD would lead elsewhere. */
static void locate(void)
{
    Dl_info self;
    if (dladdr(directory, &self) && realpath(self.dli_fname, directory))
        *strrchr(directory, '/') = '\0';
    else
        directory[0] = '\0';
}

bool install_find(const char *relative, char path[PATH_MAX])
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, locate);
    return directory[0] && snprintf(path, PATH_MAX, "%s/%s", directory, relative) < PATH_MAX &&
           access(path, R_OK) == 0;
}

bool install_holds(const char *path)
{
    static const char folder[] = "/warptrace/";
    const size_t length = strlen(directory);
    return length && strncmp(path, directory, length) == 0 &&
           strncmp(path + length, folder, sizeof folder - 1) == 0;
}
