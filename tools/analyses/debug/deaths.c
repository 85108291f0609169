/* Says how the job ended, and which rank died first. */
#include "tools/analyses/debug/story.h"
#include "tools/base/texts.h"

/* A launcher or a scheduler takes this long to get round to all ranks. */
#define TOGETHER_NS 300000000
#define PULSE_DOUBT_NS 50000000

static bool is_own_doing(const struct standing *standing)
{
    static const char *const own[] = {"SIGSEGV", "SIGBUS", "SIGILL",  "SIGFPE",  "SIGABRT",
                                      "SIGTRAP", "SIGSYS", "SIGPIPE", "SIGXFSZ", NULL};
    return standing->fate == FATE_ABORTED || standing->fate == FATE_QUIT ||
           (standing->fate == FATE_SIGNALLED && g_strv_contains(own, standing->ending.signal));
}

static bool is_killed_outright(const struct standing *standing)
{
    return g_strcmp0(standing->ending.signal, "SIGKILL") == 0;
}

const char *story_fate(const struct standing *standing)
{
    const struct ending *ending = &standing->ending;
    const char *early = !standing->has_mpi || standing->finalizes || standing->is_unwatched ? ""
                        : standing->has_only_sessions ? " without MPI_Session_finalize"
                                                      : " without MPI_Finalize";
    switch (standing->fate) {
    case FATE_MISSING:
        return "not in the trace";
    case FATE_RUNNING:
        return "running";
    case FATE_SILENT:
        return "silent: stopped, or killed without warning";
    case FATE_FINISHED:
        return "finished";
    case FATE_VANISHED:
        return "killed without warning, as by SIGKILL";
    case FATE_SIGNALLED:
        return interned("killed by %s%s", ending->signal,
                        ending->has_address
                            ? interned(" at address 0x%" G_GINT64_MODIFIER "x", ending->address)
                            : "");
    case FATE_ABORTED:
        return "ended by MPI_Abort";
    default:
        if (ending->is_by_mpi)
            return interned("ended by the MPI library with status %d", ending->status);
        return interned("exited%s%s",
                        ending->status >= 0 ? interned(" with status %d", ending->status) : "",
                        early);
    }
}

/* A silent rank is dead for all that we know once the others have ended. */
static bool is_gone(const struct standing *standing)
{
    return standing_is_dead(standing) || standing->fate == FATE_SILENT;
}

static int64_t earliest_end(const struct job *job, const struct standing *standing)
{
    return job_date(job, standing,
                    standing->fate == FATE_ABORTED ? standing_thread(standing)->since
                                                   : standing->ending.time);
}

static int64_t latest_end(const struct job *job, const struct standing *standing)
{
    return earliest_end(job, standing) +
           (standing->fate == FATE_ABORTED ? 0 : standing->ending.slack);
}

static bool has_outlived(const struct job *job, const struct standing *other,
                         const struct standing *first)
{
    int64_t margin = first->ending.slack && !other->ending.slack ? PULSE_DOUBT_NS : TOGETHER_NS;
    return other->fate != FATE_MISSING &&
           (other->fate == FATE_RUNNING ||
            earliest_end(job, other) > latest_end(job, first) + margin);
}

/* The place at which it died, or was last. Empty if there is none. */
static const struct site *last_site(const struct standing *standing)
{
    const struct thread *thread = standing_thread(standing);
    if (standing->fate == FATE_ABORTED ||
        (thread && thread->doing != DOING_OWN_CODE && !standing->ending.site->place.function))
        return thread->call_site;
    return thread && thread->seen ? thread->seen : standing->ending.site;
}

static const char *death_place_in_words(const struct standing *standing)
{
    const struct thread *thread = standing_thread(standing);
    const struct site *site = last_site(standing);
    bool is_in_call = thread && thread->doing != DOING_OWN_CODE && standing->fate != FATE_ABORTED;
    if (site->place.function)
        return interned(", %s%s", is_in_call ? interned("inside %s ", thread->call) : "",
                        wording_place(site));
    return thread && thread->call
               ? interned(", some time after %s at %s", thread->call, site_label(thread->call_site))
               : "";
}

