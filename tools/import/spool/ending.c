/* Imports how the process ended, and where its threads were last seen computing. */
#include "tools/import/spool/importer.h"

struct ending_part {
    struct ending_record record; /* zeroed if there is none */
    GHashTable *sightings;       /* each thread's latest */
};

static void start(struct importer *importer)
{
    importer->ending = g_new0(struct ending_part, 1);
    importer->ending->sightings = g_hash_table_new_full(NULL, NULL, NULL, g_free);
}

static void on_ending(struct importer *importer, const struct record *record)
{
    const struct ending_record *ending = record->body;
    struct ending_record *known = &importer->ending->record;
    if (ending->time > known->time || (ending->time == known->time && ending->stack))
        *known = *ending;
}

static void on_sighting(struct importer *importer, const struct record *record)
{
    const struct sighting_record *sighting = record->body;
    struct record of_its_thread = {.thread = (uint32_t)sighting->thread};
    *(struct sighting_record *)thread_state(importer->ending->sightings, &of_its_thread,
                                            sizeof *sighting) = *sighting;
}

static void write_ending(struct importer *importer, const struct ending_record *ending)
{
    if (!ending->time) {
        DB_RUN(importer->db, "INSERT INTO ending (time_ns, slack_ns) VALUES (?,?)",
               INT(import_end(importer)),
               INT(importer->outcome.has_pulse ? PULSE_NS : HEARTBEAT_NS));
        return;
    }
    g_autofree char *name = g_strndup(ending->signal_name, sizeof ending->signal_name);
    g_autofree char *signal = ending->signal ? g_utf8_make_valid(name, -1) : NULL;
    importer->latest = MAX(importer->latest, ending->time);
    DB_RUN(importer->db, "INSERT INTO ending VALUES (NULL, ?,0, ?,?, ?,?,?,?)", INT(ending->time),
           TEXT(signal), INT_IF(!signal, ending->status),
           INT_IF(signal && ending->sender >= 0, ending->sender),
           INT_IF(ending->is_fault, ending->address), REF(ending->thread),
           REF(stack_of_key(importer, ending->stack)));
}

static void finish(struct importer *importer)
{
    struct ending_part *ending = importer->ending;
    GHashTableIter threads;
    g_hash_table_iter_init(&threads, ending->sightings);
    for (gpointer value; g_hash_table_iter_next(&threads, NULL, &value);) {
        const struct sighting_record *sighting = value;
        DB_RUN(importer->db, "INSERT INTO sighting VALUES (NULL, ?,?,?)", INT(sighting->thread),
               INT(sighting->time), REF(stack_of_key(importer, sighting->stack)));
    }
    write_ending(importer, &ending->record);
    g_hash_table_destroy(ending->sightings);
    g_free(ending);
}

static const struct handler handlers[] = {
    {RECORD_ENDING, sizeof(struct ending_record), on_ending},
    {RECORD_SIGHTING, sizeof(struct sighting_record), on_sighting},
    {0},
};

const struct part ending_part = {start, finish, handlers};
