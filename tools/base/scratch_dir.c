#include "tools/base/scratch_dir.h"

#include <fcntl.h>
#include <unistd.h>

#include "tools/base/errors.h"

/* In a session of its own, the cleaner does not get the signal of Ctrl-C. */
static void start_session(gpointer unused)
{
    (void)unused;
    setsid();
}

/* A cleaner process waits for its input to close, which happens however this process ends. */
char *scratch_dir_new(GError **error)
{
    g_autoptr(GError) problem = NULL;
    char *path = g_dir_make_tmp("warptrace-XXXXXX", &problem);
    char *cleaner[] = {"/bin/sh", "-c", "read -r line; command -p rm -rf -- \"$0\"", path, NULL};
    int input;
    if (!path)
        fail(error, "%s; set TMPDIR to a directory with room", problem->message);
    else if (g_spawn_async_with_pipes(NULL, cleaner, (char *[]){NULL},
                                      G_SPAWN_STDOUT_TO_DEV_NULL | G_SPAWN_STDERR_TO_DEV_NULL,
                                      start_session, NULL, NULL, &input, NULL, NULL, NULL))
        fcntl(input, F_SETFD, FD_CLOEXEC);
    return path;
}

void scratch_dir_remove(char *path)
{
    g_autoptr(GDir) directory = path ? g_dir_open(path, 0, NULL) : NULL;
    for (const char *name; directory && (name = g_dir_read_name(directory));) {
        g_autofree char *file = g_build_filename(path, name, NULL);
        unlink(file);
    }
    if (directory)
        rmdir(path);
    g_free(path);
}
