/* Reads the memory pass, one measured launch at a time, and sums it by line and by fault. */
#include "tools/analyses/memory/kernels.h"
#include "tools/analyses/memory/pattern.h"
#include "tools/base/arrays.h"
#include "tools/db/schema.h"

#define NOTABLE_EXCESS 0.1 /* of what a launch needs; less is mostly its boundary */

struct reader {
    struct kernels *kernels;
    struct db *db;
    const struct process *process;
    GHashTable *sites, *shapes;
    GHashTable *launches; /* arrays of instructions, by sample */
};

static void add_to_line(struct kernels *kernels, struct kernel *kernel,
                        const struct instruction *own, struct fault *fault)
{
    struct line *line = groups_get(
        &kernels->lines, (struct group_key){kernel, site_alone(own->site), own->space, own->op});
    double weight = own->traffic.excess + own->traffic.requests * 1e-9;
    traffic_add(&line->traffic, &own->traffic);
    if (weight > line->pattern_weight) {
        line->pattern_weight = weight;
        line->pattern = own->pattern.kind;
        line->array_site = own->array_site;
    }
    if (fault && !g_ptr_array_find(fault->lines, line, NULL))
        g_ptr_array_add(fault->lines, line);
}

static struct fault *add_to_fault(const struct reader *reader, struct kernel *kernel,
                                  struct sample *sample, const struct instruction *own)
{
    struct fault *fault = groups_get(
        &reader->kernels->faults, (struct group_key){kernel, NULL, own->space, own->pattern.kind});
    double waste = model_waste(own, &sample->demand);
    if (!fault->lines)
        fault->lines = g_ptr_array_new();
    bool is_earlier = fault->worst.site && own->site->place.line < fault->worst.site->place.line;
    if (!fault->worst.site || waste > fault->worst_waste ||
        (waste == fault->worst_waste && is_earlier)) {
        fault->worst = *own;
        fault->worst_waste = waste;
        fault->launch_site = sample->site;
    }
    traffic_add(&fault->traffic, &own->traffic);
    tally_add(&fault->measured, reader->process, NULL, 0);

    struct part *part = NULL;
    EACH (struct part, known, sample->parts)
        part = known->fault == fault ? known : part;
    if (!part)
        part = &g_array_index(g_array_append_val(sample->parts, ((struct part){.fault = fault})),
                              struct part, sample->parts->len - 1);
    part->waste += waste;
    part->excess += own->traffic.excess;
    sample->demand.waste[own->space] += waste;
    if (part->excess >= NOTABLE_EXCESS * sample->demand.traffic[own->space].ideal) {
        fault->is_notable = true;
        sample->demand.idles_lanes |= own->pattern.kind == PATTERN_IDLE_LANES;
    }
    return fault;
}

static void add_instructions(const struct reader *reader, struct kernel *kernel,
                             struct sample *sample, GArray *instructions)
{
    struct demand *demand = &sample->demand;
    EACH (struct instruction, own, instructions) {
        own->shape = sample->shape;
        traffic_add(&demand->traffic[own->space], &own->traffic);
        traffic_add(&kernel->traffic[own->space], &own->traffic);
        if (own->space == SPACE_GLOBAL && own->op != ACCESS_STORE)
            demand->load_requests += own->traffic.requests;
    }
    demand->needed_bytes = patterns_find(instructions);
    EACH (const struct instruction, own, instructions) {
        bool is_fault = own->space != SPACE_LOCAL && pattern_is_fault(own->pattern.kind);
        add_to_line(reader->kernels, kernel, own,
                    is_fault ? add_to_fault(reader, kernel, sample, own) : NULL);
    }
}

static double count_at(sqlite3_stmt *row, int column)
{
    return (double)MAX(db_int(row, column), 0);
}

static struct instruction instruction_at(const struct reader *reader, sqlite3_stmt *row)
{
    struct instruction own = {
        .site = site_of(reader->sites, db_int(row, 1)),
        .space = CLAMP(db_int(row, 2), 0, SPACE_LOCAL),
        .op = CLAMP(db_int(row, 3), 0, ACCESS_ATOMIC),
        .width = CLAMP(db_int(row, 4), 1, LANE_BYTES_MAX),
        .traffic = {count_at(row, 5), count_at(row, 6), count_at(row, 7), count_at(row, 8),
                    count_at(row, 9), count_at(row, 10)},
        .array_site = db_is_null(row, 11) ? NULL : site_of(reader->sites, db_int(row, 11)),
        .array_address = (uint64_t)db_int(row, 12),
        .array_bytes = (uint64_t)db_int(row, 13)};
    if (sqlite3_column_bytes(row, 14) >= (int)sizeof own.footprint)
        memcpy(&own.footprint, sqlite3_column_blob(row, 14), sizeof own.footprint);
    return own;
}

static void read_instructions(struct reader *reader)
{
    sqlite3_stmt *row = DB_QUERY(
        reader->db,
        "SELECT sample, stack, space, op, width, requests, lanes, bytes, sectors, ideal_sectors, "
        "excess_sectors, array_stack, array_address, array_bytes, footprint FROM access "
        "WHERE requests > 0 AND " OF_PROCESS("id"),
        INT(reader->process->base));
    while (db_next(reader->db, row)) {
        GArray *instructions = g_hash_table_lookup(reader->launches, AS_POINTER(db_int(row, 0)));
        if (!instructions) {
            instructions = ARRAY_OF(struct instruction);
            g_hash_table_insert(reader->launches, AS_POINTER(db_int(row, 0)), instructions);
        }
        struct instruction own = instruction_at(reader, row);
        g_array_append_val(instructions, own);
    }
}

static void add_sample(struct reader *reader, const struct shape *shape, sqlite3_stmt *row)
{
    double blocks = MAX(count_at(row, 2), 1);
    struct sample sample = {
        shape,          site_of(reader->sites, db_int(row, 4)),           reader->process->rank,
        db_int(row, 5), {.threads = blocks * shape_block_threads(shape)}, ARRAY_OF(struct part)};
    struct kernel *kernel = kernel_of(reader->kernels, shape, sample.site);
    GArray *instructions = g_hash_table_lookup(reader->launches, AS_POINTER(db_int(row, 0)));
    if (instructions)
        add_instructions(reader, kernel, &sample, instructions);
    if (!kernel->samples)
        kernel->samples = ARRAY_OF(struct sample);
    g_array_append_val(kernel->samples, sample);
    kernel->measured_launches += blocks / shape_blocks(shape);
    kernel->blocks += blocks;
    kernel->sampled_blocks += count_at(row, 3);
}

void measured_visit(void *state, struct db *db, const struct process *process)
{
    struct reader reader = {state,
                            db,
                            process,
                            sites_read(db, process),
                            shapes_read(db, process),
                            g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref)};
    read_instructions(&reader);
    sqlite3_stmt *row =
        DB_QUERY(db,
                 "SELECT id, shape, blocks, sampled_blocks, stack, ordinal FROM sample "
                 "WHERE " OF_PROCESS("id"),
                 INT(process->base));
    while (db_next(db, row)) {
        const struct shape *shape = g_hash_table_lookup(reader.shapes, AS_POINTER(db_int(row, 1)));
        if (shape)
            add_sample(&reader, shape, row);
    }
    g_hash_table_destroy(reader.sites);
    g_hash_table_destroy(reader.shapes);
    g_hash_table_destroy(reader.launches);
}
