/* Reads the memory pass, one measured launch at a time, and sums it by line and by problem. */
#include "tools/analyses/memory/kernels.h"

#define NOTABLE_EXCESS 0.1 /* of what a launch needs; less comes from its boundary */

/* An unrolled loop divides a line's waste among many instructions. But a helper's line may have a
 * few different accesses too. So a line is blamed if it wastes so many times as much as the worst
 * instruction. Loops in the machine code cannot tell the two apart: a loop that is unrolled whole
 * leaves none, and all of an OpenACC kernel lies in one. */
#define LINE_OVER_INSTRUCTION 4

#define LONE_LANES 1.5 /* on average, in the requests of an instruction that one lane runs */

struct launch_instructions { /* keyed by the id of a measured launch */
    struct group_key key;
    GArray *all; /* struct instruction */
};

static void add_to_line(struct kernels *kernels, struct kernel *kernel,
                        const struct instruction *own, struct problem *problem)
{
    struct line *line =
        GROUP(struct line, &kernels->lines, kernel, site_alone(own->site), own->space, own->op);
    double weight = own->traffic.excess + own->traffic.requests * 1e-9;
    traffic_add(&line->traffic, &own->traffic);
    if (weight > line->pattern_weight) {
        line->pattern_weight = weight;
        line->pattern = own->pattern.kind;
        line->array_site = own->array_site;
    }
    /* The line of a serial kernel is where few lanes work, also if an unrolled loop is there. */
    line->lone_weight += own->traffic.requests * own->traffic.requests / MAX(own->traffic.lanes, 1);
    if (line->lone_weight > kernel->busiest_weight) {
        kernel->busiest_weight = line->lone_weight;
        kernel->busiest_site = own->site;
    }
    if (problem && !g_ptr_array_find(problem->lines, line, NULL))
        g_ptr_array_add(problem->lines, line);
}

static struct problem *add_to_problem(struct kernels *kernels, struct kernel *kernel,
                                      struct measurement *measurement,
                                      const struct instruction *own, double line_waste)
{
    struct problem *problem =
        GROUP(struct problem, &kernels->problems, kernel, NULL, own->space, own->pattern.kind);
    double waste = model_waste(own, &measurement->demand);
    if (!problem->lines) {
        problem->lines = g_ptr_array_new();
        kernel->problems = kernel->problems ? kernel->problems : g_ptr_array_new();
        g_ptr_array_add(kernel->problems, problem);
    }
    bool is_earlier =
        problem->worst.site && own->site->place.line < problem->worst.site->place.line;
    const double weight = MAX(waste, line_waste / LINE_OVER_INSTRUCTION);
    if (!problem->worst.site || weight > problem->worst_weight ||
        (weight == problem->worst_weight && is_earlier)) {
        problem->worst = *own;
        problem->worst_weight = weight;
        problem->launch_site = measurement->site;
    }
    traffic_add(&problem->traffic, &own->traffic);
    totals_add(&problem->measured, measurement->process, NULL, 0);

    struct part *part = NULL;
    EACH (struct part, known, measurement->parts)
        part = known->problem == problem ? known : part;
    if (!part) {
        ARRAY_ADD(measurement->parts, ((struct part){.problem = problem}));
        part = &g_array_index(measurement->parts, struct part, measurement->parts->len - 1);
    }
    part->waste += waste;
    part->excess += own->traffic.excess;
    measurement->demand.waste[own->space] += waste;
    if (part->excess >= NOTABLE_EXCESS * measurement->demand.traffic[own->space].ideal) {
        problem->is_notable = true;
        measurement->demand.idles_lanes |= own->pattern.kind == PATTERN_IDLE_LANES;
    }
    return problem;
}

/* A lone lane in the middle of a block is one of each warp. That is divergence, which is judged
 * from the kernel's code if the trace `has_code`. */
static void add_to_demand(struct demand *demand, const struct instruction *own, bool has_code)
{
    const struct traffic *traffic = &own->traffic;
    traffic_add(&demand->traffic[own->space], traffic);
    if (own->space == SPACE_GLOBAL && own->op != ACCESS_STORE)
        demand->load_requests += traffic->requests;
    if (own->space == SPACE_GLOBAL && own->op == ACCESS_ATOMIC &&
        own->footprint.end - own->footprint.lowest <= SECTOR_BYTES)
        demand->one_word_atomics += traffic->lanes;
    demand->most_requests = MAX(demand->most_requests, traffic->requests);
    demand->has_busy_middle |= own->footprint.anchor != UINT64_MAX;
    if (own->space != SPACE_LOCAL && traffic->lanes < LONE_LANES * traffic->requests &&
        !(has_code && own->footprint.anchor != UINT64_MAX)) {
        traffic_add(&demand->lone[own->space], traffic);
        demand->lone_loads += own->op == ACCESS_LOAD ? traffic->requests : 0;
    }
}

/* Returns how many threads each walk a row of their own, if that makes most of the waste. Where
 * the grid is larger than the work, only the number of rows tells. */
