/* Writes what describes a process as a whole: its row, its calls, its notes, and the time that
 * Nsight itself took. */
#include "libtrace/format/secrets.h"
#include "tools/import/nsys/converter.h"

#define DIAGNOSTIC_BYTES_MAX 300
#define SEVERITY_WARNING 2
#define SEVERITY_ERROR 3

/* Nsight says that not all events "might have been collected" when it stops before the process. */
static void read_diagnostics(struct converter *converter)
{
    EACH_ROW (
        converter, row,
        "SELECT DISTINCT substr(text, 1, ?2), text GLOB 'Not all *', severity = ?4 OR "
        "text LIKE '%dropped%' OR text LIKE '% lost%' OR text LIKE '%overflow%' FROM diagnostics "
        "WHERE severity IN (?3, ?4) AND (process = ?1 OR process & 16777215 = 0) AND text NOTNULL",
        INT(DIAGNOSTIC_BYTES_MAX), INT(SEVERITY_WARNING), INT(SEVERITY_ERROR)) {
        const char *text = db_text(row, 0);
        if (db_int(row, 1))
            converter->writer->process.is_partial |= strstr(text, "CUDA") || strstr(text, "MPI");
        else if (db_int(row, 2))
            CONVERT_NOTE(converter, "Nsight Systems reported: %s", text);
    }
}

static void write_calls(struct converter *converter)
{
    EACH (const struct api_call, call, converter->calls) {
        const struct function *function = call->type->function;
        const bool has_ended = call->end >= call->start;
        WRITE(converter->writer, api_call,
              .function = WRITE_UNIQUE(converter->writer, function, .name = function->name,
                                       .domain = function->domain),
              .stack = call->stack, .thread = call->thread, .start_ns = call->start,
              .duration_ns = db_if(has_ended, call->end - call->start),
              .result = db_if(has_ended, call->result), .acc_event = call->acc_event,
              .inside_ns = DB_NULL, .source = null_if_zero(call->source),
              .destination = null_if_zero(call->destination));
    }
}

/* Nsight's own time between two calls is stored like the time in which our recorder hashes a copy,
 * but with an id that no call has. */
static void convert_overheads(struct converter *converter)
{
    GHashTable *threads = pool_table(converter->pool, NULL); /* those that launch kernels */
    EACH (const struct api_call, call, converter->calls)
        if (call->kernel)
            TABLE_SET(threads, call->thread, true);
    int64_t id = converter->calls->len;
    EACH_ROW (converter, row, "SELECT start, end, thread FROM overheads WHERE process = ?") {
        const int64_t start = convert_time(converter, row, 0);
        const int64_t end = convert_time(converter, row, 1);
        if (start && end > start && TABLE_GET(threads, db_int(row, 2)))
            WRITE(converter->writer, copy_hash, ++id, .hash = DB_NULL, .thread = db_int(row, 2),
                  .start_ns = start, .duration_ns = end - start);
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

/* Only the command that nsys started is known. The program is its first word, or a later one. */
static char *command_of(struct converter *converter)
{
    struct db *in = converter->in;
    const char *name = tables_text(in, DB_QUERY(in, "SELECT name FROM programs WHERE process = ?",
                                                INT(converter->process->key)));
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

static void describe_process(struct converter *converter, struct process_row *row)
{
    const struct export *export = converter->export;
    const struct export_process *process = converter->process;
    const int64_t identity[] = {process->key, process->rank, process->first, process->last,
                                export->date};
    row->host = export->host ? export->host : "";
    const uint64_t seed = XXH3_64bits(row->host, strlen(row->host));
    row->process_id = (int64_t)(XXH3_64bits_withSeed(identity, sizeof identity, seed) & ID_MASK);
    row->run = export->run;
    row->pass = pass_name(PASS_TIMELINE);
    /* Processes of one host without a `boot_id` count as being on one clock. That is wrong for an
     * export without dates, so it gets a `boot_id` of its own. */
    row->boot_id = export->date || process->first >= DATE_MIN ? NULL : export->path;
    row->pid = PID_OF(process->key);
    row->rank = null_if_negative(process->rank);
    row->world_size = process->rank >= 0 ? export->world_size : 0;
    row->command = pool_keep(converter->pool, command_of(converter), g_free);
    row->build_id = "nsys";
    row->arguments_hash = (int64_t)XXH3_64bits(row->command, strlen(row->command));
    row->start_ns = process->first + export->shift;
    row->end_ns = process->last + export->shift;
    row->realtime_offset_ns = export->date - export->shift;
    row->exited = true;
}

/* This is only text for people. Programs read the table `capability`. */
static void note_what_is_lacking(struct writer *writer)
{
    static const struct {
        enum capability capability;
        const char *text;
    } parts[] = {
        {HAS_CUDA, "CUDA calls (no gaps or transfers; profile with `-t cuda`)"},
        {HAS_MPI, "MPI calls (no `mpi`, and waits count as host work; profile with `-t mpi`)"},
        {HAS_GRAPH_NODES,
         "graph nodes (a graph counts as one kernel; profile with `--cuda-graph-trace=node`)"},
        {HAS_LINES, "source lines (findings name calls instead)"},
        {HAS_MEMORY_PASS, "memory pass (no `coalescing`)"},
        {HAS_ADDRESSES, "buffer addresses (data that is copied twice goes unseen)"},
        {HAS_ALLOCATIONS, "allocation sizes (no leaks)"},
    };
    g_autoptr(GString) list = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        if (!(writer->capabilities & parts[i].capability))
            g_string_append_printf(list, "%s no %s", list->len ? "," : "", parts[i].text);
    writer_note(writer, NOTE_FOREIGN, "nsys",
                "this export of Nsight Systems has%s and no unfinished calls (no hangs or crashes "
                "in `debug`)",
                list->str);
}

void process_write(struct converter *converter)
{
    struct writer *writer = converter->writer;
    write_calls(converter);
    convert_overheads(converter);
    read_diagnostics(converter);
    describe_process(converter, &writer->process);
    if (writer->process.is_partial)
        WRITE(writer, recorded_window, .start_ns = writer->process.start_ns,
              .end_ns = writer->process.end_ns);
    if (!converter->cuda_calls && !was_asked_for(converter, "COLLECT_CUDA_TRACE"))
        writer->capabilities &= ~HAS_CUDA;
    if (converter->calls->len == converter->cuda_calls &&
        !was_asked_for(converter, "COLLECT_MPI_TRACE"))
        writer->capabilities &= ~HAS_MPI;
    note_what_is_lacking(writer);
}
