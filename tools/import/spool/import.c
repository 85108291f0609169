#include "tools/import/spool/import.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tools/base/errors.h"
#include "tools/db/schema.h"
#include "tools/import/format1/format1.h"
#include "tools/import/spool/importer.h"
#include "tools/import/symbols/source_lines.h"

/* They finish in this order, each before the parts that it adds rows to. */
static const struct part *const parts[] = {
    &launches_part, &cuda_part,   &acc_part,    &nvtx_part,    &mpi_part,     &memory_part,
    &shapes_part,   &ending_part, &stacks_part, &windows_part, &process_part, &strings_part};

struct dispatcher {
    struct importer importer;
    const struct handler *handlers[RECORD_TYPE_COUNT];
};

char *record_text(const struct record *record)
{
    return g_utf8_make_valid(record->tail, (gssize)record->head.tail_size);
}

void *thread_state(GHashTable *table, const struct record *record, size_t size)
{
    void *state = g_hash_table_lookup(table, AS_POINTER(record->thread));
    if (!state) {
        state = g_malloc0(size);
        g_hash_table_insert(table, AS_POINTER(record->thread), state);
    }
    return state;
}

int64_t import_duration(struct importer *importer, int64_t start, int64_t end)
{
    importer->latest = MAX(importer->latest, end);
    return start >= 0 && end > start ? end - start : 0;
}

static void dispatch(void *context, const struct record *record)
{
    struct dispatcher *dispatcher = context;
    const struct handler *handler =
        record->head.type < RECORD_TYPE_COUNT ? dispatcher->handlers[record->head.type] : NULL;
    if (handler && record->head.body_size >= handler->body_size)
        handler->handle(&dispatcher->importer, record);
    else
        dispatcher->importer.lost++;
}

bool import_spool(const char *spool, const char *database, GError **error)
{
    struct spool_header header;
    if (!spool_read_header(spool, &header, error))
        return false;
    struct dispatcher dispatcher = {
        .importer = {.db = format1_create(database), .header = &header}};
    struct importer *importer = &dispatcher.importer;
    db_execute(importer->db, "BEGIN");
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        parts[i]->start(importer);
        for (const struct handler *handler = parts[i]->handlers; handler->handle; handler++)
            dispatcher.handlers[handler->type] = handler;
    }
    bool ok = db_check(importer->db, error) &&
              spool_read(spool, &header, dispatch, &dispatcher, &importer->outcome, error);
    importer->source_date = source_date_of_spool(spool, &header, import_end(importer));
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        parts[i]->finish(importer);
    db_execute(importer->db, "COMMIT");
    if (ok)
        return db_close(importer->db, error);
    db_abandon(importer->db);
    return false;
}

enum spool_state import_spool_state(const char *spool)
{
    struct spool_header header;
    if (!spool_read_header(spool, &header, NULL))
        return SPOOL_UNREADABLE;
    bool over = spool_has_ended(spool) || process_liveness(&header.identity) == PROCESS_DEAD;
    return over ? SPOOL_OVER : SPOOL_MAY_GROW;
}

bool import_is_whole(const char *spool, GError **error)
{
    struct spool_header header;
    return !spool_read_header(spool, &header, NULL) || spool_is_all_readable(spool, &header, error);
}

void import_if_due(const char *spool)
{
    struct stat file;
    if (stat(spool, &file) == 0 && file.st_uid == geteuid() &&
        import_spool_state(spool) == SPOOL_OVER)
        import_in_place(spool, NULL);
}

void import_note_death(const char *spool, int64_t pid, int signal)
{
    struct spool_header header;
    if (spool_read_header(spool, &header, NULL) && header.identity.pid == pid &&
        process_liveness(&header.identity) == PROCESS_DEAD)
        spool_note_death(&header, signal);
}

char *import_database_path(const char *spool)
{
    size_t stem =
        strlen(spool) - (g_str_has_suffix(spool, SPOOL_SUFFIX) ? strlen(SPOOL_SUFFIX) : 0);
    return g_strdup_printf("%.*s" DB_SUFFIX, (int)stem, spool);
}

bool import_in_place(const char *spool, GError **error)
{
    g_autofree char *database = import_database_path(spool);
    g_autoptr(GError) problem = NULL;
    struct spool_header header;
    bool has_header = spool_read_header(spool, &header, &problem);
    if (has_header && !spool_is_all_readable(spool, &header, error))
        return false;
    /* A database that is there is whole, and may hold a tail that is gone by now. */
    if (has_header && schema_identify(database, NULL) > FILE_FORMAT_1)
        import_spool(spool, database, &problem);
    if (schema_identify(database, NULL) > FILE_FORMAT_1)
        return fail(error, "%s", problem ? problem->message : "the new database has vanished");
    if (!has_header)
        return true; /* another importer was faster */
    if (spool_has_tail(&header))
        unlink(header.tail_path);
    g_autofree char *moved_tail = g_strconcat(spool, TAIL_SUFFIX, NULL);
    unlink(moved_tail);
    leftovers_remove_drafts(spool); /* an importer that still runs finds the database there */
    for (uint64_t slot = 0; slot < PIECE_COUNT; slot++) {
        char piece[PATH_MAX];
        piece_path(piece, spool, slot);
        unlink(piece);
    }
    return unlink(spool) == 0 || errno == ENOENT ||
           fail(error, "cannot delete %s: %s", spool, g_strerror(errno));
}
