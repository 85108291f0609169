#include "libtrace/probes/memory/sampling.h"

#include "libtrace/core/base/search_tree.h"

#define VARIANTS_MAX 64
#define VARIANTS_BY_ARGUMENTS 32 /* which leaves room for places that come late */

struct variant {
    struct kernel *kernel;
    uint64_t place, arguments;
    uint64_t launches, due;
    bool is_owed, was_owed; /* now, and when it was last measured */
};

struct kernel {
    uint64_t name;
    uint64_t launches;
    int64_t cost_ns; /* of its last measurement */
    unsigned places, count;
    struct variant variants[VARIANTS_MAX]; /* the last takes all launches that find no room */
};

static struct {
    void *kernels;
    bool takes_all;
    int64_t start, spent_ns;
    uint64_t unmet;
} sampling;

void sampling_configure(bool takes_all)
{
    sampling.takes_all = takes_all;
}

static struct kernel *kernel_named(uint64_t name)
{
    return find_or_add(&sampling.kernels, name, sizeof(struct kernel));
}

uint64_t sampling_count(uint64_t kernel_name)
{
    struct kernel *kernel = kernel_named(kernel_name);
    return kernel ? ++kernel->launches : 0;
}

static struct variant *variant_of(struct kernel *kernel, uint64_t place, uint64_t arguments)
{
    struct variant *same_place = NULL;
    struct variant *variant = kernel->variants;
    for (; variant < kernel->variants + kernel->count; variant++) {
        if (variant->place == place && variant->arguments == arguments)
            return variant;
        same_place = !same_place && variant->place == place ? variant : same_place;
    }
    if (same_place && kernel->count >= VARIANTS_BY_ARGUMENTS)
        return same_place;
    if (kernel->count == VARIANTS_MAX)
        return variant - 1;
    kernel->count++;
    *variant = (struct variant){kernel, place, arguments,
                                .is_owed = !same_place && kernel->places++ < PLACES_OWED};
    sampling.unmet += variant->is_owed;
    return variant;
}

bool sampling_affords(int64_t cost_ns, int64_t now)
{
    sampling.start = sampling.start ? sampling.start : now;
    return sampling.takes_all || (double)(sampling.spent_ns + cost_ns) <=
                                     ALLOWANCE_NS + ALLOWED_SHARE * (double)(now - sampling.start);
}

struct variant *sampling_ask(uint64_t kernel_name, uint64_t place, uint64_t arguments, int64_t now)
{
    struct kernel *kernel = kernel_named(kernel_name);
    if (!kernel)
        return NULL;
    struct variant *variant = variant_of(kernel, place, arguments);
    bool is_due = ++variant->launches >= variant->due || sampling.takes_all;
    bool is_wanted = (is_due && sampling_affords(kernel->cost_ns, now)) ||
                     (variant->is_owed && kernel->cost_ns <= OWED_COST_MAX_NS);
    return is_wanted ? variant : NULL;
}

void sampling_spend(int64_t cost_ns)
{
    sampling.spent_ns += cost_ns;
}

void sampling_prolong(struct variant *variant, int64_t cost_ns)
{
    sampling.spent_ns += variant->was_owed ? 0 : cost_ns;
    variant->kernel->cost_ns += cost_ns;
}

void sampling_met(struct variant *variant, int64_t cost_ns)
{
    sampling.unmet -= variant->is_owed;
    variant->was_owed = variant->is_owed;
    variant->kernel->cost_ns = 0;
    sampling_prolong(variant, cost_ns);
    variant->is_owed = false;
    variant->due = variant->launches * REPEAT_GROWTH;
}

uint64_t sampling_unmet(void)
{
    return sampling.unmet;
}
