#include "tools/import/symbols/source_lines.h"

#include <glib.h>
#include <math.h>
#include <stdbool.h>
#include <sys/stat.h>
#include <unistd.h>

#include "libtrace/format/spool.h"
#include "tools/base/arrays.h"
#include "tools/base/files.h"
#include "tools/base/texts.h"

#define FILE_MAX_BYTES (64 << 20)
#define LINE_MAX_BYTES 400
#define CLOCK_SLACK_S 2  /* between a file server and the recording host */
#define WRITE_SLACK_S 30 /* between a spool's last record and the last write to its file */

/* The suffixes of source files, in lower case. */
static const char *const suffixes[] = {
    "c",   "cc",  "cp",   "cpp", "cxx", "c++", "cppm", "ixx", "cu",  "hip", "cl",   "ptx",
    "s",   "h",   "hh",   "hp",  "hpp", "hxx", "h++",  "cuh", "inc", "inl", "ipp",  "tcc",
    "tpp", "txx", "def",  "f",   "for", "ftn", "fpp",  "f77", "f90", "f95", "f03",  "f08",
    "f18", "cuf", "fypp", "py",  "pyx", "pxd", "jl",   "rs",  "go",  "zig", "chpl", NULL};

struct source {
    const char *real_path;
    int64_t modified_s;
    char **lines; /* NULL until one is asked for */
    guint count;
};

G_LOCK_DEFINE_STATIC(sources);

static bool has_source_suffix(const char *path)
{
    const char *dot = strrchr(path, '.');
    g_autofree char *suffix = dot ? g_ascii_strdown(dot + 1, -1) : NULL;
    return suffix && g_strv_contains(suffixes, suffix);
}

/* NULL unless it is a source file. All paths of one file share the result, which is never freed. */
static struct source *find_source(const char *file)
{
    static GHashTable *by_path;
    if (!by_path)
        by_path = g_hash_table_new(g_str_hash, g_str_equal);
    gpointer source = NULL;
    if (!file || g_hash_table_lookup_extended(by_path, file, NULL, &source))
        return source;
    const char *real = real_path(file);
    struct stat info;
    if (real && has_source_suffix(real) && stat(real, &info) == 0 && S_ISREG(info.st_mode) &&
        info.st_size <= FILE_MAX_BYTES) {
        source = g_hash_table_lookup(by_path, real);
        if (!source) {
            source = copy_of(&(struct source){real, info.st_mtime, NULL, 0}, sizeof(struct source));
            g_hash_table_insert(by_path, (gpointer)real, source);
        }
    }
    g_hash_table_insert(by_path, (gpointer)intern(file), source);
    return source;
}

static const char *line_of(struct source *source, int line)
{
    if (!source->lines) {
        g_autofree char *text = NULL;
        source->lines = g_strsplit(
            g_file_get_contents(source->real_path, &text, NULL, NULL) ? text : "", "\n", -1);
        source->count = g_strv_length(source->lines);
    }
    if ((guint)line > source->count)
        return NULL;
    g_autofree char *cut = g_strndup(g_strstrip(source->lines[line - 1]), LINE_MAX_BYTES);
    g_autofree char *valid = g_utf8_make_valid(g_strdelimit(cut, "\t", ' '), -1);
    return intern(valid);
}

const char *source_real_path(const char *file)
{
    G_LOCK(sources);
    const struct source *source = find_source(file);
    G_UNLOCK(sources);
    return source ? source->real_path : NULL;
}

const char *source_line(const char *file, int line, int64_t recorded)
{
    if (line <= 0 || recorded == SOURCE_DATE_NONE)
        return NULL;
    G_LOCK(sources);
    struct source *source = find_source(file);
    bool is_unchanged = source && source->modified_s <= recorded / 1000000000 + CLOCK_SLACK_S;
    const char *text = is_unchanged ? line_of(source, line) : NULL;
    G_UNLOCK(sources);
    return text;
}

/* True if a job wrote this very file, as one on another host does through a shared file system. A
 * copy was either modified long after its last record, or its time was set, which changes its
 * status time. */
static bool was_written_in_place(const struct stat *file, double end_s)
{
    return file->st_ctim.tv_sec == file->st_mtim.tv_sec &&
           file->st_ctim.tv_nsec == file->st_mtim.tv_nsec &&
           fabs((double)file->st_mtime - end_s) <= WRITE_SLACK_S;
}

int64_t source_date_of_spool(const char *spool, const struct spool_header *header, int64_t end)
{
    struct process_identity self;
    process_identify_self(&self);
    struct stat file;
    int64_t start;
    const double end_s = ((double)MAX(end, header->start) + (double)header->realtime_offset) / 1e9;
    bool is_own =
        stat(spool, &file) == 0 && file.st_uid == geteuid() &&
        (strcmp(self.boot_id, header->identity.boot_id) == 0 || was_written_in_place(&file, end_s));
    return is_own && !__builtin_add_overflow(header->start, header->realtime_offset, &start)
               ? start
               : SOURCE_DATE_NONE;
}
