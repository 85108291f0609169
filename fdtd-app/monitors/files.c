#include "fdtd-app/monitors/files.h"

#include <errno.h>
#include <glib.h>
#include <unistd.h>

#include "fdtd-app/base/job.h"

static const char *results_folder;

void files_start(const char *folder)
{
    int error = 0;
    results_folder = folder;
    if (job.rank == 0 && (g_mkdir_with_parents(folder, 0777) != 0 || access(folder, W_OK) != 0))
        error = errno;
    job_broadcast(&error, sizeof error);
    if (error)
        job_refuse("cannot write results into %s: %s; choose another folder with --output", folder,
                   g_strerror(error));
}

__attribute__((noreturn)) static void fail(const struct file *file)
{
    job_fail("cannot write %s: %s; make room, or choose another folder with --output", file->path,
             g_strerror(errno));
}

struct file file_create(const char *name, const char *suffix)
{
    struct file file = {.path = g_strconcat(results_folder, "/", name, suffix, NULL)};
    file.stream = fopen(file.path, "wb");
    if (!file.stream)
        fail(&file);
    return file;
}

void file_flush(const struct file *file)
{
    if (fflush(file->stream) != 0 || ferror(file->stream))
        fail(file);
}

void file_close(struct file *file)
{
    file_flush(file);
    if (fclose(file->stream) != 0)
        fail(file);
    g_free(file->path);
}
