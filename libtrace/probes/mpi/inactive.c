/* Remembers the persistent requests that have finished and were not started again. MPI has no call
 * that tells. The set takes no lock, and forgets a request if its bucket is full. */
#include <stdatomic.h>

#include "libtrace/probes/mpi/probe.h"

#define BUCKET_BITS 10
#define WAYS 8

static _Atomic uint64_t handles[1 << BUCKET_BITS][WAYS];

static _Atomic uint64_t *bucket_of(MPI_Request request)
{
    return handles[HANDLE(request) * UINT64_C(0x9e3779b97f4a7c15) >> (64 - BUCKET_BITS)];
}

static _Atomic uint64_t *find(_Atomic uint64_t *bucket, uint64_t handle)
{
    for (int way = 0; way < WAYS; way++)
        if (atomic_load_explicit(&bucket[way], memory_order_relaxed) == handle)
            return &bucket[way];
    return NULL;
}

bool inactive_has(MPI_Request request)
{
    return find(bucket_of(request), HANDLE(request)) != NULL;
}

void inactive_add(MPI_Request request)
{
    _Atomic uint64_t *bucket = bucket_of(request);
    if (find(bucket, HANDLE(request)))
        return;
    _Atomic uint64_t *empty = find(bucket, 0);
    atomic_store_explicit(empty ? empty : bucket, HANDLE(request), memory_order_relaxed);
}

void inactive_remove(MPI_Request request)
{
    _Atomic uint64_t *slot = find(bucket_of(request), HANDLE(request));
    if (slot)
        atomic_store_explicit(slot, 0, memory_order_relaxed);
}
