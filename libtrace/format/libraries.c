#include "libtrace/format/libraries.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "libtrace/format/settings.h"

#define CUDA_MAJOR_MIN 12
#define CUDA_MAJOR_MAX 13

/* Opens a library, and closes it again if `accepts` refuses its file. `accepts` may be NULL. */
static void *open_if(const char *name, int flags, library_test *accepts)
{
    struct link_map *map;
    void *library = dlopen(name, RTLD_LAZY | flags);
    if (!library || !accepts ||
        (dlinfo(library, RTLD_DI_LINKMAP, &map) == 0 &&
         accepts(*map->l_name ? map->l_name : "/proc/self/exe")))
        return library;
    dlclose(library);
    return NULL;
}

static void *open_under(const char *root, const char *soname, library_test *accepts)
{
    static const char *const folders[] = {
        ".", "lib64", "lib", "extras/CUPTI/lib64", "compute-sanitizer", "cuda_cupti/lib"};
    void *library = NULL;
    for (size_t i = 0; root && *root && !library && i < sizeof folders / sizeof *folders; i++) {
        char path[PATH_MAX];
        if (snprintf(path, sizeof path, "%s/%s/%s", root, folders[i], soname) < (int)sizeof path)
            library = open_if(path, RTLD_LOCAL, accepts);
    }
    return library;
}

/* `runtime` is the folder of the program's CUDA runtime, or NULL. A toolkit keeps CUPTI in that
 * folder or one level above it. NVIDIA's Python packages keep it two levels above. */
static void *open_near(const char *soname, const char *runtime, const char *built_with,
                       library_test *accepts)
{
    static const char *const ups[] = {"", "/..", "/../..", "/../../.."};
    void *library = open_if(soname, RTLD_NOLOAD, accepts);
    if (!library)
        library = open_under(setting_text(SETTING_CUDA_HOME), soname, accepts);
    for (size_t i = 0; !library && runtime && i < sizeof ups / sizeof *ups; i++) {
        char root[PATH_MAX];
        if (snprintf(root, sizeof root, "%s%s", runtime, ups[i]) < (int)sizeof root)
            library = open_under(root, soname, accepts);
    }
    if (!library)
        library = open_if(soname, RTLD_LOCAL, accepts);
    const char *roots[] = {built_with, getenv("CUDA_HOME"), getenv("CUDA_PATH"), "/usr/local/cuda"};
    for (size_t i = 0; !library && i < sizeof roots / sizeof *roots; i++)
        library = open_under(roots[i], soname, accepts);
    return library;
}

void *libunwind_open(void)
{
#ifdef __powerpc64__
    return NULL;
#else
    return dlopen(LIBUNWIND_SONAME, RTLD_NOW | RTLD_LOCAL);
#endif
}

void *sanitizer_library_open(const char *built_with, library_test *accepts)
{
    void *library = open_near(SANITIZER_SONAME, *built_with ? built_with : NULL, NULL, accepts);
    if (!library)
        library = open_if("$ORIGIN/" SANITIZER_SONAME, RTLD_LOCAL, accepts);
    dlerror(); /* the program must not find our errors */
    return library;
}

struct soname {
    char text[32];
};

static struct soname versioned(const char *name, int major)
{
    struct soname soname;
    snprintf(soname.text, sizeof soname.text, "lib%s.so.%d", name, major);
    return soname;
}

/* Returns the major version of a library that the process has loaded, or 0 if it has not loaded the
 * library. Stores the library's folder. */
static int loaded_version(const char *name, char folder[PATH_MAX])
{
    for (int major = CUDA_MAJOR_MAX; major >= CUDA_MAJOR_MIN; major--) {
        void *library = dlopen(versioned(name, major).text, RTLD_LAZY | RTLD_NOLOAD);
        if (library && dlinfo(library, RTLD_DI_ORIGIN, folder) == 0)
            return major;
    }
    return 0;
}

static int driver_version(void)
{
    int (*get_version)(int *);
    int version = 0;
    void *driver = dlopen(CUDA_DRIVER_SONAME, RTLD_LAZY | RTLD_NOLOAD);
    if (driver && !symbols_load(driver, &(struct symbol){"cuDriverGetVersion", &get_version}, 1))
        get_version(&version);
    return version / 1000 == CUDA_MAJOR_MIN ? CUDA_MAJOR_MIN : CUDA_MAJOR_MAX;
}

void *cupti_library_open(const char *built_with, int *major)
{
    char folder[PATH_MAX];
    int own = loaded_version("cupti", folder);
    own = own ? own : loaded_version("cudart", folder);
    void *library = own ? open_near(versioned("cupti", own).text, folder, built_with, NULL) : NULL;
    *major = own ? own : driver_version();
    for (int next = library ? 0 : driver_version(); !library && next >= CUDA_MAJOR_MIN; next--)
        library = open_near(versioned("cupti", next).text, NULL, built_with, NULL);
    dlerror(); /* the program must not find our errors */
    return library;
}

const char *symbols_load(void *library, const struct symbol *symbols, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        void *address = dlsym(library, symbols[i].name);
        if (!address)
            return symbols[i].name;
        memcpy(symbols[i].pointer, &address, sizeof address);
    }
    return NULL;
}
