/* Writes what describes a process as a whole: its row, its notes, and the recorder's own time. */
#include "libtrace/format/secrets.h"
#include "tools/import/nsys/converter.h"
#include "tools/import/nsys/lacks.h"

#define DIAGNOSTIC_BYTES_MAX 300
#define SEVERITY_WARNING 2
#define SEVERITY_ERROR 3

static void add_note(struct converter *converter, const char *probe, const char *text)
{
    DB_RUN(converter->out, "INSERT INTO note VALUES (?, ?, ?)", INT(convert_id(converter, "note")),
           TEXT(probe), TEXT(text));
}

void convert_note(struct converter *converter, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    add_note(converter, "import", text);
}

/* Nsight says that not all events "might have been collected" when it stops before the process. */
static void read_diagnostics(struct converter *converter)
{
    sqlite3_stmt *row = DB_QUERY(
        converter->in,
        "SELECT DISTINCT substr(text, 1, ?2), text GLOB 'Not all *', severity = ?4 OR "
        "text LIKE '%dropped%' OR text LIKE '% lost%' OR text LIKE '%overflow%' FROM diagnostics "
        "WHERE severity IN (?3, ?4) AND (process = ?1 OR process & 16777215 = 0) AND text NOTNULL",
        INT(converter->subject->key), INT(DIAGNOSTIC_BYTES_MAX), INT(SEVERITY_WARNING),
        INT(SEVERITY_ERROR));
    while (db_next(converter->in, row)) {
        const char *text = db_text(row, 0);
        if (db_int(row, 1))
            converter->is_partial |= strstr(text, "CUDA") || strstr(text, "MPI");
        else if (db_int(row, 2))
            convert_note(converter, "Nsight Systems reported: %s", text);
    }
}

/* Such time between two calls is the recorder's own, as that of our hashing is. */
static void convert_overheads(struct converter *converter)
{
    g_autoptr(GHashTable) threads = g_hash_table_new(NULL, NULL);
    EACH (const struct api_call, call, converter->cuda)
        if (call->kernel)
            g_hash_table_add(threads, AS_POINTER(call->thread));
    int64_t id = converter->base + converter->cuda->len; /* that no call has */
    sqlite3_stmt *row =
        ROWS(converter, "SELECT start, end, thread FROM overheads WHERE process = ?");
    while (db_next(converter->in, row)) {
        int64_t start = convert_time(converter, row, 0);
        int64_t end = convert_time(converter, row, 1);
        if (start && end > start && g_hash_table_contains(threads, AS_POINTER(db_int(row, 2)))) {
            id++;
            DB_RUN(converter->out, "INSERT INTO fingerprint VALUES (?, NULL, ?,?,?)", INT(id),
                   INT(db_int(row, 2)), INT(start), INT(end - start));
        }
    }
}

static bool was_asked_for(struct converter *converter, const char *setting)
{
    return tables_text(
        converter->in,
        DB_QUERY(converter->in,
                 "SELECT name FROM capture WHERE name GLOB '*:' || ? AND value = 'true'",
                 TEXT(setting)));
}

/* Only the command that nsys started is known. The program may be that, or a word of it. */
static char *command_of(struct converter *converter)
{
    struct db *in = converter->in;
    const char *name =
        tables_text(in, ROWS(converter, "SELECT name FROM programs WHERE process = ?"));
    g_autofree char *program = g_path_get_basename(name ? name : "?");
    g_autoptr(GString) words = g_string_new(NULL);
    sqlite3_stmt *row = db_bind(in,
                                "SELECT value FROM capture WHERE value NOTNULL AND (name = "
                                "'PROCESS_0:COMMAND' OR name GLOB 'PROCESS_0:ARGUMENT_*') ORDER BY "
                                "name <> 'PROCESS_0:COMMAND', length(name), name",
                                NULL, 0);
    while (db_next(in, row)) {
        g_autofree char *last = g_path_get_basename(db_text(row, 0));
        if (words->len || !name || g_str_has_prefix(last, program)) /* Linux keeps 15 bytes */
            g_string_append_c(g_string_append(words, db_text(row, 0)), '\0');
    }
    if (!words->len)
        return g_strdup(name ? name : "(unknown program)");
    const size_t room = words->len * strlen(SECRET_MASK);
    char *command = g_malloc(room);
    const size_t length = secrets_mask(words->str, words->len, command, room);
    for (size_t i = 0; i + 1 < length; i++)
        command[i] = (char)(command[i] ? command[i] : ' ');
    return command;
}

/* Without a `boot_id`, the processes of one host are on one clock. An undated export is not. */
static void write_row(struct converter *converter)
{
    const struct export *export = converter->export;
    const struct subject *subject = converter->subject;
    const char *host = export->host ? export->host : "";
    const int64_t start = subject->first + export->shift;
    const int64_t end = subject->last + export->shift;
    g_autofree char *command = command_of(converter);
    const char *clock = export->date || subject->first >= DATE_MIN ? NULL : export->path;
    const int64_t identity[] = {subject->key, subject->rank, subject->first, subject->last,
                                export->date};
    uint64_t id = XXH3_64bits_withSeed(identity, sizeof identity, XXH3_64bits(host, strlen(host)));
    DB_RUN(converter->out,
           "INSERT INTO process (id, process_id, run, pass, host, boot_id, pid, rank, world_size, "
           "command, build_id, arguments_hash, start_ns, end_ns, realtime_offset_ns, exited, "
           "dropped, is_partial, is_aligned, clock_error_ns) "
           "VALUES (?,?,?, 'timeline', ?,?,?,?,?, ?, 'nsys', ?, ?,?,?, 1, ?,?, 0, 0)",
           INT(converter->base), INT(id & ID_MASK), TEXT(export->run), TEXT(host), TEXT(clock),
           INT(PID_OF(subject->key)), INT_IF(subject->rank >= 0, subject->rank),
           INT_IF(subject->rank >= 0, export->world_size), TEXT(command),
           INT(XXH3_64bits(command, strlen(command))), INT(start), INT(end),
           INT(export->date - export->shift), INT(converter->dropped), INT(converter->is_partial));
    if (converter->is_partial)
        DB_RUN(converter->out, "INSERT INTO recorded_window VALUES (?, ?, ?)",
               INT(convert_id(converter, "recorded_window")), INT(start), INT(end));
    if (!converter->cuda->len && !was_asked_for(converter, "COLLECT_CUDA_TRACE"))
        converter->lacks |= LACKS_CUDA;
    if (!converter->mpi->len && !was_asked_for(converter, "COLLECT_MPI_TRACE"))
        converter->lacks |= LACKS_MPI;
    add_note(converter, "nsys", lacks_note(converter->lacks));
}

void process_write(struct converter *converter)
{
    convert_overheads(converter);
    read_diagnostics(converter);
    write_row(converter);
}
