/* Says who held the device's memory when an allocation failed. */
#include "tools/analyses/debug/holdings.h"
#include "tools/base/texts.h"
#include "tools/base/units.h"

#define HOLDERS_TOLD 3

static GHashTable *gpus_of(struct reading *reading, int64_t *memory_bytes)
{
    GHashTable *uuids = g_hash_table_new(NULL, NULL);
    sqlite3_stmt *row =
        DB_QUERY(reading->db, "SELECT uuid, memory_bytes FROM device WHERE " OF_PROCESS("id"),
                 INT(reading->process->base));
    while (db_next(reading->db, row)) {
        g_hash_table_add(uuids, (gpointer)db_text(row, 0));
        *memory_bytes = db_int(row, 1);
    }
    return uuids;
}

/* Those on the same host have the same clock. */
static void tell_neighbours(struct finding *finding, const struct job *job,
                            const struct standing *own, GHashTable *gpus, int64_t time)
{
    g_autoptr(GPtrArray) neighbours = NULL;
    int64_t bytes = 0;
    EACH_POINTER (const struct standing, other, job->standings) {
        if (other == own || other->process->boot_id != own->process->boot_id ||
            other->process->end < time)
            continue;
        struct reading reading = reading_begin(other->process);
        g_autoptr(GHashTable) theirs = gpus_of(&reading, &(int64_t){0});
        g_autoptr(GList) uuids = g_hash_table_get_keys(theirs);
        if (uuids && uuids->data && !uuids->next && g_hash_table_contains(gpus, uuids->data)) {
            struct holdings holdings = holdings_read(&reading, time);
            bytes += holdings.live_bytes;
            standings_add(&neighbours, other);
            holdings_clear(&holdings);
        }
        reading_end(&reading, NULL);
    }
    json_object_set_new(finding->evidence, "neighbour_bytes", json_integer(bytes));
    if (bytes)
        finding_mention(finding, (struct place){0}, "On the same GPU, %s held %s.",
                        wording_who(neighbours), words_bytes((double)bytes).text);
}

void exhaustion_tell(struct finding *finding, const struct job *job,
                     const struct standing *standing, int64_t call, int64_t time, GString *message)
{
    struct reading reading = reading_begin(standing->process);
    struct holdings holdings = holdings_read(&reading, time);
    int64_t asked = reading_number(
        &reading, "SELECT bytes FROM refusal WHERE call = ?2 AND " OF_PROCESS("id"), call);
    int64_t total = 0;
    g_autoptr(GHashTable) gpus = gpus_of(&reading, &total);
    g_string_append_printf(message, " It asked for %s while the process held %s",
                           asked ? words_bytes((double)(uint64_t)asked).text : "more",
                           words_bytes((double)holdings.live_bytes).text);
    g_string_append(message, g_hash_table_size(gpus) == 1
                                 ? interned(" of the GPU's %s.", words_bytes((double)total).text)
                                 : ".");
    json_t *list = json_array();
    EACH_POINTER (const struct holding, holding, holdings.sites.all) {
        const struct site *site = holding->key.first;
        if (!holding->live_bytes)
            break;
        if (json_array_size(list) < HOLDERS_TOLD &&
            holding->live_bytes >= holdings.live_bytes / 100)
            finding_mention(finding, site->place, "%s in %s came from %s.",
                            words_bytes((double)holding->live_bytes).text,
                            words_of(holding->live_calls->len, "allocation", "allocations").text,
                            site_label(site));
        json_array_append_new(
            list, with_place(json_pack("{sI si}", "bytes", (json_int_t)holding->live_bytes,
                                       "allocations", (int)holding->live_calls->len),
                             &site->place));
    }
    json_object_set_new(finding->evidence, "requested_bytes", cell_if(asked > 0, asked));
    json_object_set_new(finding->evidence, "live_bytes", json_integer(holdings.live_bytes));
    json_object_set_new(finding->evidence, "holders", list);
    tell_neighbours(finding, job, standing, gpus, time);
    holdings_clear(&holdings);
    reading_end(&reading, NULL);
}
