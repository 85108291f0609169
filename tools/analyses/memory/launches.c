/* Matches each launch of the timeline with the most similar measured launch, and adds up what the
 * model estimates from the two. */
#include "tools/analyses/memory/kernels.h"

#define MOVES_DATA 0.4 /* of a launch's time, that its bytes or the starts of its blocks need */
#define UNSEEN_START_NS 20000 /* Unseen work that starts so soon after a kernel is its work. */

/* The measured launches that are equally similar to the launches with one shape and site, which are
 * its key. */
struct choice {
    struct group_key key;
    GPtrArray *measurements; /* by ordinal */
    guint at;                /* the one that was chosen last */
};

static int similarity(const struct measurement *measurement, const struct work *launch, int rank)
{
    const struct shape *shape = launch->shape;
    return 8 * (memcmp(measurement->shape->block, shape->block, sizeof shape->block) == 0) +
           4 * (launch->call && measurement->site == launch->call->site) +
           2 * (memcmp(measurement->shape->grid, shape->grid, sizeof shape->grid) == 0) +
           (measurement->process->rank == rank);
}

static int by_ordinal(gconstpointer a, gconstpointer b)
{
    return COMPARE((*(struct measurement *const *)a)->ordinal,
                   (*(struct measurement *const *)b)->ordinal);
}

/* Of the most similar measured launches, returns the last one that came no later in the program
 * than this launch. Returns NULL if the kernel was not measured. */
static const struct measurement *
measurement_for(struct groups *choices, const struct kernel *kernel, const struct work *launch)
{
    if (!kernel->measurements)
        return NULL;
    struct choice *choice =
        GROUP(struct choice, choices, launch->shape, launch->call ? launch->call->site : NULL);
    if (!choice->measurements) {
        int best = 0;
        choice->measurements = g_ptr_array_new();
        EACH (struct measurement, measurement, kernel->measurements) {
            int score = similarity(measurement, launch, kernel->process->rank);
            if (score > best)
                g_ptr_array_set_size(choice->measurements, 0);
            best = MAX(best, score);
            if (score == best)
                g_ptr_array_add(choice->measurements, measurement);
        }
        g_ptr_array_sort(choice->measurements, by_ordinal);
    }
    struct measurement **measurements = (struct measurement **)choice->measurements->pdata;
    while (choice->at + 1 < choice->measurements->len &&
           measurements[choice->at + 1]->ordinal <= kernel->ordinal)
        choice->at++;
    return measurements[choice->at];
}

static struct kernel *launched_kernel(struct kernels *kernels, const struct work *launch,
                                      const struct process *process)
{
    struct kernel *kernel =
        kernel_of(kernels, launch->shape, launch->call ? launch->call->site : NULL);
    if (kernel->process)
        return kernel;
    const struct measured_kernel *measured = groups_find(kernels->all_measured, kernel->key);
    kernel->process = process;
    kernel->measurements = measured ? measured->measurements : NULL;
    EACH (const struct measurement, measurement, kernel->measurements)
        kernel->library = kernel->library ? kernel->library : measurement->site->library;
    return kernel;
}

static void count_launch(struct kernel *kernel, const struct work *launch)
{
    int64_t ns = launch->end - launch->start;
    kernel->ordinal++;
    if (launch->is_hidden)
        return;
    kernel->launches++;
    kernel->ns += ns;
    kernel->is_openacc |= launch->call && launch->call->directive;
    if (ns > kernel->longest_ns || !kernel->longest_process) {
        kernel->longest_ns = ns;
        kernel->longest_ordinal = kernel->ordinal;
        kernel->longest_process = kernel->process;
        kernel->shape = launch->shape;
    }
}

