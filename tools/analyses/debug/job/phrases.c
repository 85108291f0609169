/* The phrases that several parts of the job's diagnosis use. */
#include "tools/analyses/debug/job/job.h"

void sentence_add(char **text, const char *sentence)
{
    text_append(text, *text ? " %s" : "%s", capitalized(sentence));
}

static const char *comm_text(const struct job *job, const struct operation *operation)
{
    GPtrArray *members = operation->members->ranks;
    if (operation->comm == COMM_WORLD)
        return "";
    if (!members->len || members->len == job->ranks->len)
        return " on a communicator other than MPI_COMM_WORLD";
    return interned(" on the communicator of %s", process_set_text(members));
}

const char *message_text(const struct job *job, const struct operation *operation)
{
    const char *peer = operation->peer == PEER_ANY ? "any rank"
                       : operation->peer < 0       ? "another job"
                                                   : interned("rank %d", operation->peer);
    return interned("%s %s with %s%s",
                    operation->kind == POST_SEND ? "its message to" : "a message from", peer,
                    operation->tag == TAG_ANY ? "any tag" : interned("tag %d", operation->tag),
                    comm_text(job, operation));
}

static const char *nccl_need_text(const struct job *job, const struct need *need)
{
    const struct operation *operation = need->operation;
    GPtrArray *members = operation->members->ranks;
    const char *call = operation->kind == POST_SEND   ? "the ncclRecv for its ncclSend"
                       : operation->kind == POST_RECV ? "the ncclSend for its ncclRecv"
                                                      : operation->function->name;
    const bool is_part = operation->kind == POST_COLLECTIVE && members->len < job->ranks->len;
    const char *deed =
        operation->captured_at
            ? interned("%s graph with %s from %s",
                       operation->is_matched ? "start the queued" : "launch the",
                       operation->kind == POST_COLLECTIVE ? interned("the %s", call) : call,
                       site_label(operation->captured_at))
            : interned("%s %s", operation->is_matched ? "start the queued kernel of" : "call",
                       call);
    return interned("%s%s to %s%s", need->ranks->len > 1 && !need->needs_all ? "one of " : "",
                    process_set_text(need->ranks), deed,
                    is_part ? interned(" on the communicator of %s", process_set_text(members))
                            : "");
}

const char *need_text(const struct job *job, const struct need *need)
{
    const struct operation *operation = need->operation;
    if (need_is_of_nccl(need))
        return nccl_need_text(job, need);
    if (!operation)
        return need->needs_all ? interned("%s to call it too", process_set_text(need->ranks))
                               : "a message from any rank";
    if (operation->kind == POST_NOTHING)
        return interned("%s%s to act on the window", need->ranks->len > 1 ? "one of " : "",
                        process_set_text(need->ranks));
    if (operation->kind == POST_COLLECTIVE)
        return interned("%s to call %s%s", process_set_text(need->ranks),
                        operation->post_call == operation->wait_call ? "it too"
                                                                     : operation->function->name,
                        comm_text(job, operation));
    return interned(operation->kind == POST_SEND ? "%s to be received" : "%s",
                    message_text(job, operation));
}

const char *place_text(const struct site *site)
{
    return site->place.file && site->place.function
               ? interned("in %s at %s", site->place.function, site_label(site))
               : interned("in %s", site_label(site));
}

const char *duration_text(int64_t ns)
{
    int minutes = (int)(ns / INT64_C(60000000000));
    if (minutes < 2)
        return intern(words_ns((double)ns).text);
    if (minutes < 48 * 60)
        return minutes < 60 ? interned("%d min", minutes)
                            : interned("%d h %d min", minutes / 60, minutes % 60);
    return interned("%d days", minutes / (24 * 60));
}
