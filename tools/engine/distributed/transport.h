/* All that the tools need of MPI. It is a library of its own for each MPI, and is loaded only under
 * that MPI's launcher, so the tools start without any. One thread may call it at a time. */
#ifndef WARPTRACE_ENGINE_DISTRIBUTED_TRANSPORT_H
#define WARPTRACE_ENGINE_DISTRIBUTED_TRANSPORT_H

#include <stdbool.h>
#include <stddef.h>

#define TRANSPORT_SYMBOL "warptrace_transport"

struct transport {
    const char *(*version)(void); /* of the MPI library, in its own words */

    /* `size` is 1 if this MPI cannot be used by threads in turn. */
    void (*join)(int *rank, int *size);
    void (*leave)(void);

    void (*send)(int to, const void *data, size_t bytes);
    bool (*has_mail)(int from);

    /* Once there is mail: first this, and then `receive`. */
    size_t (*next_bytes)(int from);
    void (*receive)(int from, void *data, size_t bytes);
};

#endif