static void add_low_occupancy(struct kernel *kernel, const struct work *launch,
                              const struct device *device, const struct launch_estimate *estimate)
{
    struct low_occupancy *low = &kernel->low_occupancy[estimate->occupancy.limiter];
    totals_add(&low->saving, kernel->process, launch->call ? launch->call->site : NULL,
               (int64_t)estimate->occupancy_ns);
    remedy_edit(&low->saving.remedy, launch->node, ADD_OWN, -estimate->occupancy_ns);
    low->covered_ns += launch->end - launch->start;
    if (estimate->occupancy_ns > low->worst_ns)
        *low =
            (struct low_occupancy){low->saving,         estimate->occupancy_ns,  launch->shape,
                                   estimate->occupancy, device->multiprocessors, low->covered_ns};
}

static void add_serial(struct kernel *kernel, const struct work *launch,
                       const struct launch_estimate *estimate)
{
    /* A directive cannot make a kernel that waits. */
    const bool computes = estimate->serial == SERIAL_WAITING && kernel->is_openacc;
    struct serial_launches *serial = &kernel->serial[computes ? SERIAL_LAUNCH : estimate->serial];
    totals_add(&serial->saving, kernel->process, launch->call ? launch->call->site : NULL,
               (int64_t)estimate->serial_ns);
    remedy_edit(&serial->saving.remedy, launch->node, ADD_OWN, -estimate->serial_ns);
    serial->covered_ns += launch->end - launch->start;
    serial->shape = serial->shape ? serial->shape : launch->shape;
}

static void add_time(struct kernel_time *time, const struct work *launch, double limit_ns)
{
    time->ns += (double)(launch->end - launch->start);
    time->limit_ns += limit_ns;
}

/* A kernel beside others need not fill the GPU, and the user cannot change a library's. A kernel
 * that starts work which we cannot see is small on purpose. */
static bool may_underfill(const struct kernel *kernel, const struct work *launch,
                          const struct device *device)
{
    return launch->is_concurrent || device->shared || kernel->library ||
           spans_within(&device->unseen, launch->start, launch->end + UNSEEN_START_NS) > 0;
}

static void add_waste(struct groups *problems, const struct kernel *kernel,
                      const struct measurement *measurement, const struct work *launch,
                      const struct launch_estimate *estimate)
{
    EACH (const struct part, part, measurement->parts) {
        const struct group_key *key = &part->problem->key;
        const enum access_space space = key->kind;
        struct problem *own = GROUP(struct problem, problems, kernel, NULL, space, key->detail);
        double share = part->waste > 0 ? part->waste / measurement->demand.waste[space] : 0;
        totals_add(&own->saving, kernel->process, launch->call ? launch->call->site : NULL,
                   (int64_t)(share * estimate->saving_ns[space]));
        own->covered_ns += launch->end - launch->start;
        remedy_edit(&own->saving.remedy, launch->node, ADD_OWN,
                    -share * estimate->saving_ns[space]);
    }
}

static void add_sums(struct launch_sums *sums, const struct work *launch,
                     const struct launch_estimate *estimate, const struct demand *demand,
                     double multiprocessors)
{
    const double ns = (double)(launch->end - launch->start);
    const double each = shape_blocks(launch->shape) / fmax(multiprocessors, 1); /* blocks */
    sums->ns += ns;
    sums->warps += shape_blocks(launch->shape) * shape_block_warps(launch->shape);
    sums->warp_ns += ns * estimate->occupancy.warps;
    sums->filled_ns += ns * each / ceil(each);
    sums->starting_ns += estimate->starting_ns;
    sums->needed_bytes += demand ? estimate->scale * demand->needed_bytes : 0;
    sums->wasted_ns += estimate->saving_ns[SPACE_GLOBAL];
    sums->memory_ns += estimate->memory_ns + estimate->saving_ns[SPACE_GLOBAL];
    sums->other_savings_ns += estimate->saving_ns[SPACE_GLOBAL] +
                              estimate->saving_ns[SPACE_SHARED] + estimate->occupancy_ns;
}

