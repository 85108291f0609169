#include "tools/trace/source_search.h"

#include <stdbool.h>
#include <string.h>

#include "tools/base/files.h"
#include "tools/base/texts.h"
#include "tools/import/symbols/source_lines.h"

struct map {
    const char *from, *to;
    const char *real_to;
};

struct project {
    const char *root; /* NULL if the current directory is gone */
    bool has_subdirectories;
};

static GSList *maps;
static bool skips_project;

void source_search_map(const char *from, const char *to)
{
    struct map *map = g_new(struct map, 1);
    *map = (struct map){from, to, real_path(to)};
    maps = g_slist_append(maps, map);
}

void source_search_skip_project(void)
{
    skips_project = true;
}

static bool is_checkout(const char *directory)
{
    static const char *const marks[] = {".git", ".hg", ".svn"};
    for (size_t i = 0; i < G_N_ELEMENTS(marks); i++) {
        g_autofree char *mark = g_build_filename(directory, marks[i], NULL);
        if (g_file_test(mark, G_FILE_TEST_EXISTS))
            return true;
    }
    return false;
}

/* The home directory, and any above it, holds much more than one project. */
static bool is_too_wide(const char *directory)
{
    return strcmp(directory, "/") == 0 || path_below(real_path(g_get_home_dir()), directory);
}

/* The project is the nearest checkout around the current directory, or else that directory. */
static gpointer find_project(gpointer result)
{
    struct project *project = result;
    project->root = real_path(".");
    project->has_subdirectories = project->root && !is_too_wide(project->root);
    for (const char *at = project->root; at && !is_too_wide(at);) {
        if (is_checkout(at)) {
            project->root = at;
            break;
        }
        g_autofree char *parent = g_path_get_dirname(at);
        at = intern(parent);
    }
    return project;
}

static bool is_visible(const char *below)
{
    return below && !strstr(below, "/.");
}

static bool is_in_project(const char *real)
{
    static struct project project;
    static GOnce once = G_ONCE_INIT;
    g_once(&once, find_project, &project);
    const char *below = path_below(real, project.root);
    return is_visible(below) && (project.has_subdirectories || strrchr(below, '/') == below);
}

static bool is_searched(const char *real)
{
    for (const GSList *item = maps; item; item = item->next)
        if (is_visible(path_below(real, ((const struct map *)item->data)->real_to)))
            return true;
    return !skips_project && is_in_project(real);
}

/* A copy of a file is newer than the trace, so the time of a mapped one is not checked. */
struct place source_search(struct place place, int64_t recorded)
{
    for (const GSList *item = maps; item; item = item->next) {
        const struct map *map = item->data;
        const char *below = path_below(place.file, map->from);
        if (below) {
            g_autofree char *path = g_build_filename(map->to, below, NULL);
            place.file = intern(path);
            recorded = INT64_MAX;
            break;
        }
    }
    const char *real = place.source ? NULL : source_real_path(place.file);
    if (real && is_searched(real))
        place.source = source_line(real, place.line, recorded);
    return place;
}

const char *source_search_passed_over(const char *file)
{
    const char *real = source_real_path(file);
    return real && !is_searched(real) ? real : NULL;
}
