#include "tools/base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "tools/base/texts.h"

int open_regular(const char *path)
{
    struct stat info;
    if (stat(path, &info) != 0)
        return -1;
    if (S_ISREG(info.st_mode))
        return open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    errno = ENODEV;
    return -1;
}

const char *real_path(const char *path)
{
    char real[PATH_MAX];
    return intern(realpath(path, real));
}

const char *path_below(const char *path, const char *directory)
{
    if (!path || !directory)
        return NULL;
    size_t length = strcmp(directory, "/") == 0 ? 0 : strlen(directory);
    return strncmp(path, directory, length) == 0 && (!path[length] || path[length] == '/')
               ? path + length
               : NULL;
}
