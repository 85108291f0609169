/* Makes a profile from samples.
 *
 * A sample shows one warp at one instruction, and why it did not go on. The samples of warps that
 * did go on tell how often each block runs. The others are traced back to their cause. */
#include <math.h>

#include "tools/analyses/kernels/profile.h"

#define SEARCH_MAX 512    /* instructions between a slow one and the wait for it */
#define CAUSES_MAX 64     /* slow instructions that one wait is divided among */
#define GAUGE_SAMPLES 100 /* that code with a known count needs, to give all other counts */
#define CROWDED_ISSUE 0.85
#define CROWDED_NOT_SELECTED 0.1

/* A warp that went on is reported at the next instruction. */
static double selected_at(const struct code *code, guint index)
{
    return index + 1 < code->ops->len ? code_op(code, index + 1)->samples[STALL_SELECTED] : 0;
}

static double selected_in(const struct code *code, const struct block *block)
{
    double sum = 0;
    for (guint i = block->first; i < block->end; i++)
        sum += selected_at(code, i);
    return sum;
}

static double samples_of(const struct code *code, enum stall_reason reason)
{
    double sum = 0;
    EACH (const struct op, op, code->ops)
        sum += op->samples[reason];
    return sum;
}

/* The share of the expected samples that the kernel got. A scheduler without a warp gives none.
 * Nor does a warp that still stands in the code which CUPTI puts before the kernel, and on a
 * crowded scheduler half of the warps may. */
static double coverage_of(const struct code_profile *profile)
{
    const struct kernel *kernel = profile->kernel;
    const double cycles = 1e-9 * profile->basis->ns * scheduler_hz(&kernel->device) / SCHEDULERS;
    return profile->basis->is_disturbed ? 1 : fmin(1, profile->code->sampled_cycles / cycles);
}

/* The rate for one sample, from instructions of which we know how often they run; or 0. */
static double gauge(const struct code_profile *profile)
{
    const struct code *code = profile->code;
    double known = 0;
    double seen = 0;
    EACH (const struct block, block, code->blocks) {
        double per_warp = block->first == 0 && !block->loop_end;
        EACH_OP_IN (op, code, block->first, block->end)
            if (profile->has_counts && !op->sass.is_conditional)
                per_warp = fmax(per_warp, op->traffic.requests / code->measured_warps);
        known += per_warp * profile->warp_rate * (block->end - block->first);
        seen += per_warp > 0 ? selected_in(code, block) : 0;
    }
    return seen >= GAUGE_SAMPLES ? known / seen : 0;
}

static void set_rates(struct code_profile *profile)
{
    const struct code *code = profile->code;
    const double selected = fmax(samples_of(code, STALL_SELECTED), 1);
    const double coverage = coverage_of(profile);
    const double issuing = 1 - code->not_issued / code->samples;
    const bool is_crowded = issuing > CROWDED_ISSUE && samples_of(code, STALL_NOT_SELECTED) >
                                                           CROWDED_NOT_SELECTED * code->samples;
    profile->active_share =
        is_crowded ? fmax(coverage, profile->basis->filled_ns / profile->basis->ns) : coverage;
    /* A scheduler also counts as issuing while it repeats an instruction, so this is a bound. */
    const double per_warp = selected / code->samples * coverage;
    const double most = fmin(issuing * profile->active_share,
                             per_warp * fmax(profile->resident_warps, 1) / profile->active_share);
    const double gauged = gauge(profile) * selected;
    const double issue = gauged > 0.4 * most && gauged < 1.25 * most ? fmin(gauged, 1) : most;
    profile->warps = fmin(most * profile->active_share / per_warp, profile->resident_warps);
    profile->sample_rate = issue / selected;
    EACH (struct block, block, code->blocks)
        block->rate = profile->sample_rate * selected_in(code, block) / (block->end - block->first);
}

/* No unit for arithmetic is more than fully busy. */
static void cap_rates(struct code_profile *profile)
{
    const struct load load = load_of_code(profile);
    double excess = 1;
    for (enum resource unit = RESOURCE_FP32; unit <= RESOURCE_SPECIAL; unit++)
        excess = fmax(excess, load.of[unit]);
    profile->sample_rate /= excess;
    EACH (struct block, block, profile->code->blocks)
        block->rate /= excess;
}

struct causes {
    guint count;
    struct op *ops[CAUSES_MAX];
};

/* Goes back from `end` to `first`, and collects the instructions that set one of the `awaited`
 * scoreboards. Returns those scoreboards that nothing on the way has waited for. */
static unsigned search(const struct code_profile *profile, const struct op *waiter, guint first,
                       guint end, unsigned awaited, bool is_off_chip, struct causes *causes)
{
    for (guint i = end; awaited && i > first && end - i < SEARCH_MAX; i--) {
        struct op *op = code_op(profile->code, i - 1);
        if (op->sass.sets & awaited && sass_is(&op->sass, OPS_OFF_CHIP) == is_off_chip &&
            causes->count < CAUSES_MAX)
            causes->ops[causes->count++] = op;
        if (2 * op_rate(profile, op) >= op_rate(profile, waiter))
            awaited &= ~op->sass.waits;
    }
    return awaited;
}