static double row_threads_of(const struct demand *demand, const GArray *instructions)
{
    double threads = 0;
    double excess = 0;
    EACH (const struct instruction, own, instructions) {
        const struct pattern *pattern = &own->pattern;
        const bool walks_row = pattern->kind == PATTERN_WRONG_LOOP ||
                               (pattern->kind == PATTERN_WRONG_INDEX && !demand->has_busy_middle);
        if (own->space != SPACE_GLOBAL || !walks_row || !pattern->stride)
            continue;
        const double rows =
            (double)(own->footprint.end - own->footprint.lowest) / (double)pattern->stride;
        threads = MAX(threads,
                      demand->has_busy_middle ? demand->threads : MIN(rows + 1, demand->threads));
        excess += own->traffic.excess;
    }
    return 2 * excess > demand->traffic[SPACE_GLOBAL].excess ? threads : 0;
}

static struct group_sum *line_waste_of(struct groups *wastes, const struct instruction *own)
{
    return GROUP(struct group_sum, wastes, own->site, NULL, own->space, own->pattern.kind);
}

static void add_instructions(struct kernels *kernels, struct kernel *kernel,
                             struct measurement *measurement, GArray *instructions)
{
    struct demand *demand = &measurement->demand;
    EACH (struct instruction, own, instructions) {
        own->shape = measurement->shape;
        add_to_demand(demand, own, kernels->has_code);
        fusion_add_access(measurement, own);
        traffic_add(&kernel->traffic[own->space], &own->traffic);
    }
    demand->needed_bytes = patterns_find(instructions);
    demand->row_threads = row_threads_of(demand, instructions);
    SCOPED(groups) wastes = {0};
    EACH (const struct instruction, own, instructions)
        line_waste_of(&wastes, own)->sum += model_waste(own, demand);
    EACH (const struct instruction, own, instructions) {
        bool is_wasteful = own->space != SPACE_LOCAL && pattern_is_wasteful(own->pattern.kind);
        add_to_line(kernels, kernel, own,
                    is_wasteful ? add_to_problem(kernels, kernel, measurement, own,
                                                 line_waste_of(&wastes, own)->sum)
                                : NULL);
    }
}

struct instruction instruction_of(struct lookup *lookup, const struct access_row *row)
{
    struct instruction own = {
        .site = lookup_site(lookup, row->stack),
        .space = CLAMP(row->space, 0, SPACE_LOCAL),
        .op = CLAMP(row->op, 0, ACCESS_ATOMIC),
        .width = CLAMP(row->width, 1, LANE_BYTES_MAX),
        .traffic = {row->requests, MAX(row->lanes, 0), MAX(row->bytes, 0), MAX(row->sectors, 0),
                    MAX(row->ideal_sectors, 0), MAX(row->excess_sectors, 0)},
        .array_site = row->array_stack ? lookup_site(lookup, row->array_stack) : NULL,
        .array_address = (uint64_t)row->array_address,
        .array_bytes = (uint64_t)row->array_bytes,
        .code = row->code,
        .position = row->position};
    if (row->footprint && g_bytes_get_size(row->footprint) >= sizeof own.footprint)
        memcpy(&own.footprint, g_bytes_get_data(row->footprint, NULL), sizeof own.footprint);
    return own;
}

static void add_to_codes(struct kernels *kernels, const struct measurement *measurement,
                         const struct measured_launch_row *launch, const GArray *instructions)
{
    EACH (const struct instruction, own, instructions) {
        if (!own->code)
            continue;
        struct measured_code *code = GROUP(struct measured_code, &kernels->measured_codes,
                                           measurement->process, AS_POINTER(own->code));
        if (code->launch_id != launch->id)
            code->warps += (double)MAX(launch->blocks, 1) * shape_block_warps(measurement->shape);
        code->launch_id = launch->id;
        struct measured_op *op = GROUP(struct measured_op, &code->ops, AS_POINTER(own->position));
        traffic_add(&op->traffic, &own->traffic);
        op->span_bytes = MAX(op->span_bytes, (double)(own->footprint.end - own->footprint.lowest));
    }
}

void memory_pass_visit(struct kernels *kernels, const struct batch *batch)
{
    SCOPED(groups) launches = {0};
    DB_EACH (batch->db, access, row, batch->process->base) {
        if (row.requests <= 0)
            continue;
        struct launch_instructions *own =
            GROUP(struct launch_instructions, &launches, AS_POINTER(row.launch));
        const struct instruction instruction = instruction_of(batch->lookup, &row);
        ARRAY_ADD(own->all, instruction);
    }
    DB_EACH (batch->db, measured_launch, row, batch->process->base) {
        const struct shape *shape = lookup_shape(batch->lookup, row.shape);
        if (!shape || !filter_shows_shape(batch->filter, row.shape))
            continue;
        const double blocks = (double)MAX(row.blocks, 1);
        struct measurement measurement = {shape, lookup_site(batch->lookup, row.stack),
                                          batch->process, row.ordinal,
                                          .demand.threads = blocks * shape_block_threads(shape)};
        struct kernel *kernel = kernel_of(kernels, shape, measurement.site);
        const struct launch_instructions *own =
            groups_find(&launches, GROUP_KEY(AS_POINTER(row.id)));
        if (own) {
            add_instructions(kernels, kernel, &measurement, own->all);
            add_to_codes(kernels, &measurement, &row, own->all);
        }
        ARRAY_ADD(kernel->measurements, measurement);
        GROUP(struct measured_kernel, &kernels->measured, shape->name)->measurements =
            kernel->measurements;
        kernel->measured_launches += blocks / shape_blocks(shape);
        kernel->blocks += blocks;
        kernel->sampled_blocks += (double)MAX(row.sampled_blocks, 0);
    }
    EACH_POINTER (struct launch_instructions, own, launches.all)
        g_array_unref(own->all);
}