static void tell_first_death(struct story *story, const struct standing *first)
{
    const struct job *job = story->job;
    g_autoptr(GPtrArray) alike = NULL;
    EACH_POINTER (const struct standing, other, job->standings)
        if (other != first && other->fate == first->fate &&
            other->ending.signal == first->ending.signal && last_site(other) == last_site(first) &&
            (is_own_doing(first) || !has_outlived(job, other, first)))
            standings_add(&alike, other);
    story->first = first;
    story_say(story, blocking_of(story->blocking, first) ? NULL : "dead-rank",
              interned("%s %s, %s into the run: %s%s.",
                       job->standings->len > 1 ? wording_one(first) : "the program",
                       job->standings->len > 1 ? "died first" : "died",
                       wording_span(earliest_end(job, first) - job->run->start), story_fate(first),
                       death_place_in_words(first)));
    if (first->fate == FATE_VANISHED || is_killed_outright(first))
        story_say(story, NULL,
                  interned("If nobody killed it, memory may have run out%s.",
                           first->ending.signal ? "" : ", or its stack overflowed"));
    standings_add(&story->blamed, first);
    if (alike) {
        story_say(story, NULL, interned("%s went the same way.", wording_who(alike)));
        EACH_POINTER (const struct standing, other, alike)
            standings_add(&story->blamed, other);
    }
    EACH_POINTER (struct standing, standing, story->blamed)
        standing->has_died_first = true;
}

json_t *deaths_first_json(const struct job *job, const struct standing *first)
{
    if (!first)
        return json_null();
    return with_place(json_pack("{so sI so so so sI}", "rank",
                                cell_if(first->process->rank >= 0, first->process->rank), "pid",
                                (json_int_t)first->process->pid, "how",
                                cell_text(story_fate(first)), "signal",
                                cell_text(first->ending.signal), "status",
                                cell_if(first->ending.status >= 0, first->ending.status), "time_ns",
                                (json_int_t)(earliest_end(job, first) - job->run->start)),
                      &last_site(first)->place);
}

/* Helpers that a job starts may end as they like, so in an MPI job only ranks count. */
static bool counts(const struct job *job, const struct standing *standing)
{
    return standing->process->rank >= 0 || run_leader(job->run)->rank < 0;
}

/* A scheduler reaches its hosts one after another, so what hits most ranks at once hits the job. */
static bool was_alone(const struct job *job, const struct standing *first)
{
    int later = 0;
    int along = 0;
    int said = 0;
    EACH_POINTER (const struct standing, other, job->standings) {
        if (!counts(job, other) || other->fate == FATE_MISSING)
            continue;
        *(has_outlived(job, other, first) ? &later : &along) += 1;
        said += !other->ending.slack;
    }
    /* Only a `record` that has outlived its rank can vouch for SIGKILL. */
    return later >= along || (is_killed_outright(first) && said == 1 && along > 1);
}

/* Open MPI ends each rank from a thread of its own, unless its message meets a broken pipe. */
static bool has_lost_launcher(const struct job *job)
{
    int ranks = 0;
    int broken = 0;
    int ended = 0;
    EACH_POINTER (const struct standing, standing, job->ranks) {
        ranks += standing->fate != FATE_MISSING;
        broken += g_strcmp0(standing->ending.signal, "SIGPIPE") == 0;
        ended += standing->ending.is_by_mpi;
    }
    return broken + ended == ranks && (ended || broken > 1);
}

const char *deaths_tell(struct story *story)
{
    const struct job *job = story->job;
    const struct standing *first = NULL;
    bool is_running = false;
    EACH_POINTER (const struct standing, standing, job->standings) {
        is_running |= standing->fate == FATE_RUNNING;
        if (is_gone(standing) && counts(job, standing) &&
            (!first || latest_end(job, standing) < latest_end(job, first)))
            first = standing;
    }
    if (!first)
        return is_running ? "running" : "finished";
    bool is_orphaned = has_lost_launcher(job);
    if (!is_orphaned && (is_own_doing(first) || was_alone(job, first))) {
        tell_first_death(story, first);
        return is_running ? "running" : "crashed";
    }
    EACH_POINTER (const struct standing, other, job->standings)
        if (!first->ending.signal && other->ending.signal && counts(job, other))
            first = other;
    story_say(story, NULL,
              interned("the %s %s %s, %s into the run.",
                       job->standings->len > 1 ? "whole job" : "program",
                       first->fate == FATE_SILENT ? "went" : "was", story_fate(first),
                       wording_span(earliest_end(job, first) - job->run->start)));
    if (is_orphaned)
        story_say(story, NULL, "That happens when the launcher is killed.");
    else if (!first->ending.signal && job->ranks->len > 1)
        story_say(story, NULL,
                  "If one rank died and the launcher killed the rest, only `warptrace record` "
                  "inside the launcher can tell which.");
    return "killed";
}
