/* The phrases and pieces of findings that the parts of the diagnosis share. */
#include "tools/analyses/debug/job.h"
#include "tools/base/texts.h"
#include "tools/base/units.h"

#define EXACT_BYTES_MAX (1 << 20)

const char *wording_raised(const char *text)
{
    return *text ? interned("%c%s", g_ascii_toupper(*text), text + 1) : text;
}

void standings_add(GPtrArray **standings, const struct standing *standing)
{
    if (!*standings)
        *standings = g_ptr_array_new();
    if (!(*standings)->len || (*standings)->pdata[(*standings)->len - 1] != standing)
        g_ptr_array_add(*standings, (gpointer)standing);
}

static int by_rank(gconstpointer a, gconstpointer b)
{
    const struct process *left = (*(const struct standing *const *)a)->process;
    const struct process *right = (*(const struct standing *const *)b)->process;
    int order = COMPARE((unsigned)left->rank, (unsigned)right->rank);
    return order ? order : COMPARE(left, right);
}

void standings_sort(GPtrArray *standings)
{
    guint kept = 0;
    g_ptr_array_sort(standings, by_rank);
    for (guint i = 0; i < standings->len; i++)
        if (!kept || standings->pdata[i] != standings->pdata[kept - 1])
            standings->pdata[kept++] = standings->pdata[i];
    g_ptr_array_set_size(standings, (int)kept);
}

const char *wording_who(GPtrArray *standings)
{
    g_autoptr(GPtrArray) processes = g_ptr_array_new();
    standings_sort(standings);
    EACH_POINTER (const struct standing, standing, standings)
        g_ptr_array_add(processes, (gpointer)standing->process);
    g_autofree char *label = standings->len ? processes_label(processes) : NULL;
    return intern(label ? label : "no rank");
}

const char *wording_one(const struct standing *standing)
{
    g_autoptr(GPtrArray) one = NULL;
    standings_add(&one, standing);
    return wording_who(one);
}

const char *wording_comm(const struct job *job, const struct operation *operation)
{
    if (!operation->members)
        return "";
    g_autoptr(GPtrArray) members = g_ptr_array_new();
    EACH (const int, rank, operation->members)
        if (job_rank(job, *rank))
            g_ptr_array_add(members, job_rank(job, *rank));
    if (!members->len || members->len == job->ranks->len)
        return " on a communicator other than MPI_COMM_WORLD";
    return interned(" on the communicator of %s", wording_who(members));
}

const char *wording_message(const struct job *job, const struct operation *operation)
{
    const char *peer = operation->peer == PEER_ANY ? "any rank"
                       : operation->peer < 0       ? "another job"
                                                   : interned("rank %d", operation->peer);
    return interned("%s %s with %s%s",
                    operation->kind == POST_SEND ? "its message to" : "a message from", peer,
                    operation->tag == TAG_ANY ? "any tag" : interned("tag %d", operation->tag),
                    wording_comm(job, operation));
}

const char *wording_launch(const struct launch *launch)
{
    return launch->kernel ? interned("the kernel %s", launch->kernel) : "a graph";
}

const char *wording_span(int64_t ns)
{
    int minutes = (int)(ns / INT64_C(60000000000));
    if (minutes < 2)
        return intern(words_ns((double)ns).text);
    if (minutes < 48 * 60)
        return minutes < 60 ? interned("%d min", minutes)
                            : interned("%d h %d min", minutes / 60, minutes % 60);
    return interned("%d days", minutes / (24 * 60));
}

const char *wording_bytes(uint64_t bytes)
{
    return intern(bytes <= EXACT_BYTES_MAX ? words_of((int64_t)bytes, "byte", "bytes").text
                                           : words_bytes((double)bytes).text);
}

json_t *ranks_json(const GPtrArray *standings)
{
    json_t *ranks = json_array();
    EACH_POINTER (const struct standing, standing, standings)
        if (standing->process->rank >= 0)
            json_array_append_new(ranks, json_integer(standing->process->rank));
    return ranks;
}

struct finding fault_new(const struct job *job, enum finding_id id, GPtrArray *standings,
                         const struct site *site)
{
    const char *who = wording_who(standings);
    struct finding finding = {.id = id,
                              .severity = SEVERITY_FAULT,
                              .ranks = ARRAY_OF(int),
                              .site = *site,
                              .who = job->standings->len > 1 ? g_strdup(who) : NULL};
    EACH_POINTER (const struct standing, standing, standings)
        if (standing->process->rank >= 0)
            g_array_append_val(finding.ranks, standing->process->rank);
    return finding;
}

json_t *note_add(struct document *document, const char *kind, const char *message)
{
    json_t *note = json_pack("{ss so}", "kind", kind, "message", cell_text(message));
    json_array_append_new(json_object_get(document->fields, "notes"), note);
    document_say(document->closing, "%s", message);
    return note;
}

const char *wording_place(const struct site *site)
{
    const struct place *place = &site->place;
    return place->file && place->function
               ? interned("in %s at %s", place->function, site_label(site))
               : interned("in %s", site_label(site));
}
