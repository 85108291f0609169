/* All that the tools need of MPI. transport.c is built into one library for each MPI, which is
 * loaded only under that MPI's launcher. So the tools also start where no MPI is installed. One
 * thread may call a transport at a time. */
#ifndef WARPTRACE_TRACE_DISTRIBUTED_TRANSPORT_H
#define WARPTRACE_TRACE_DISTRIBUTED_TRANSPORT_H

#include <stdbool.h>
#include <stddef.h>

#define TRANSPORT_SYMBOL "warptrace_transport"

struct transport {
    const char *(*version)(void); /* from MPI_Get_library_version */

    /* Sets `size` to 1 if this MPI lacks MPI_THREAD_SERIALIZED. */
    void (*join)(int *rank, int *size);
    void (*leave)(void);

    void (*send)(int to, const void *data, size_t bytes);

    /* True if a message has arrived. It then sets the size, and `receive` must be called next. */
    bool (*probe)(int from, size_t *bytes);
    void (*receive)(int from, void *data, size_t bytes);
};

struct launch {
    int rank;                          /* 0 without a launcher */
    bool is_in_script;                 /* so the other ranks may run other commands */
    const struct transport *transport; /* NULL unless MPI can be started safely */
};

/* In launcher.c. */
struct launch launcher_inspect(void);

#endif
