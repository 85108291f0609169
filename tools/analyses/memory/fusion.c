/* Finds kernels that mostly move data and pass an array from one to the next, and makes the
 * kernel-fusion findings. */
#include "tools/analyses/memory/kernels.h"

#define SAME_ARRAY 0.8    /* of the bytes that were stored, the next kernel loads at least these */
#define ONCE_EACH 1.1     /* A stencil loads each byte more often, and cannot simply be fused. */
#define PASSED_MIN 0.1    /* of the bytes that the two kernels need */
#define ARRAY_USES_MAX 32 /* of one launch */

static double overlap(const struct array_use *a, const struct array_use *b)
{
    const uint64_t first = MAX(a->first, b->first);
    const uint64_t end = MIN(a->end, b->end);
    return end > first ? (double)(end - first) : 0;
}

/* What is fused are kernels, and not the functions that are inlined into them. */
static const struct site *in_kernel(const struct site *site)
{
    return site->caller_count ? site_outer(site, site->caller_count) : site;
}

void fusion_add_access(struct measurement *measurement, const struct instruction *access)
{
    const struct array_use own = {access->footprint.lowest, access->footprint.end,
                                  access->op == ACCESS_STORE, access->traffic.bytes,
                                  in_kernel(access->site)};
    if (access->space != SPACE_GLOBAL || access->op == ACCESS_ATOMIC || own.end <= own.first)
        return;
    EACH (struct array_use, known, measurement->array_uses) {
        if (known->is_stored == own.is_stored && overlap(known, &own) > 0) {
            known->first = MIN(known->first, own.first);
            known->end = MAX(known->end, own.end);
            known->bytes += own.bytes;
            return;
        }
    }
    if (!measurement->array_uses || measurement->array_uses->len < ARRAY_USES_MAX)
        ARRAY_ADD(measurement->array_uses, own);
}

/* What one measured launch passes to another. The two are its key. */
struct handover {
    struct group_key key;
    bool is_known;
    double loaded_bytes; /* that a fused kernel need not load */
    double stored_bytes; /* nor store */
    const struct array_use *store, *load;
};

/* A kernel with as many threads as the producer is taken to belong to the same chain. */
static bool is_loaded_elsewhere(const struct kernels *kernels, const struct array_use *stored,
                                const struct measurement *producer,
                                const struct measurement *consumer)
{
    EACH_POINTER (const struct measured_kernel, kernel, kernels->all_measured->all)
        EACH (const struct measurement, other, kernel->measurements)
            EACH (const struct array_use, use, other->array_uses)
                if (other->shape->name != consumer->shape->name &&
                    other->demand.threads != producer->demand.threads && !use->is_stored &&
                    overlap(use, stored) > 0)
                    return true;
    return false;
}

static bool is_overwritten(const struct array_use *stored, const struct measurement *consumer)
{
    EACH (const struct array_use, use, consumer->array_uses)
        if (use->is_stored && overlap(use, stored) >= SAME_ARRAY * stored->bytes)
            return true;
    return false;
}

/* True if the load takes each byte of the store about once. */
static bool is_passed(const struct array_use *store, const struct array_use *load)
{
    return store->is_stored && !load->is_stored && load->bytes <= ONCE_EACH * store->bytes &&
           load->bytes >= SAME_ARRAY * store->bytes &&
           overlap(store, load) >= SAME_ARRAY * (double)(store->end - store->first);
}

static const struct handover *handover_of(struct kernels *kernels,
                                          const struct measurement *producer,
                                          const struct measurement *consumer)
{
    struct handover *own = GROUP(struct handover, &kernels->handovers, producer, consumer);
    if (own->is_known)
        return own;
    own->is_known = true;
    EACH (const struct array_use, store, producer->array_uses) {
        EACH (const struct array_use, load, consumer->array_uses) {
            if (!is_passed(store, load))
                continue;
            own->loaded_bytes += load->bytes;
            if (is_overwritten(store, consumer) ||
                !is_loaded_elsewhere(kernels, store, producer, consumer))
                own->stored_bytes += store->bytes;
            own->store = store;
            own->load = load;
        }
    }
    return own;
}

static double bytes_of(const struct measurement *measurement, bool is_stored)
{
    double bytes = 0;
    EACH (const struct array_use, use, measurement->array_uses)
        bytes += use->is_stored == is_stored ? use->bytes : 0;
    return bytes;
}

