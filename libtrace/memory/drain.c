/* Synchronizing would hang a program whose kernel waits for a later action of the host. So each
 * stream is asked to set a flag in pinned memory when it gets there, and we poll the flags. */
#include <stdatomic.h>
#include <unistd.h>

#include "libtrace/memory/probe.h"

#define POLL_US 20
#define POLLS_PER_QUESTION 64
#define GONE_MOST 64

/* Each side writes its own before it reads the other's, so no stream is used after its end. */
static _Atomic(Sanitizer_StreamHandle) gone[GONE_MOST], in_use;

static unsigned index_of(const struct drain *drain, Sanitizer_StreamHandle stream)
{
    unsigned index = 0;
    while (index < drain->count && drain->streams[index] != stream)
        index++;
    return index;
}

void drain_add(struct drain *drain, Sanitizer_StreamHandle stream)
{
    if (index_of(drain, stream) < drain->count)
        return;
    if (drain->count < DRAIN_STREAMS)
        drain->streams[drain->count++] = stream;
    else
        drain->overflowed = true;
}

void drain_remove(struct drain *drain, Sanitizer_StreamHandle stream)
{
    unsigned index = index_of(drain, stream);
    if (index < drain->count)
        drain->streams[index] = drain->streams[--drain->count];
}

bool drain_note_gone(Sanitizer_StreamHandle stream)
{
    for (unsigned i = 0; i < GONE_MOST; i++)
        if (atomic_compare_exchange_strong(&gone[i], &(Sanitizer_StreamHandle){NULL}, stream))
            return in_use != stream;
    return false;
}

Sanitizer_StreamHandle drain_next_gone(void)
{
    for (unsigned i = 0; i < GONE_MOST; i++)
        if (gone[i])
            return atomic_exchange(&gone[i], NULL);
    return NULL;
}

static bool is_gone(Sanitizer_StreamHandle stream)
{
    for (unsigned i = 0; stream && i < GONE_MOST; i++)
        if (gone[i] == stream)
            return true;
    return false;
}

static bool has_faulted(struct drain *drain)
{
    drain->fault = drain->fault ? drain->fault : driver_fault();
    return drain->fault;
}

/* What fails because the program's kernel has faulted is no trouble of ours. */
static bool check(struct drain *drain, SanitizerResult result, const char *doing)
{
    return result == SANITIZER_SUCCESS || (!has_faulted(drain) && sanitizer_check(result, doing));
}

static bool watch(struct drain *drain, unsigned index)
{
    Sanitizer_StreamHandle stream = drain->streams[index];
    SanitizerResult result = SANITIZER_SUCCESS;
    in_use = stream;
    if (is_gone(stream)) {
        drain->flags[index] = drain->round;
    } else {
        drain->flags[index] = (unsigned char)(drain->round - 1);
        result = sanitizer.Memset((void *)&drain->flags[index], drain->round, 1, stream);
    }
    in_use = NULL;
    return check(drain, result, "watch a stream");
}

bool drain_wait(struct drain *drain, CUcontext context, int64_t timeout_ns)
{
    if (drain->overflowed || has_faulted(drain))
        return false;
    void *flags = (void *)drain->flags;
    if (!flags && !check(drain, sanitizer.AllocHost(context, &flags, DRAIN_STREAMS),
                         "allocate pinned memory"))
        return false;
    drain->flags = flags;
    /* A request that timed out may still land later, with the value of its own round. */
    drain->round++;
    for (unsigned i = 0; i < drain->count; i++)
        if (!watch(drain, i))
            return false;
    int64_t deadline = now_ns() + timeout_ns;
    for (unsigned i = 0, polls = 0; i < drain->count; i++)
        for (; drain->flags[i] != drain->round; usleep(POLL_US))
            if (now_ns() > deadline || (++polls % POLLS_PER_QUESTION == 0 && has_faulted(drain)))
                return false;
    drain->count = 0;
    return true;
}
