/* Creates the missing parent directories of a file. */
#ifndef WARPTRACE_CORE_BASE_DIRECTORIES_H
#define WARPTRACE_CORE_BASE_DIRECTORIES_H

#include <errno.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Changes `path` while it works, and restores it. Sets errno on failure. */
static inline bool directories_make_for(char *path, mode_t mode)
{
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        bool exists = access(path, F_OK) == 0 || mkdir(path, mode) == 0 || errno == EEXIST;
        *slash = '/';
        if (!exists)
            return false;
    }
    return true;
}

#endif
