/* Imports how the process ended, and where its threads were last seen computing. */
#include "tools/import/spool/importer.h"

struct ending_part {
    struct ending_record record; /* zeroed if there is none */
    GHashTable *last_samples;    /* struct last_sample_row, by thread */
};

static void start(struct importer *importer)
{
    importer->ending = POOL_STRUCT(importer->pool, struct ending_part,
                                   .last_samples = pool_table(importer->pool, g_free));
}

static void on_ending(struct importer *importer, const struct record *record)
{
    const struct ending_record *ending = record->body;
    struct ending_record *known = &importer->ending->record;
    if (ending->time > known->time || (ending->time == known->time && ending->stack))
        *known = *ending;
}

static void on_last_sample(struct importer *importer, const struct record *record)
{
    const RECORD_BODY(RECORD_LATEST_SAMPLE) *sample = record->body;
    struct last_sample_row *row =
        table_entry(importer->ending->last_samples, (uint32_t)sample->thread, sizeof *row);
    row->thread = (int64_t)sample->thread;
    row->time_ns = sample->time;
    row->stack = stack_of_key(importer, sample->stack);
}

static void finish(struct importer *importer)
{
    const struct ending_record *ending = &importer->ending->record;
    g_autoptr(GPtrArray) samples = table_values(importer->ending->last_samples);
    EACH_POINTER (const struct last_sample_row, sample, samples)
        writer_put(importer->writer, TABLE_last_sample, sample);
    if (!ending->time) {
        WRITE(importer->writer, ending, .time_ns = import_end(importer),
              .slack_ns = importer->outcome.has_pulse ? PULSE_NS : HEARTBEAT_NS, .status = DB_NULL,
              .sender = DB_NULL, .address = DB_NULL);
        return;
    }
    g_autofree char *name = g_strndup(ending->signal_name, sizeof ending->signal_name);
    g_autofree char *signal = ending->signal ? g_utf8_make_valid(name, -1) : NULL;
    importer->latest = MAX(importer->latest, ending->time);
    WRITE(importer->writer, ending, .time_ns = ending->time, .signal = signal,
          .status = db_if(!signal, ending->status),
          .sender = db_if(signal && ending->sender >= 0, ending->sender),
          .address = db_if(ending->is_fault, ending->address), .thread = ending->thread,
          .stack = stack_of_key(importer, ending->stack));
}

static const struct handler handlers[] = {
    HANDLER(RECORD_ENDING, on_ending),
    HANDLER(RECORD_LATEST_SAMPLE, on_last_sample),
    {0},
};

const struct part ending_part = {start, finish, handlers};
