/* The environment in which a program runs under the preload. */
#include <ftw.h>

#include "tools/base/installed.h"
#include "tools/base/scratch.h"
#include "tools/base/task.h"
#include "tools/cmd/recording.h"

#define PRELOAD "libwarptrace.so"

static char **add_to_list(char **environment, const char *variable, const char *item)
{
    const char *present = g_environ_getenv(environment, variable);
    g_autofree char *list =
        present && *present ? g_strconcat(present, ":", item, NULL) : g_strdup(item);
    return g_environ_setenv(environment, variable, list, TRUE);
}

char **launch_environment(GError **error)
{
    g_autofree char *preload = installed_library(PRELOAD);
    if (!g_file_test(preload, G_FILE_TEST_IS_REGULAR)) {
        fail(error, "%s is missing; move the installed tree as a whole, or install again", preload);
        return NULL;
    }
    if (strpbrk(preload, ":;")) {
        fail(error, "%s cannot be preloaded; move it to a path without ':' or ';'", preload);
        return NULL;
    }
    /* AddressSanitizer ends a program in which it is not the first library. */
    char **environment = add_to_list(g_get_environ(), "ASAN_OPTIONS", "verify_asan_link_order=0");
    if (!strchr(preload, ' '))
        return add_to_list(environment, "LD_PRELOAD", preload);
    /* A space separates the entries of LD_PRELOAD, but not those of LD_LIBRARY_PATH. */
    g_autofree char *directory = g_path_get_dirname(preload);
    return add_to_list(add_to_list(environment, "LD_LIBRARY_PATH", directory), "LD_PRELOAD",
                       PRELOAD);
}

char **launch_with_defaults(char **environment, const char *trace)
{
    for (enum setting_id id = 0; id < SETTING_COUNT; id++)
        if (id != SETTING_SPOOL_DIR && id != SETTING_CUDA_HOME)
            environment = g_environ_unsetenv(environment, settings[id].variable);
    return g_environ_setenv(environment, settings[SETTING_OUTPUT].variable, trace, TRUE);
}

static int remove_entry(const char *path, const struct stat *info, int type, struct FTW *place)
{
    (void)info, (void)type, (void)place;
    return remove(path);
}

void launch_remove_trace(const char *trace)
{
    nftw(trace, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

void launch_check_variables(GArray *warnings)
{
    const char *known[SETTING_COUNT + 4] = {
        [SETTING_COUNT] = INHERITED_RUN_VARIABLE, THREADS_VARIABLE, CACHE_VARIABLE};
    for (int i = 0; i < SETTING_COUNT; i++)
        known[i] = settings[i].variable;
    g_auto(GStrv) names = g_listenv();
    for (char **name = names; *name; name++) {
        if (!g_str_has_prefix(*name, "WARPTRACE_") || g_strv_contains(known, *name))
            continue;
        const char *meant = closest_word(*name, known, SETTING_COUNT);
        if (meant)
            warnings_add(warnings, WARNING_UNKNOWN_VARIABLE,
                         "%s is not a setting; did you mean %s?", *name, meant);
        else
            warnings_add(warnings, WARNING_UNKNOWN_VARIABLE,
                         "%s is not a setting; `warptrace record --help` lists them", *name);
    }
}
