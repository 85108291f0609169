#include "config.h"

#include "libtrace/format/calibration_cache.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

bool calibration_path(void *driver, const char *name, char path[PATH_MAX])
{
    const char *cache = getenv("XDG_CACHE_HOME");
    const char *root = cache && *cache == '/' ? cache : getenv("HOME");
    struct link_map *map;
    struct utsname system;
    if (!root || *root != '/' || uname(&system) != 0 || dlinfo(driver, RTLD_DI_LINKMAP, &map) != 0)
        return false;
    char *library = realpath(map->l_name, NULL); /* its name ends with the driver's version */
    const bool fits =
        library && snprintf(path, PATH_MAX, "%s/%swarptrace/%s-%s-" PACKAGE_VERSION "/%s", root,
                            root == cache ? "" : ".cache/", system.nodename,
                            strrchr(library, '/') + 1, name) < PATH_MAX;
    free(library);
    return fits;
}

const char *gpu_uuid_text(const uint8_t uuid[16], char text[GPU_UUID_SIZE])
{
    int length = snprintf(text, GPU_UUID_SIZE, "GPU");
    for (int i = 0; i < 16; i++)
        length += snprintf(text + length, GPU_UUID_SIZE - (size_t)length,
                           i == 0 || (i >= 4 && i <= 10 && i % 2 == 0) ? "-%02x" : "%02x", uuid[i]);
    return text;
}
