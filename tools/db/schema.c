#include "tools/db/schema.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tools/errors.h"

extern const char schema_text[];
__asm__(".pushsection .rodata\n"
        ".hidden schema_text\n"
        "schema_text: .incbin \"tools/db/schema.sql\"\n"
        ".byte 0\n"
        ".popsection");

static const char *const abbreviations[][2] = {
    {"@PROCESS", "p.run, p.process_id, p.pid, p.rank"},
    {"@FROM\\((\\w+)\\)", "FROM \\1 x CROSS JOIN process p ON p.id = x.id >> 32 << 32"},
    {"@TEXT\\(([\\w.]+)\\)", "(SELECT text FROM string WHERE string.id = \\1)"},
};

void schema_create(struct db *db)
{
    char *sql = g_strdup(schema_text);
    for (size_t i = 0; i < G_N_ELEMENTS(abbreviations); i++) {
        g_autoptr(GRegex) pattern = g_regex_new(abbreviations[i][0], 0, 0, NULL);
        char *expanded = g_regex_replace(pattern, sql, -1, 0, abbreviations[i][1], 0, NULL);
        g_free(sql);
        sql = expanded;
    }
    db_execute(db, "PRAGMA application_id = %d; PRAGMA user_version = %d; %s", APPLICATION_ID,
               FORMAT_VERSION, sql);
    g_free(sql);
}

/* Offsets in SQLite's file header, whose numbers are big-endian. */
enum {
    HEADER_PAGE_SIZE = 16,
    HEADER_PAGE_COUNT = 28,
    HEADER_USER_VERSION = 60,
    HEADER_APPLICATION_ID = 68,
    HEADER_SIZE = 100
};

static uint32_t number_at(const unsigned char *header, int offset, int bytes)
{
    uint32_t number = 0;
    for (int i = 0; i < bytes; i++)
        number = number << 8 | header[offset + i];
    return number;
}

static enum file_kind judge(const char *path, const unsigned char *header, size_t length,
                            uint64_t file_size, GError **error)
{
    static const char magic[] = "SQLite format 3";
    if (memcmp(header, magic, MIN(length, sizeof magic)) != 0 ||
        (length == HEADER_SIZE && number_at(header, HEADER_APPLICATION_ID, 4) != APPLICATION_ID)) {
        fail(error,
             "%s is not a warptrace trace; give the directory that `warptrace record -o` "
             "wrote, or a .db file from it",
             path);
        return FILE_FOREIGN;
    }
    uint32_t page_size = number_at(header, HEADER_PAGE_SIZE, 2);
    uint64_t whole =
        (uint64_t)(page_size == 1 ? 65536 : page_size) * number_at(header, HEADER_PAGE_COUNT, 4);
    uint32_t version = number_at(header, HEADER_USER_VERSION, 4);
    if (length < HEADER_SIZE || file_size < whole)
        fail(error,
             "%s is truncated, at %" G_GUINT64_FORMAT " bytes; copy it again, or move it "
             "away to read the rest of the trace",
             path, file_size);
    else if (version > FORMAT_VERSION)
        fail(error,
             "%s has format version %u, and this warptrace reads up to version %d; "
             "install a newer warptrace",
             path, version, FORMAT_VERSION);
    else
        return FILE_TRACE;
    return FILE_UNUSABLE;
}

enum file_kind schema_identify(const char *path, GError **error)
{
    unsigned char header[HEADER_SIZE] = {0};
    struct stat file;
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    ssize_t length = fd >= 0 && fstat(fd, &file) == 0 ? read(fd, header, sizeof header) : -1;
    int reason = errno;
    if (fd >= 0)
        close(fd);
    if (length >= 0)
        return judge(path, header, (size_t)length, (uint64_t)file.st_size, error);
    fail(error, "cannot read %s: %s", path, g_strerror(reason));
    return FILE_UNUSABLE;
}