static void divide(const struct code_profile *profile, const struct causes *causes, double share)
{
    const double least = 1e-12; /* for blocks in which no sample saw a warp go on */
    double sum = 0;
    for (guint i = 0; i < causes->count; i++)
        sum += op_rate(profile, causes->ops[i]) + least;
    for (guint i = 0; i < causes->count; i++) {
        struct op *op = causes->ops[i];
        const double part = share * (op_rate(profile, op) + least) / sum;
        op->share += part;
        op->latency += sass_is(&op->sass, OPS_OFF_CHIP) ? part : 0;
    }
}

/* In a loop, the slow instruction may be one of the previous pass. */
static void trace_back(const struct code_profile *profile, struct op *waiter, bool is_off_chip,
                       double share)
{
    const struct block *block = code_block(profile->code, waiter);
    const guint index = code_index(profile->code, waiter);
    struct causes causes = {0};
    const unsigned left =
        search(profile, waiter, block->loop_first, index, waiter->sass.waits, is_off_chip, &causes);
    search(profile, waiter, index, block->loop_end, left, is_off_chip, &causes);
    search(profile, waiter, 0, block->loop_first, left, is_off_chip, &causes);
    if (!causes.count)
        causes.ops[causes.count++] = waiter;
    divide(profile, &causes, share);
}

/* A warp may go on after a barrier until its next access to memory, and only wait there. Returns
 * `op` itself if no barrier is near. */
static struct op *barrier_before(const struct code *code, struct op *op)
{
    for (guint back = 0; back <= code_index(code, op) && back < SEARCH_MAX; back++)
        if (op[-(ptrdiff_t)back].sass.kind == OP_BARRIER)
            return op - back;
    return op;
}

/* Divides time that belongs to no single instruction among those of some kinds. */
static void spread(const struct code_profile *profile, unsigned kinds, double share)
{
    const double sum = profile_rate(profile, kinds);
    EACH (struct op, op, profile->code->ops)
        if (sum > 0 && sass_is(&op->sass, kinds))
            op->share += share * op_rate(profile, op) / sum;
}

/* The cycles for which an instruction keeps the unit behind the MIO queue busy. That queue leads
 * to shared memory, the L1 cache and the special functions. */
static double mio_cycles(const struct code_profile *profile, const struct op *op)
{
    struct load load = {0};
    load_add(&load, &profile->kernel->device, &op->sass, op_rate(profile, op));
    const bool has_wavefronts = sass_is(&op->sass, OPS_SHARED) && op->traffic.ideal > 0;
    return load.of[RESOURCE_SPECIAL] +
           load.of[RESOURCE_L1] * (has_wavefronts ? op->traffic.sectors / op->traffic.ideal : 1);
}

static void spread_mio(const struct code_profile *profile, double share)
{
    double sum = 0;
    EACH (const struct op, op, profile->code->ops)
        sum += mio_cycles(profile, op);
    EACH (struct op, op, profile->code->ops)
        op->share += sum > 0 ? share * mio_cycles(profile, op) / sum : 0;
}

static void set_shares(struct code_profile *profile)
{
    const struct code *code = profile->code;
    double shared[STALL_REASON_COUNT] = {0}; /* time that belongs to no single instruction */
    EACH (struct op, op, code->ops) {
        struct op *previous = code_index(code, op) ? op - 1 : op;
        for (enum stall_reason reason = 0; reason < STALL_REASON_COUNT; reason++) {
            const double share = op->samples[reason] / code->samples;
            if (share == 0)
                continue;
            if (reason == STALL_LONG_SCOREBOARD || reason == STALL_SHORT_SCOREBOARD)
                trace_back(profile, op, reason == STALL_LONG_SCOREBOARD, share);
            else if (reason == STALL_NOT_SELECTED || reason == STALL_DISPATCH ||
                     reason == STALL_LG_THROTTLE || reason == STALL_MIO_THROTTLE ||
                     reason == STALL_DRAIN)
                shared[reason] += share;
            else if (reason == STALL_BARRIER)
                barrier_before(code, previous)->share += share;
            else if (reason == STALL_SELECTED || reason == STALL_WAIT)
                previous->share += share;
            else
                op->share += share;
        }
    }
    /* A warp that waits for its turn, or in a queue, waits for the instructions of all others. One
     * that drains waits for its own stores before it ends. */
    spread(profile, OPS_ALL, shared[STALL_NOT_SELECTED] + shared[STALL_DISPATCH]);
    spread(profile, OPS_OFF_CHIP, shared[STALL_LG_THROTTLE]);
    spread_mio(profile, shared[STALL_MIO_THROTTLE]);
    const bool has_atomics = profile_rate(profile, OPS(GLOBAL_ATOMIC)) > 0;
    spread(profile, has_atomics ? OPS(GLOBAL_ATOMIC) : OPS(GLOBAL_STORE) | OPS(LOCAL),
           shared[STALL_DRAIN]);
}

void samples_fill(struct code_profile *profile)
{
    set_rates(profile);
    cap_rates(profile);
    set_shares(profile);
}