/* Lets the step load or store that much less, but no less than nothing. */
static void save(struct chain *chain, struct fusion_step *step, bool is_stored, double bytes)
{
    const int64_t ns = step->launch->end - step->launch->start;
    const char *name = step->kernel->shape->short_name;
    if (!step->has_joined) {
        chain->covered_ns += ns;
        totals_add(&chain->saving, step->kernel->process, NULL, 0);
        if (!g_ptr_array_find(chain->members, name, NULL))
            g_ptr_array_add(chain->members, (gpointer)name);
    }
    step->has_joined = true;
    bytes = MIN(bytes, bytes_of(step->measurement, is_stored) - step->saved_bytes[is_stored]);
    step->saved_bytes[is_stored] += bytes;
    const double needed =
        MAX(step->measurement->demand.needed_bytes, step->saved_bytes[0] + step->saved_bytes[1]);
    const double saving_ns = (double)ns * bytes / MAX(needed, 1);
    remedy_edit(&chain->saving.remedy, step->launch->node, ADD_OWN, -saving_ns);
    chain->saving.total_ns += (int64_t)saving_ns;
}

static const struct site *site_of(const struct fusion_step *step)
{
    return step->launch->call ? step->launch->call->site : NULL;
}

/* The next pass of a loop begins where a launch comes again. */
static bool ends_run(const struct fusion_run *run, const struct fusion_step *step)
{
    bool ends = !step->measurement || run->count == FUSION_STEPS_MAX;
    for (guint i = 0; i < run->count; i++)
        ends |= run->steps[i].kernel == step->kernel && site_of(&run->steps[i]) == site_of(step);
    return ends;
}

void fusion_add_step(struct kernels *kernels, struct fusion_run *run, struct fusion_step next)
{
    if (ends_run(run, &next)) {
        run->count = 0;
        run->chain = NULL;
    }
    if (!next.measurement)
        return;
    struct fusion_step *step = &run->steps[run->count++];
    *step = next;
    for (struct fusion_step *earlier = step; earlier-- > run->steps;) {
        const struct handover *passed =
            handover_of(kernels, earlier->measurement, step->measurement);
        if (!passed->load ||
            passed->loaded_bytes < PASSED_MIN * (earlier->measurement->demand.needed_bytes +
                                                 step->measurement->demand.needed_bytes))
            continue;
        if (!run->chain)
            run->chain = GROUP(struct chain, &kernels->chains, step->kernel, site_of(step));
        if (!run->chain->members) {
            run->chain->members = g_ptr_array_new();
            run->chain->store = *passed->store;
            run->chain->load = *passed->load;
        }
        save(run->chain, earlier, true, passed->stored_bytes);
        save(run->chain, step, false, passed->loaded_bytes);
    }
}

static void add_finding(struct chain *chain, struct analysis_results *results)
{
    const struct kernel *consumer = chain->key.first;
    const struct site *launch = chain->key.second;
    struct finding *finding = totals_finding(
        &chain->saving, results, FINDING_KERNEL_FUSION,
        consumer->is_openacc
            ? "If each element depends only on the same element, join the loops into one, and keep "
              "the intermediate value in a scalar."
            : "If each element depends only on the same element, do the work in one kernel, and "
              "keep "
              "the intermediate value in a variable.");
    finding->site = site_in_kernel(consumer, chain->load.site, launch ? launch : site_unknown());
    finding->covered_ns = chain->covered_ns;
    /* The host may need the intermediate array too, and then its store stays. */
    finding->attained = (struct estimate){0.5, 1, 1.1};
    finding->message =
        g_strdup_printf("%s They mostly move data, and the later ones load what earlier ones have "
                        "stored, such as %s on this line.",
                        list_sentence("These kernels follow each other: ", chain->members, 4),
                        words_bytes(chain->load.bytes).text);
    if (chain->store.site->place.file)
        finding_add_place(finding, chain->store.site->place, "The data is stored at %s.",
                          site_label(chain->store.site));
    finding->evidence =
        OBJECT_OF("kernel", consumer->shape->name, "kernels", chain->members->len, "bytes",
                  (int64_t)chain->load.bytes, "from", "memory pass", "kernel_ns", chain->covered_ns,
                  "kernel_saving_ns", finding->saving_ns);
}

void fusion_add_findings(struct kernels *kernels, struct analysis_results *results)
{
    EACH_POINTER (struct chain, chain, kernels->chains.all)
        add_finding(chain, results);
}

void fusion_clear(struct kernels *kernels)
{
    EACH_POINTER (struct chain, chain, kernels->chains.all) {
        totals_clear(&chain->saving);
        g_ptr_array_unref(chain->members);
    }
    groups_clear(&kernels->chains);
    groups_clear(&kernels->handovers);
}
