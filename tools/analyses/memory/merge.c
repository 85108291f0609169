/* Adds up what the launches of each process say about the kernels. */
#include "tools/analyses/memory/kernels.h"

static void add_launch_sums(struct launch_sums *sums, const struct launch_sums *more)
{
    sums->ns += more->ns;
    sums->warps += more->warps;
    sums->warp_ns += more->warp_ns;
    sums->filled_ns += more->filled_ns;
    sums->starting_ns += more->starting_ns;
    sums->needed_bytes += more->needed_bytes;
    sums->memory_ns += more->memory_ns;
    sums->wasted_ns += more->wasted_ns;
    sums->other_savings_ns += more->other_savings_ns;
    sums->is_disturbed |= more->is_disturbed;
}

static void add_time(struct kernel_time *time, struct kernel_time more)
{
    *time = (struct kernel_time){time->ns + more.ns, time->limit_ns + more.limit_ns};
}

static void add_launches(struct kernel *kernel, const struct kernel *more)
{
    if (more->longest_process &&
        (more->longest_ns > kernel->longest_ns || !kernel->longest_process)) {
        kernel->shape = more->shape;
        kernel->longest_ns = more->longest_ns;
        kernel->longest_ordinal = more->longest_ordinal;
        kernel->longest_process = more->longest_process;
        kernel->occupancy = more->occupancy;
    }
    kernel->shape = kernel->shape ? kernel->shape : more->shape;
    kernel->library = more->library ? more->library : kernel->library;
    kernel->framework = more->framework ? more->framework : kernel->framework;
    kernel->is_openacc |= more->is_openacc;
    kernel->launches += more->launches;
    kernel->ns += more->ns;
    kernel->requested_bytes += more->requested_bytes;
    kernel->bandwidth = more->launches ? more->bandwidth : kernel->bandwidth;
    for (enum bound bound = 0; bound < BOUND_COUNT; bound++)
        kernel->bound_ns[bound] += more->bound_ns[bound];
    add_time(&kernel->steady, more->steady);
    add_time(&kernel->whole_run, more->whole_run);
    if (!kernel->device.name && (more->launches || more->device.name))
        kernel->device = more->device;
    add_launch_sums(&kernel->sampled, &more->sampled);
    add_launch_sums(&kernel->unsampled, &more->unsampled);
}

static void wire_low_occupancy(struct wire *wire, struct low_occupancy *low)
{
    struct low_occupancy more = WIRED(wire, *low);
    WIRE_POINTER(wire, AS_SHAPE, more.shape);
    if (more.worst_ns > low->worst_ns)
        *low = (struct low_occupancy){low->saving,    more.worst_ns,        more.shape,
                                      more.occupancy, more.multiprocessors, low->covered_ns};
    low->covered_ns += more.covered_ns;
    totals_wire(wire, &low->saving);
}

static void wire_serial(struct wire *wire, struct serial_launches *serial)
{
    const struct shape *shape = wire_pointer(wire, AS_SHAPE, serial->shape);
    serial->shape = serial->shape ? serial->shape : shape;
    serial->covered_ns += WIRED(wire, serial->covered_ns);
    totals_wire(wire, &serial->saving);
}

static void wire_kernel(struct wire *wire, struct kernel *kernel)
{
    struct kernel more = WIRED(wire, *kernel);
    WIRE_POINTER(wire, AS_SHAPE, more.shape);
    WIRE_POINTER(wire, AS_TEXT, more.library);
    WIRE_POINTER(wire, AS_TEXT, more.device.name);
    WIRE_POINTER(wire, AS_PROCESS, more.longest_process);
    add_launches(kernel, &more);
    totals_wire(wire, &kernel->time);
    for (enum limiter limiter = 0; limiter < LIMITER_COUNT; limiter++)
        wire_low_occupancy(wire, &kernel->low_occupancy[limiter]);
    for (enum serial kind = 0; kind < SERIAL_COUNT; kind++)
        wire_serial(wire, &kernel->serial[kind]);
}

/* Sends the writer's group with this index, whose key has a kernel. Returns NULL after the last. */
static void *wire_group_of_kernel(struct wire *wire, struct kernels *kernels, struct groups *groups,
                                  guint index, size_t size)
{
    const struct group_key *own = wire->is_reading ? NULL : groups_at(groups, index);
    struct group_key key = own ? *own : GROUP_KEY(NULL);
    key.first =
        wire_group(wire, &kernels->kernels, key.first, sizeof(struct kernel), AS_TEXT, AS_IT_IS);
    WIRE_POINTER(wire, AS_SITE, key.second);
    WIRE(wire, key.kind);
    WIRE(wire, key.detail);
    return key.first ? groups_add(groups, key, size) : NULL;
}

static void wire_chain(struct wire *wire, struct chain *chain)
{
    struct chain more = WIRED(wire, *chain);
    WIRE_POINTER(wire, AS_SITE, more.store.site);
    WIRE_POINTER(wire, AS_SITE, more.load.site);
    if (!chain->members) {
        chain->members = g_ptr_array_new();
        chain->store = more.store;
        chain->load = more.load;
    }
    for (guint i = 0, count = WIRED(wire, chain->members->len); i < count; i++) {
        const char *name =
            wire_pointer(wire, AS_TEXT, wire->is_reading ? NULL : chain->members->pdata[i]);
        if (!g_ptr_array_find(chain->members, name, NULL))
            g_ptr_array_add(chain->members, (gpointer)name);
    }
    chain->covered_ns += more.covered_ns;
    totals_wire(wire, &chain->saving);
}

void kernels_wire(struct wire *wire, struct kernels *kernels)
{
    WIRE_GROUPS (struct kernel, kernel, wire, &kernels->kernels, AS_TEXT, AS_IT_IS)
        wire_kernel(wire, kernel);
    struct problem *problem;
    for (guint i = 0;
         (problem = wire_group_of_kernel(wire, kernels, &kernels->problems, i, sizeof *problem));
         i++) {
        problem->covered_ns += WIRED(wire, problem->covered_ns);
        totals_wire(wire, &problem->saving);
    }
    struct chain *chain;
    for (guint i = 0;
         (chain = wire_group_of_kernel(wire, kernels, &kernels->chains, i, sizeof *chain)); i++)
        wire_chain(wire, chain);
}
