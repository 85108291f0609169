#include "tools/output/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tools/base/errors.h"
#include "tools/db/schema.h"

static bool fail_to_write(const char *path, GError **error)
{
    return fail(error, "cannot write %s: %s; choose another file with -o", path, g_strerror(errno));
}

static bool is_database(const char *path)
{
    static const char magic[] = "SQLite format 3";
    char head[sizeof magic] = "";
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    bool is = read(fd, head, sizeof head) == sizeof head && memcmp(head, magic, sizeof magic) == 0;
    close(fd);
    return is;
}

/* The file behind any links. To be freed. */
static char *target_of(const char *path)
{
    char *real = realpath(path, NULL);
    char *target = g_strdup(real ? real : path);
    free(real);
    return target;
}

bool draft_check(const char *path, const char *const *suffixes, GError **error)
{
    if (strcmp(path, "-") == 0)
        return true;
    struct stat file;
    g_autofree char *target = target_of(path);
    g_autofree char *directory = g_path_get_dirname(target);
    bool exists = stat(path, &file) == 0;
    bool is_named_so = false;
    for (const char *const *suffix = suffixes; *suffix; suffix++)
        is_named_so |= g_str_has_suffix(target, *suffix);
    if (exists && S_ISDIR(file.st_mode))
        return fail(error, "%s is a directory; give -o the name of a file, such as run%s", path,
                    suffixes[0]);
    if (exists && !S_ISREG(file.st_mode))
        return true;
    if (exists && is_database(path))
        return fail(error, "%s is a database, and would be lost; give -o a name such as run%s",
                    path, suffixes[0]);
    if (g_str_has_suffix(target, DB_SUFFIX))
        return fail(error, "%s would pass for a trace; give -o a name such as run%s", path,
                    suffixes[0]);
    if (exists && file.st_size > 0 && !is_named_so)
        return fail(error, "%s exists already; delete it, or choose a name that ends with %s", path,
                    suffixes[0]);
    errno = ENOENT;
    return (*path && access(directory, W_OK) == 0) || fail_to_write(path, error);
}

bool draft_open(struct draft *draft, const char *path, GError **error)
{
    struct stat file;
    int fd;
    *draft = (struct draft){.path = path};
    if (strcmp(path, "-") == 0) {
        fd = dup(STDOUT_FILENO);
    } else if (stat(path, &file) == 0 && !S_ISREG(file.st_mode)) {
        fd = open(path, O_WRONLY | O_CLOEXEC);
    } else {
        draft->target = target_of(path);
        draft->name = g_strconcat(draft->target, DB_DRAFT_MARK "XXXXXX", NULL);
        fd = g_mkstemp_full(draft->name, O_WRONLY | O_CLOEXEC, 0666);
    }
    draft->out = fd >= 0 ? fdopen(fd, "w") : NULL;
    if (draft->out)
        return true;
    fail_to_write(path, error);
    if (fd >= 0)
        close(fd);
    else
        g_clear_pointer(&draft->name, g_free);
    draft_abandon(draft);
    return false;
}

bool draft_publish(struct draft *draft, GError **error)
{
    /* Flushing first brings back the reason of an earlier failure. */
    bool ok = fflush(draft->out) == 0 && !ferror(draft->out) &&
              fclose(g_steal_pointer(&draft->out)) == 0 &&
              (!draft->name || rename(draft->name, draft->target) == 0);
    if (ok)
        g_clear_pointer(&draft->name, g_free);
    else
        fail_to_write(draft->path, error);
    draft_abandon(draft);
    return ok;
}

void draft_abandon(struct draft *draft)
{
    if (draft->out)
        fclose(draft->out);
    if (draft->name)
        unlink(draft->name);
    g_free(draft->name);
    g_free(draft->target);
    *draft = (struct draft){0};
}
