#include "tools/import/spool/import.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tools/base/errors.h"
#include "tools/base/texts.h"
#include "tools/db/schema.h"
#include "tools/import/format1/format1.h"
#include "tools/import/sources.h"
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

static bool import_spool(const char *spool, const struct spool_header *header, struct db *db,
                         GError **error)
{
    struct dispatcher dispatcher = {.importer = {.db = db, .header = header}};
    struct importer *importer = &dispatcher.importer;
    db_execute(importer->db, "BEGIN");
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        parts[i]->start(importer);
        for (const struct handler *handler = parts[i]->handlers; handler->handle; handler++)
            dispatcher.handlers[handler->type] = handler;
    }
    bool ok = db_check(importer->db, error) &&
              spool_read(spool, header, dispatch, &dispatcher, &importer->outcome, error);
    importer->source_date = source_date_of_spool(spool, header, import_end(importer));
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        parts[i]->finish(importer);
    db_execute(importer->db, "COMMIT");
    return ok;
}

enum spool_state import_spool_state(const char *spool)
{
    struct spool_header header;
    if (!spool_read_header(spool, &header, NULL))
        return SPOOL_UNREADABLE;
    bool over = spool_has_ended(spool) || process_liveness(&header.identity) == PROCESS_DEAD;
    return over ? SPOOL_OVER : SPOOL_MAY_GROW;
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
    if (has_header && schema_identify(database, NULL) > FILE_FORMAT_1) {
        struct db *db = format1_create(database);
        if (import_spool(spool, &header, db, &problem))
            db_close(db, &problem);
        else
            db_abandon(db);
    }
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

static bool import_to_scratch(struct import_context *context, const char *spool, const char *copy,
                              GError **error)
{
    struct spool_header header;
    g_autoptr(GError) lack = NULL;
    if (!spool_read_header(spool, &header, error))
        return false;
    if (!spool_is_all_readable(spool, &header, &lack))
        source_warn(context,
                    "a process's newest events are missing: %s; any warptrace "
                    "command that the trace's owner runs on it adds them",
                    lack->message);
    struct db *db = format1_create(copy);
    if (import_spool(spool, &header, db, error))
        return db_close(db, error);
    db_abandon(db);
    return false;
}

/* A spool is imported in place if it is due and the trace is writable. Otherwise it is only read,
 * into a scratch file. The database beside it may be of any format. */
static bool convert_spool(struct import_context *context, const char *spool, GError **error)
{
    g_autofree char *database = import_database_path(spool);
    g_autoptr(GPtrArray) beside = g_ptr_array_new();
    g_ptr_array_add(beside, (gpointer)intern(database));
    const enum spool_state state = import_spool_state(spool);
    import_if_due(spool);
    if (access(spool, F_OK) != 0)
        return sources_import(context, beside, error);

    const char *copy = source_scratch_path(context, &spool_source, spool, error);
    g_autoptr(GError) problem = NULL;
    if (!copy)
        return false;
    if (import_to_scratch(context, spool, copy, &problem)) {
        g_ptr_array_index(beside, 0) = (gpointer)copy; /* TRANSITION: it is of format 1 */
        const bool ok = sources_import(context, beside, error);
        if (ok)
            g_array_index(context->databases, struct imported_database, context->databases->len - 1)
                .may_be_live = state == SPOOL_MAY_GROW;
        return ok;
    }
    if (access(database, F_OK) == 0) /* its process has just ended and imported it */
        return sources_import(context, beside, error);
    if (state != SPOOL_UNREADABLE || spool == context->root)
        return fail(error, "%s", problem->message);
    source_warn(context, "a process is missing: %s", problem->message);
    return true;
}

static bool convert(struct import_context *context, const GPtrArray *paths, GError **error)
{
    bool ok = true;
    EACH_POINTER (const char, spool, paths)
        ok = ok && convert_spool(context, spool, error);
    return ok;
}

/* A spool that has gone since the directory was read was imported by its own process. */
static bool identify(struct import_context *context, const char *path, GError **error)
{
    struct stat file;
    (void)context, (void)error;
    return g_str_has_suffix(path, SPOOL_SUFFIX) &&
           (stat(path, &file) != 0 || S_ISREG(file.st_mode));
}

const struct source spool_source = {"spool", identify, convert};
