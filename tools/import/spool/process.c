/* Imports what describes the process as a whole. */
#include "tools/db/schema.h"
#include "tools/import/spool/importer.h"

#define ID_MASK ((UINT64_C(1) << 53) - 1) /* exact as a JSON number */

static void start(struct importer *importer)
{
    importer->rank = importer->launcher.rank = -1;
    importer->latest = importer->header->start;
}

void import_note(struct importer *importer, const char *probe, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    DB_RUN(importer->db, "INSERT INTO note VALUES (NULL, ?, ?)", TEXT(probe), TEXT(text));
}

static void on_note(struct importer *importer, const struct record *record)
{
    const struct note_record *note = record->body;
    g_autofree char *text = record_text(record);
    import_note(importer, text_of_key(importer, note->probe), "%s", text);
}

/* Quoted so that it can be pasted into a shell. */
static void on_command(struct importer *importer, const struct record *record)
{
    static const char plain[] = G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-+=/.,:@%";
    g_autoptr(GString) line = g_string_new(NULL);
    for (size_t at = 0; at < record->head.tail_size;) {
        g_autofree char *word = g_strndup(record->tail + at, record->head.tail_size - at);
        g_autofree char *quoted = *word && !word[strspn(word, plain)] ? NULL : g_shell_quote(word);
        g_string_append_printf(line, "%s%s", at ? " " : "", quoted ? quoted : word);
        at += strlen(word) + 1;
    }
    g_free(importer->command);
    importer->command = g_utf8_make_valid(line->str, -1);
    importer->arguments_hash = ((const struct command_record *)record->body)->arguments_hash;
}

static bool has_core(const struct cores_record *cores, int core)
{
    return core >= 0 && core < CORES_MAX && cores->bits[core / 8] >> core % 8 & 1;
}

/* As Linux writes such a list: 0-3,8. */
static void on_cores(struct importer *importer, const struct record *record)
{
    GString *list = g_string_new(NULL);
    for (int core = 0; core < CORES_MAX; core++) {
        if (has_core(record->body, core) && !has_core(record->body, core - 1))
            g_string_append_printf(list, "%s%d", list->len ? "," : "", core);
        else if (has_core(record->body, core) && !has_core(record->body, core + 1))
            g_string_append_printf(list, "-%d", core);
    }
    g_free(importer->cores);
    importer->cores = g_string_free(list, FALSE);
}

static void on_launcher(struct importer *importer, const struct record *record)
{
    importer->launcher = *(const struct launcher_record *)record->body;
}

#define HAS_ROWS(table) "EXISTS (SELECT 1 FROM " table ")"

/* Without a rank from MPI, the launcher's counts. A process that only asks about the GPUs, as
 * torchrun itself does under srun, is not the rank. runs.c chooses among those that remain. */
static void take_launchers_rank(struct importer *importer)
{
    static const char has_worked[] =
        "SELECT " HAS_ROWS("mpi_call") " OR " HAS_ROWS("kernel") " OR " HAS_ROWS("launch") " OR " //
        HAS_ROWS("cuda_memory") " OR " HAS_ROWS("sample") " OR " HAS_ROWS("nvtx_event") " OR "    //
        HAS_ROWS("acc_event");
    const struct launcher_record *launcher = &importer->launcher;
    if (importer->rank < 0 && launcher->rank >= 0 && importer->header->job && launcher->size != 1 &&
        db_number(importer->db, db_bind(importer->db, has_worked, NULL, 0))) {
        importer->rank = launcher->rank;
        importer->world_size = MAX(launcher->size, 0);
        string_of_text(importer, LAUNCHERS_RANK_MARK);
    }
}

static void on_sample(struct importer *importer, const struct record *record)
{
    const struct host_sample_record *sample = record->body;
    DB_RUN(importer->db, "INSERT INTO host_sample VALUES (NULL, ?,?,?,?)", INT(record->thread),
           INT(sample->time), INT(sample->cpu_ns), REF(stack_of_key(importer, sample->stack)));
}

int64_t import_end(const struct importer *importer)
{
    return MAX(importer->latest, importer->outcome.last_beat);
}

static void finish(struct importer *importer)
{
    const struct spool_header *header = importer->header;
    const struct spool_outcome *outcome = &importer->outcome;
    if (outcome->damaged)
        import_note(importer, "spool",
                    "the spool was damaged in %" G_GUINT64_FORMAT " place%s; each counts as one "
                    "lost record but may have held many",
                    outcome->damaged, outcome->damaged == 1 ? "" : "s");
    take_launchers_rank(importer);
    g_autofree char *host = g_utf8_make_valid(header->host, -1);
    DB_RUN(importer->db,
           "INSERT INTO process VALUES (0, ?,?,?,?, ?,?,?,?,?, ?,?,?, ?,?,?, ?,?,?, 0, 0, ?)",
           INT(header->process_id & ID_MASK), TEXT(header->run),
           TEXT(header->pass == PASS_MEMORY ? "memory" : "timeline"), REF((int64_t)header->job),
           TEXT(host), TEXT(header->identity.boot_id), INT(header->identity.pid),
           INT_IF(importer->rank >= 0, importer->rank),
           INT_IF(importer->rank >= 0 && importer->world_size, importer->world_size),
           TEXT(importer->command), TEXT(importer->build_id), INT(importer->arguments_hash),
           INT(header->start), INT(import_end(importer)), INT(header->realtime_offset),
           INT(outcome->exited && !importer->aborted),
           INT(outcome->dropped + outcome->damaged + importer->lost), INT(importer->is_partial),
           TEXT(importer->cores));
    g_free(importer->cores);
    g_free(importer->command);
    g_free(importer->build_id);
}

static const struct handler handlers[] = {
    {RECORD_NOTE, offsetof(struct note_record, code), on_note},
    {RECORD_COMMAND, sizeof(struct command_record), on_command},
    {RECORD_CORES, sizeof(struct cores_record), on_cores},
    {RECORD_LAUNCHER, sizeof(struct launcher_record), on_launcher},
    {RECORD_HOST_SAMPLE, sizeof(struct host_sample_record), on_sample},
    {0},
};

const struct part process_part = {start, finish, handlers};
