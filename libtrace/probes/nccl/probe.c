/* Answers NCCL's search for a plugin, which goes from the newest version of the interface down.
 *
 * If NCCL_PROFILER_PLUGIN names the site's plugin, NCCL has opened that itself. Otherwise the
 * preload has put the probe into the variable, and the probe looks where NCCL would have looked. */
#include "libtrace/probes/nccl/probe.h"

#include <dlfcn.h>
#include <limits.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "libtrace/format/probes.h"

/* Reads the variable from a file of lines NAME=VALUE. The caller frees the result. */
static char *configured_in(const char *path)
{
    const char *variable = probe_table[PROBE_NCCL].variable;
    const size_t length = strlen(variable);
    FILE *file = fopen(path, "re");
    char line[PATH_MAX];
    char *value = NULL;
    while (file && !value && fgets(line, sizeof line, file))
        if (strncmp(line, variable, length) == 0 && line[length] == '=')
            value = strndup(line + length + 1, strcspn(line + length + 1, "\n"));
    if (file)
        fclose(file);
    return value;
}

/* NCCL takes the home directory from the user's account, and not from HOME. */
static char *configured_plugin(void)
{
    const char *own = getenv("NCCL_CONF_FILE");
    struct passwd account;
    struct passwd *found = NULL;
    char texts[4 * PATH_MAX];
    char path[PATH_MAX];
    getpwuid_r(getuid(), &account, texts, sizeof texts, &found);
    snprintf(path, sizeof path, "%s/.nccl.conf", found ? found->pw_dir : "");
    char *value = configured_in(own && *own ? own : path);
    return value ? value : configured_in("/etc/nccl.conf");
}

/* `name` is a file, the end of a file's name, or empty for the default. */
static void *open_plugin(const char *kind, const char *name, int flags)
{
    char path[PATH_MAX];
    void *library = *name ? dlopen(name, flags) : NULL;
    snprintf(path, sizeof path, "libnccl-%s%s%s.so", kind, *name ? "-" : "", name);
    return library ? library : dlopen(path, flags);
}

/* Without a profiler plugin, NCCL looks for one inside its network plugin. */
static void *open_network_plugin(void)
{
    const char *variable = getenv("NCCL_NET_PLUGIN");
    char names[PATH_MAX];
    void *library = NULL;
    snprintf(names, sizeof names, "%s", variable ? variable : "");
    for (char *rest = names, *name; !library && (name = strsep(&rest, ","));)
        library = open_plugin("net", name, RTLD_NOW | RTLD_NOLOAD);
    return library;
}

/* Returns NULL if the site has none. */
static void *open_site_library(void)
{
    char *name = configured_plugin();
    void *library = NULL;
    if (!name || strcasecmp(name, "none") != 0) {
        library = name && strcasecmp(name, "STATIC_PLUGIN") == 0
                      ? dlopen(NULL, RTLD_NOW)
                      : open_plugin("profiler", name ? name : "", RTLD_NOW);
        library = library ? library : open_network_plugin();
    }
    free(name);
    return library;
}

/* The newest version that the library has, up to that which NCCL asks for; or 0. */
static int version_in(void *library, int version)
{
    for (; library && version > 0; version--) {
        char symbol[sizeof NCCL_PLUGIN_PREFIX + 16];
        snprintf(symbol, sizeof symbol, NCCL_PLUGIN_PREFIX "%d", version);
        if (dlsym(library, symbol))
            return version;
    }
    return 0;
}

/* A plugin may itself load another one. The probe stands in front of the first of them only. */
static bool is_first_site(const struct plugin *site)
{
    static char first[PATH_MAX];
    Dl_info info;
    if (!site || !dladdr(site, &info))
        return true;
    if (!*first)
        snprintf(first, sizeof first, "%s", info.dli_fname);
    return strcmp(first, info.dli_fname) == 0;
}

const void *warptrace_nccl_plugin(void *library, const char *symbol)
{
    static void *site_library;
    const int version = (int)strtol(symbol + strlen(NCCL_PLUGIN_PREFIX), NULL, 10);
    if (dlsym(library, NCCL_PROBE_ENTRY)) {
        site_library = site_library ? site_library : open_site_library();
        library = site_library;
    }
    const struct plugin *site = library ? dlsym(library, symbol) : NULL;
    const bool is_wanted = warptrace_listens(PROBE_NCCL) || warptrace_listens(PROBE_MEMORY);
    /* If the site's plugin has only an older version, NCCL must go on to ask for that. */
    if (!is_wanted || version < VERSION_FIRST || version > VERSION_LAST ||
        (!site && version_in(library, version)) || !is_first_site(site))
        return site;
    return plugin_in_front_of(site, version);
}
