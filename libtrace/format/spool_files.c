#include "libtrace/format/spool_files.h"

#include <dirent.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "libtrace/format/spool.h"

uint64_t spool_log_bytes(const char *log_path)
{
    struct stat file;
    if (stat(log_path, &file) != 0)
        return 0;
    uint64_t bytes = (uint64_t)file.st_size;
    for (uint64_t slot = 0; slot < PIECE_COUNT; slot++) {
        char path[PATH_MAX];
        piece_path(path, log_path, slot);
        bytes += stat(path, &file) == 0 ? (uint64_t)file.st_size : 0;
    }
    return bytes;
}

void spool_remove_temporary_databases(const char *log_path)
{
    static const char mark[] = DB_SUFFIX DB_TEMPORARY_MARK;
    const char *slash = strrchr(log_path, '/');
    const char *name = slash ? slash + 1 : log_path;
    const char *suffix = strrchr(name, '.');
    size_t stem =
        suffix && strcmp(suffix, SPOOL_SUFFIX) == 0 ? (size_t)(suffix - name) : strlen(name);
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%.*s.", (int)(name - log_path), log_path);
    DIR *directory = opendir(folder);
    for (const struct dirent *entry; directory && (entry = readdir(directory));)
        if (strncmp(entry->d_name, name, stem) == 0 &&
            strncmp(entry->d_name + stem, mark, sizeof mark - 1) == 0)
            unlinkat(dirfd(directory), entry->d_name, 0);
    if (directory)
        closedir(directory);
}
