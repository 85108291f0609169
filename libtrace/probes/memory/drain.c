/* Waits for the streams of a context, with a timeout.
 *
 * cuStreamSynchronize would hang a program whose kernel waits for a later action of the host. So
 * each stream gets a memset that sets a flag in pinned memory, and the host polls the flags. Each
 * wait is a *round*, and the memsets write the round's number. */
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#include "libtrace/probes/memory/probe.h"

#define POLL_US 20
#define POLLS_PER_FAULT_CHECK 64
#define GONE_MAX 64
#define TIMEOUT_NS (5 * NS_PER_S)
#define SPINNING_TIMEOUT_NS (100 * NS_PER_MS) /* a spinning kernel may wait for its own blocks */
#define BRIEF_TIMEOUT_NS (3 * NS_PER_MS)
#define TIMEOUTS_ALLOWED 3 /* then we assume that the kernels wait for the host */

/* A thread may destroy a stream without the probe's lock. It adds the stream to `gone`, and then
 * reads `in_use`. The lock's holder sets `in_use`, and then reads `gone`. So at least one of them
 * sees the other, and no stream is used after it is destroyed. */
static _Atomic(Sanitizer_StreamHandle) gone[GONE_MAX], in_use;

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
    for (unsigned i = 0; i < GONE_MAX; i++)
        if (atomic_compare_exchange_strong(&gone[i], &(Sanitizer_StreamHandle){NULL}, stream))
            return in_use != stream;
    return false;
}

Sanitizer_StreamHandle drain_next_gone(void)
{
    for (unsigned i = 0; i < GONE_MAX; i++)
        if (gone[i])
            return atomic_exchange(&gone[i], NULL);
    return NULL;
}

static bool is_gone(Sanitizer_StreamHandle stream)
{
    for (unsigned i = 0; stream && i < GONE_MAX; i++)
        if (gone[i] == stream)
            return true;
    return false;
}

static bool has_faulted(struct drain *drain)
{
    drain->fault = drain->fault ? drain->fault : driver_fault();
    return drain->fault;
}

/* Does not warn if the call has failed because a kernel of the program has faulted. */
static bool check(struct drain *drain, SanitizerResult result, const char *doing)
{
    return result == SANITIZER_SUCCESS || (!has_faulted(drain) && sanitizer_check(result, doing));
}

static volatile unsigned char *flag_of(const struct drain *drain, unsigned index)
{
    return &drain->flags->rounds[drain->round % DRAIN_ROUNDS][index];
}

static bool watch(struct drain *drain, unsigned index)
{
    Sanitizer_StreamHandle stream = drain->streams[index];
    SanitizerResult result = SANITIZER_SUCCESS;
    in_use = stream;
    if (is_gone(stream)) {
        *flag_of(drain, index) = drain->round;
    } else {
        *flag_of(drain, index) = (unsigned char)(drain->round - 1);
        result = sanitizer.Memset((void *)flag_of(drain, index), drain->round, 1, stream);
    }
    in_use = NULL;
    return check(drain, result, "watch a stream");
}

static bool start_round(struct drain *drain, CUcontext context)
{
    if (drain->overflowed || has_faulted(drain) ||
        (drain->overdue && *drain->overdue != drain->round))
        return false;
    drain->overdue = NULL;
    if (!drain->flags) {
        void *flags = NULL;
        if (!check(drain, sanitizer.AllocHost(context, &flags, sizeof *drain->flags),
                   "allocate pinned memory"))
            return false;
        drain->flags = memset(flags, 0, sizeof *drain->flags);
    }
    drain->round++;
    for (unsigned i = 0; i < drain->count; i++)
        if (!watch(drain, i))
            return false;
    return true;
}

static bool seems_to_spin(const struct drain *drain)
{
    return drain->has_seen_spinning || drain->flags->has_polled;
}

/* Returns the flag of a stream that is still busy, or NULL. */
static volatile unsigned char *await_round(struct drain *drain, int64_t timeout_ns)
{
    const int64_t start = now_ns();
    for (unsigned i = 0, polls = 0; i < drain->count; i++) {
        for (; *flag_of(drain, i) != drain->round; usleep(POLL_US)) {
            const int64_t waited_ns = now_ns() - start;
            if (waited_ns > timeout_ns ||
                (waited_ns > SPINNING_TIMEOUT_NS && seems_to_spin(drain)) ||
                (++polls % POLLS_PER_FAULT_CHECK == 0 && has_faulted(drain)))
                return flag_of(drain, i);
        }
    }
    drain->count = 0;
    drain->flags->has_polled = false;
    return NULL;
}

bool drain_wait(struct drain *drain, CUcontext context)
{
    static unsigned timeouts;
    if (!start_round(drain, context))
        return false;
    drain->overdue = await_round(drain, TIMEOUT_NS);
    if (drain->overdue)
        drain->has_seen_spinning = seems_to_spin(drain) || ++timeouts >= TIMEOUTS_ALLOWED;
    return !drain->overdue;
}

bool drain_wait_briefly(struct drain *drain, CUcontext context)
{
    return start_round(drain, context) && !await_round(drain, BRIEF_TIMEOUT_NS);
}
