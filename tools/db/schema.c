#include "tools/db/schema.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tools/base/arrays.h"
#include "tools/base/errors.h"
#include "tools/base/files.h"
#include "tools/base/texts.h"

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

struct definition {
    const char *name;
    const char *sql; /* as sqlite_master has it */
    bool is_view;
};

static gpointer read_definitions(gpointer unused)
{
    (void)unused;
    g_autofree char *sql = g_strdup(schema_text);
    for (size_t i = 0; i < G_N_ELEMENTS(abbreviations); i++) {
        g_autoptr(GRegex) pattern = g_regex_new(abbreviations[i][0], 0, 0, NULL);
        char *expanded = g_regex_replace(pattern, sql, -1, 0, abbreviations[i][1], 0, NULL);
        g_free(sql);
        sql = expanded;
    }
    GArray *all = ARRAY_OF(struct definition);
    g_autoptr(GRegex) statement =
        g_regex_new("^CREATE (\\w+) (\\w+)[^;]*", G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(statement, sql, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_auto(GStrv) parts = g_match_info_fetch_all(match);
        g_array_append_val(all, ((struct definition){intern(parts[2]), intern(parts[0]),
                                                     strcmp(parts[1], "VIEW") == 0}));
    }
    return all;
}

/* The statements of schema.sql, as struct definition. */
static const GArray *definitions(void)
{
    static GOnce once = G_ONCE_INIT;
    return g_once(&once, read_definitions, NULL);
}

void schema_create(struct db *db)
{
    db_execute(db, "PRAGMA application_id = %d; PRAGMA user_version = %d", APPLICATION_ID,
               FORMAT_VERSION);
    EACH (const struct definition, definition, definitions())
        db_execute(db, "%s", definition->sql);
}

/* SQLite stores each statement with one of these beginnings, and never a temporary object. */
static bool is_lasting(const char *sql)
{
    static const char *const starts[] = {"CREATE TABLE ",   "CREATE VIEW ",
                                         "CREATE INDEX ",   "CREATE UNIQUE INDEX ",
                                         "CREATE TRIGGER ", "CREATE VIRTUAL TABLE "};
    for (size_t i = 0; i < G_N_ELEMENTS(starts); i++)
        if (g_str_has_prefix(sql, starts[i]))
            return true;
    return false;
}

/* SQLite builds a table from the column `sql` alone, and refuses two objects of one name. So the
 * other columns, which may be false, are not needed. A temporary object would hide our table. */
void schema_verify(struct db *db, const char *name)
{
    g_autoptr(GHashTable) stored = g_hash_table_new(NULL, NULL);
    sqlite3_stmt *row = db_bind(db, interned("SELECT sql FROM %s.sqlite_master", name), NULL, 0);
    while (db_next(db, row)) {
        const char *sql = db_text(row, 0);
        if (sql && !is_lasting(sql))
            db_fail(db, "its schema has a statement that SQLite does not write there");
        g_hash_table_add(stored, (gpointer)sql);
    }
    EACH (const struct definition, definition, definitions())
        if (!definition->is_view && !g_hash_table_contains(stored, definition->sql))
            db_fail(db, interned("its table %s is missing or was altered", definition->name));
}

void schema_hide_views(struct db *db)
{
    EACH (const struct definition, definition, definitions())
        if (definition->is_view)
            db_execute(db, "CREATE TEMP %s", definition->sql + strlen("CREATE "));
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
    int fd = open_regular(path);
    ssize_t length = fd >= 0 && fstat(fd, &file) == 0 ? read(fd, header, sizeof header) : -1;
    int reason = errno;
    if (fd >= 0)
        close(fd);
    if (length >= 0)
        return judge(path, header, (size_t)length, (uint64_t)file.st_size, error);
    if (reason == ENODEV)
        fail(error, "%s is not a regular file; save the trace in a file, or move this one away",
             path);
    else
        fail(error, "cannot read %s: %s", path, g_strerror(reason));
    return FILE_UNUSABLE;
}
