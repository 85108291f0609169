#include "tools/compare/side.h"

#include "tools/base/arrays.h"
#include "tools/base/texts.h"
#include "tools/base/units.h"
#include "tools/import/nsys/lacks.h"
#include "tools/trace/filter.h"

int64_t side_saving_ns(const struct finding *finding)
{
    const json_t *possible = json_object_get(finding->evidence, "possible_saving_ns");
    return possible ? json_integer_value(possible) : finding->saving_ns;
}

bool side_shows(const struct side *side, const struct finding *finding)
{
    struct finding weighed = {.saving_ns = side_saving_ns(finding),
                              .is_one_off = finding->is_one_off};
    return finding->severity != SEVERITY_TIME ||
           (!finding->is_minor && finding_is_large(&weighed, &side->report));
}

bool side_has_kernel(const struct side *side, const struct item *kernel)
{
    return kernel->ns.count || !side->selection.timeline ||
           !filter_hides_events(side->selection.filter);
}

static const char *process_flaw(const struct process *process)
{
    if (process->may_be_live)
        return "is still running, or was killed";
    if (!process->exited)
        return "did not exit normally";
    if (process->dropped)
        return "lost records";
    return process->is_partial ? "was recorded for only a part of the time" : NULL;
}

static const char *run_flaw(const struct run *run, const struct facts *facts)
{
    const int size = run_leader(run)->world_size;
    int ranks = 0;
    EACH (const struct process, process, run->processes) {
        const char *flaw = process_flaw(process);
        if (flaw)
            return process->rank >= 0
                       ? interned("rank %d %s", process->rank, flaw)
                       : interned("process %" G_GINT64_FORMAT " %s", process->pid, flaw);
        ranks += process->rank >= 0;
    }
    if (run_has_rank_twice(run))
        return "it holds several MPI jobs";
    return ranks < size ? interned("only %d of %d ranks are in it", ranks, size)
                        : facts->flaws[run->pass];
}

const char *side_flaw(const struct side *side)
{
    const struct selection *whole = selection_whole(&side->selection);
    const char *flaw = whole->timeline ? run_flaw(whole->timeline, &side->facts) : NULL;
    if (flaw || !whole->memory)
        return flaw;
    flaw = run_flaw(whole->memory, &side->facts);
    return flaw ? interned("in the memory pass, %s", flaw) : NULL;
}

bool side_has_ended(const struct side *side)
{
    const struct run *run = selection_whole(&side->selection)->timeline;
    for (guint i = 0; run && i < run->processes->len; i++)
        if (!g_array_index(run->processes, struct process, i).exited)
            return false;
    return true;
}

static const char *memory_unmet(const struct side *side)
{
    const struct selection *selection = &side->selection;
    if (selection->stale_memory)
        return interned("the memory pass of run %d does not count, because %s; record it again",
                        selection->stale_memory->number, selection->stale_reason);
    if (!selection->memory)
        return "there is no memory pass; record the same command with --memory into the same trace";
    int64_t measured = 0;
    int64_t missed = 0;
    const char *name = NULL;
    EACH_POINTER (const struct item, kernel, side->facts.kernels.all) {
        measured += kernel->is_measured && side_has_kernel(side, kernel);
        missed += !kernel->is_measured;
        name = name || kernel->is_measured ? name : kernel->short_name;
    }
    if (missed)
        return interned("the memory pass did not measure %s, such as %s; record it without "
                        "--kernels, or choose with --kernel",
                        words_of(missed, "kernel", "kernels").text, name);
    return measured ? NULL : "the memory pass saw no kernel";
}

const char *side_unmet(const struct side *side, unsigned needs)
{
    const struct facts *facts = &side->facts;
    const struct run *run = selection_main_run(selection_whole(&side->selection));
    const char *lacking = lacks_reason(run, lacks_of_needs(needs));
    if (lacking)
        return interned("this export of Nsight Systems has %s", lacking);
    if (needs & ~NEEDS_MEMORY_PASS && !side->selection.timeline)
        return "this is a memory pass alone; record the same command without --memory into the "
               "same trace";
    if (needs & NEEDS_KERNELS && !facts->kernel_ns.count)
        return "no kernel ran on a GPU";
    if (needs & NEEDS_CUDA_CALLS && !facts->has_cuda_calls)
        return "no CUDA call was recorded";
    if (needs & NEEDS_MPI && !facts->ranks)
        return "no MPI call was recorded";
    if (needs & NEEDS_TWO_RANKS && run_leader(run)->world_size < 2)
        return "that takes two ranks or more";
    if (needs & NEEDS_MIGRATIONS && facts->lacks_migrations)
        return "the migrations of managed memory were not recorded";
    return needs & NEEDS_MEMORY_PASS ? memory_unmet(side) : NULL;
}

const char *side_blind_to(const struct side *side, enum finding_id id)
{
    return side_unmet(side, finding_kinds[id].needs);
}

void sides_warn(const struct side *a, const struct side *b, GArray *warnings)
{
    const struct process *first = run_leader(selection_main_run(selection_whole(&a->selection)));
    const struct process *second = run_leader(selection_main_run(selection_whole(&b->selection)));
    if (first->process_id == second->process_id && first->run == second->run)
        warnings_add(warnings, WARNING_RUNS_IDENTICAL, "the run is compared with itself");
    if (first->world_size != second->world_size)
        warnings_add(warnings, WARNING_RUNS_DIFFER, "one run has %s and the other %d",
                     words_of(first->world_size, "rank", "ranks").text, second->world_size);
    if (a->facts.device && b->facts.device && a->facts.device != b->facts.device)
        warnings_add(warnings, WARNING_RUNS_DIFFER, "one run was on %s and the other on %s",
                     a->facts.device, b->facts.device);
    if (!first->lacks != !second->lacks)
        warnings_add(warnings, WARNING_RUNS_DIFFER,
                     "the runs come from different recorders, whose overheads differ");
}

double side_steady_noise(const struct side *a, const struct side *b)
{
    return pool_noise((double)side_steady_ns(a), &a->facts.steps, (double)side_steady_ns(b),
                      &b->facts.steps);
}
