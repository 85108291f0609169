/* Keeps the launches of which the GPU has reported no end. A kernel's record comes from another
 * thread than its launch's, so either may be read first. */
#include "tools/import/spool/importer.h"
#include "tools/import/symbols/demangle.h"

struct launch {
    struct cuda_launch_record record;
    int64_t call;
};

struct launches_part {
    GHashTable *waiting; /* struct launch, by correlation id */
    GHashTable *early;   /* the correlation ids of kernels whose launch is still to come */
};

static void start(struct importer *importer)
{
    importer->launches = g_new(struct launches_part, 1);
    *importer->launches = (struct launches_part){g_hash_table_new_full(NULL, NULL, NULL, g_free),
                                                 g_hash_table_new(NULL, NULL)};
}

static void on_launch(struct importer *importer, const struct record *record)
{
    const struct cuda_launch_record *body = record->body;
    int64_t call = cuda_open_call(importer, record);
    if (g_hash_table_remove(importer->launches->early, AS_POINTER(body->correlation)) || !call)
        return;
    struct launch *launch = g_new(struct launch, 1);
    *launch = (struct launch){*body, call};
    g_hash_table_insert(importer->launches->waiting, AS_POINTER(body->correlation), launch);
}

void launch_finished(struct importer *importer, uint32_t correlation)
{
    if (!g_hash_table_remove(importer->launches->waiting, AS_POINTER(correlation)))
        g_hash_table_add(importer->launches->early, AS_POINTER(correlation));
}

static int64_t name_of(struct importer *importer, uint64_t key)
{
    const char *mangled = text_of_key(importer, key);
    g_autofree char *name = demangle(mangled ? mangled : LOST_NAME);
    g_autofree char *brief = name_in_short(name);
    return string_of_text(importer, brief);
}

static void finish(struct importer *importer)
{
    struct launches_part *launches = importer->launches;
    GHashTableIter waiting;
    g_hash_table_iter_init(&waiting, launches->waiting);
    for (gpointer value; g_hash_table_iter_next(&waiting, NULL, &value);) {
        const struct cuda_launch_record *launch = value;
        DB_RUN(importer->db, "INSERT INTO launch VALUES (?, ?,?,?)", INT(launch->correlation),
               INT(((struct launch *)value)->call),
               REF(launch->name ? name_of(importer, launch->name) : 0),
               INT_IF(launch->stream != NO_STREAM, launch->stream));
    }
    g_hash_table_destroy(launches->waiting);
    g_hash_table_destroy(launches->early);
    g_free(launches);
}

static const struct handler handlers[] = {
    {RECORD_CUDA_LAUNCH, sizeof(struct cuda_launch_record), on_launch}, {0}};

const struct part launches_part = {start, finish, handlers};
