#include "tools/analysis/accesses.h"

#include "tools/arrays.h"
#include "tools/db/schema.h"

#define WASTEFUL_RATIO 1.5 /* a stencil's shifted loads reach 1.25 and cost little */
#define SECTOR_BYTES 32
#define BANDWIDTH_EFFICIENCY 0.85 /* the share of the nominal rate that kernels reach */

void *accesses_start(void)
{
    struct accesses *accesses = g_new(struct accesses, 1);
    *accesses = (struct accesses){groups_new(sizeof(struct kernel)),
                                  groups_new(sizeof(struct line)), false};
    return accesses;
}

static struct kernel *kernel_named(struct accesses *accesses, const char *name)
{
    struct kernel *kernel = groups_get(&accesses->kernels, (struct group_key){.first = name});
    if (!kernel->lines) {
        kernel->lines = g_ptr_array_new();
        kernel->is_openacc = name && strstr(name, "$_omp_fn$"); /* GCC's mark */
    }
    return kernel;
}

static void add_instruction(struct accesses *accesses, sqlite3_stmt *row, const struct site *site)
{
    struct kernel *kernel = kernel_named(accesses, db_text(row, 0));
    struct line *line = groups_get(&accesses->lines,
                                   (struct group_key){kernel, site_alone(site), db_int(row, 2) != 0,
                                                      CLAMP(db_int(row, 3), 0, ACCESS_ATOMIC)});
    if (!line->site) {
        line->site = site;
        g_ptr_array_add(kernel->lines, line);
    }
    int64_t excess = db_int(row, 6) - db_int(row, 7);
    double scale = sqlite3_column_double(row, 8);
    line->requests += db_int(row, 5);
    line->sectors += db_int(row, 6);
    line->ideal += db_int(row, 7);
    line->all_sectors += scale * (double)db_int(row, 6);
    line->all_excess += scale * (double)excess;
    uint64_t addresses[WARP_LANES];
    if (excess > line->worst_excess && sqlite3_column_bytes(row, 10) == sizeof addresses) {
        memcpy(addresses, sqlite3_column_blob(row, 10), sizeof addresses);
        line->worst_excess = excess;
        line->site = site;
        line->pattern = pattern_of(addresses, (uint32_t)db_int(row, 9), (unsigned)db_int(row, 4));
    }
}

void accesses_visit_memory(void *state, struct db *db, const struct process *process)
{
    g_autoptr(GHashTable) sites = sites_read(db, process);
    sqlite3_stmt *row = DB_QUERY(
        db,
        "SELECT " STRING("h.name") ", " STRING(
            "h.short_name") ", x.blocks, x.sampled_blocks "
                            "FROM sample x JOIN shape h ON h.id = x.shape WHERE " OF_PROCESS(
                                "x.id"),
        INT(process->base));
    while (db_next(db, row)) {
        struct kernel *kernel = kernel_named(state, db_text(row, 0));
        kernel->short_name = db_text(row, 1);
        kernel->samples++;
        kernel->blocks += db_int(row, 2);
        kernel->sampled_blocks += db_int(row, 3);
        tally_add(&kernel->measured, process, process, NULL, 0);
    }
    row = DB_QUERY(
        db,
        "SELECT " STRING("h.name") ", x.stack, x.space, x.op, x.width, x.requests, x.sectors, "
                                   "x.ideal_sectors, 1.0 * m.blocks / m.sampled_blocks, "
                                   "x.example_lanes, x.example_addresses "
                                   "FROM access x JOIN sample m ON m.id = x.sample JOIN shape h ON "
                                   "h.id = m.shape "
                                   "WHERE " OF_PROCESS(
                                       "x.id") " AND x.requests > 0 AND x.ideal_sectors > 0",
        INT(process->base));
    while (db_next(db, row))
        add_instruction(state, row, site_of(sites, db_int(row, 1)));
}

bool line_is_wasteful(const struct line *line)
{
    return (double)line->sectors >= WASTEFUL_RATIO * (double)line->ideal;
}

void accesses_sum(struct accesses *accesses)
{
    if (accesses->is_summed)
        return;
    accesses->is_summed = true;
    EACH_POINTER (const struct line, line, accesses->lines.all) {
        struct kernel *kernel = (struct kernel *)line->key.first;
        kernel->sectors[line->key.kind] += line->all_sectors;
        kernel->excess[line->key.kind] += line_is_wasteful(line) ? line->all_excess : 0;
    }
}

/* The smaller of two bounds: the excess's share of the launch's time, and the time that the
 * excess takes at the device's own rate, which is all that a compute-bound kernel can gain. */
static int64_t launch_saving(const struct kernel *kernel, enum access_space space,
                             const struct work *launch, const struct device *device)
{
    double share =
        kernel->excess[space] / kernel->sectors[space] * (double)(launch->end - launch->start);
    double excess = kernel->excess[space] / (double)MAX(kernel->blocks, 1) * (double)launch->size;
    double per_second = space == SPACE_SHARED
                            ? device->cycles_per_second
                            : BANDWIDTH_EFFICIENCY * device->memory_bandwidth / SECTOR_BYTES;
    return (int64_t)(per_second > 0 ? MIN(share, 1e9 * excess / per_second) : share);
}

void accesses_visit_timeline(void *state, const struct timeline *timeline)
{
    struct accesses *accesses = state;
    accesses_sum(accesses);
    EACH (const struct work, launch, timeline->work) {
        struct kernel *kernel =
            launch->kind == WORK_KERNEL
                ? groups_find(&accesses->kernels, (struct group_key){.first = launch->name})
                : NULL;
        if (!kernel)
            continue;
        const struct device *device = timeline_device(timeline, launch->device);
        const void *lane = device->uuid ? (const void *)device->uuid : timeline->process;
        kernel->launches++;
        kernel->ns += launch->end - launch->start;
        kernel->is_openacc |= launch->call && launch->call->directive;
        for (enum access_space space = SPACE_GLOBAL; space <= SPACE_SHARED; space++)
            if (kernel->excess[space] > 0)
                tally_add(&kernel->saving[space], timeline->process, lane,
                          launch->call ? launch->call->site : NULL,
                          launch_saving(kernel, space, launch, device));
    }
}

void accesses_free(struct accesses *accesses)
{
    EACH_POINTER (struct kernel, kernel, accesses->kernels.all) {
        tally_clear(&kernel->saving[SPACE_GLOBAL]);
        tally_clear(&kernel->saving[SPACE_SHARED]);
        tally_clear(&kernel->measured);
        g_ptr_array_unref(kernel->lines);
    }
    groups_clear(&accesses->kernels);
    groups_clear(&accesses->lines);
    g_free(accesses);
}
