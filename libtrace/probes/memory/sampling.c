#include "libtrace/probes/memory/sampling.h"

#include "libtrace/core/base/search_tree.h"

#define VARIANTS_MAX 64
#define VARIANTS_BY_ARGUMENTS 32 /* the other variants are kept for sites that appear later */

struct variant {
    struct kernel *kernel;
    uint64_t site, arguments;
    uint64_t launches, due;
    bool is_required, was_required; /* now, and at its last measurement */
};

struct kernel {
    uint64_t name;
    uint64_t launches;
    int64_t cost_ns; /* the time that its last measurement took */
    unsigned sites, count;
    struct variant variants[VARIANTS_MAX]; /* the last takes all launches that find no room */
};

static struct {
    void *kernels;
    bool takes_all;
    int64_t start, spent_ns;
    uint64_t missed;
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

static struct variant *variant_of(struct kernel *kernel, uint64_t site, uint64_t arguments)
{
    struct variant *same_site = NULL;
    struct variant *variant = kernel->variants;
    for (; variant < kernel->variants + kernel->count; variant++) {
        if (variant->site == site && variant->arguments == arguments)
            return variant;
        same_site = !same_site && variant->site == site ? variant : same_site;
    }
    if (same_site && kernel->count >= VARIANTS_BY_ARGUMENTS)
        return same_site;
    if (kernel->count == VARIANTS_MAX)
        return variant - 1;
    kernel->count++;
    *variant = (struct variant){kernel, site, arguments,
                                .is_required = !same_site && kernel->sites++ < REQUIRED_SITES};
    sampling.missed += variant->is_required;
    return variant;
}

bool sampling_affords(int64_t cost_ns, int64_t now)
{
    sampling.start = sampling.start ? sampling.start : now;
    return sampling.takes_all || (double)(sampling.spent_ns + cost_ns) <=
                                     BUDGET_NS + BUDGET_SHARE * (double)(now - sampling.start);
}

struct variant *sampling_ask(uint64_t kernel_name, uint64_t site, uint64_t arguments, int64_t now)
{
    struct kernel *kernel = kernel_named(kernel_name);
    if (!kernel)
        return NULL;
    struct variant *variant = variant_of(kernel, site, arguments);
    bool is_due = ++variant->launches >= variant->due || sampling.takes_all;
    bool is_wanted = (is_due && sampling_affords(kernel->cost_ns, now)) ||
                     (variant->is_required && kernel->cost_ns <= REQUIRED_COST_MAX_NS);
    return is_wanted ? variant : NULL;
}

void sampling_spend(int64_t cost_ns)
{
    sampling.spent_ns += cost_ns;
}

void sampling_prolong(struct variant *variant, int64_t cost_ns)
{
    sampling.spent_ns += variant->was_required ? 0 : cost_ns;
    variant->kernel->cost_ns += cost_ns;
}

void sampling_measured(struct variant *variant, int64_t cost_ns)
{
    sampling.missed -= variant->is_required;
    variant->was_required = variant->is_required;
    variant->kernel->cost_ns = 0;
    sampling_prolong(variant, cost_ns);
    variant->is_required = false;
    variant->due = variant->launches * REPEAT_GROWTH;
}

uint64_t sampling_missed(void)
{
    return sampling.missed;
}