/* Samples cover all launches, also those that the filter hides. */
static void add_to_basis(struct kernel *kernel, const struct work *launch,
                         const struct launch_estimate *estimate, const struct demand *demand,
                         const struct device *device)
{
    struct launch_sums *sums =
        process_has(kernel->process, HAS_KERNEL_SAMPLES) ? &kernel->sampled : &kernel->unsampled;
    add_sums(sums, launch, estimate, demand, device->multiprocessors);
    sums->is_disturbed |= launch->is_concurrent || device->shared || kernel->process->is_partial;
}

/* Returns the launch as a step that may be fused with its neighbours. */
static struct fusion_step add_launch(struct kernels *kernels, struct groups *choices,
                                     const struct timeline *timeline, const struct work *launch)
{
    const struct site *site = launch->call ? launch->call->site : NULL;
    const struct device *device = timeline_device(timeline, launch->device);
    struct kernel *kernel = launched_kernel(kernels, launch, timeline->process);
    count_launch(kernel, launch);
    if (launch->is_hidden && !kernels->has_code)
        return (struct fusion_step){0};
    const struct measurement *measurement = measurement_for(choices, kernel, launch);
    /* A wait for managed memory has a finding of its own. */
    const int64_t faults_ns = spans_within(&timeline->faulting, launch->start, launch->end);
    const double ns = (double)(launch->end - launch->start - faults_ns);
    struct launch_estimate estimate =
        model_launch(measurement ? &measurement->demand : NULL, launch->shape, device, ns,
                     may_underfill(kernel, launch, device));
    if (!kernel->device.name)
        kernel->device = *device;
    if (kernels->has_code || measurement)
        add_to_basis(kernel, launch, &estimate, measurement ? &measurement->demand : NULL, device);
    if (launch->is_hidden)
        return (struct fusion_step){0};
    if (kernels->has_code) {
        totals_add(&kernel->time, timeline->process, site, (int64_t)ns);
        remedy_edit(&kernel->time.remedy, launch->node, ADD_OWN, -ns);
    }
    kernel->bandwidth = device->memory_bandwidth;
    kernel->bound_ns[estimate.bound] += ns;
    add_time(&kernel->whole_run, launch, estimate.limit_ns);
    if (timeline_is_steady(timeline, launch->start)) {
        add_time(&kernel->steady, launch, estimate.limit_ns);
        kernel->bound_ns[BOUND_PAGE_FAULTS] += (double)faults_ns;
    }
    if (estimate.serial_ns > 0)
        add_serial(kernel, launch, &estimate);
    if (kernel->shape == launch->shape)
        kernel->occupancy = estimate.occupancy;
    if (estimate.occupancy_ns > 0)
        add_low_occupancy(kernel, launch, device, &estimate);
    if (!measurement)
        return (struct fusion_step){0};
    kernel->requested_bytes += estimate.scale * measurement->demand.traffic[SPACE_GLOBAL].bytes;
    add_waste(&kernels->problems, kernel, measurement, launch, &estimate);
    /* The user can fuse PyTorch's operators, but not the kernels of other libraries. */
    const bool can_fuse = !kernel->library || (site && site->framework);
    return (struct fusion_step){
        launch, kernel,
        .measurement = can_fuse &&
                               fmax(estimate.memory_ns, estimate.starting_ns) >= MOVES_DATA * ns &&
                               estimate.bound != BOUND_TOO_SHORT
                           ? measurement
                           : NULL};
}

void launches_visit(struct kernels *kernels, const struct timeline *timeline)
{
    SCOPED(groups) choices = {0};
    SCOPED(groups) streams = {0};
    EACH (const struct work, work, timeline->work) {
        struct fusion_step step = {0};
        if (work->kind == WORK_KERNEL)
            step = add_launch(kernels, &choices, timeline, work);
        if (step.measurement || streams.all)
            fusion_add_step(
                kernels, GROUP(struct fusion_run, &streams, NULL, NULL, work->device, work->stream),
                step);
    }
    EACH_POINTER (struct choice, choice, choices.all)
        g_ptr_array_unref(choice->measurements);
}
