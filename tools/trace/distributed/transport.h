/* All that the tools need of MPI. transport.c is built into one library for each MPI, which is
 * loaded only under that MPI's launcher. So the tools also start where no MPI is installed. One
 * thread may call a transport at a time. */
#ifndef WARPTRACE_TRACE_DISTRIBUTED_TRANSPORT_H
#define WARPTRACE_TRACE_DISTRIBUTED_TRANSPORT_H

#include <stdbool.h>

#define TRANSPORT_SYMBOL "warptrace_transport"

struct transport {
    const char *(*version)(void); /* from MPI_Get_library_version */

    /* Sets `size` to 1 if this MPI lacks MPI_THREAD_SERIALIZED. */
    void (*join)(int *rank, int *size);
    void (*leave)(void);

    /* Returns a request. The data must stay until `finish_send` has returned true for it. */
    void *(*start_send)(int to, int tag, const void *data, int bytes);
    bool (*finish_send)(void *request);

    /* True if a message has arrived. It then sets the size. */
    bool (*probe)(int from, int tag, int *bytes);
    void (*receive)(int from, int tag, void *data, int bytes);
};

struct launch {
    int rank;                          /* 0 without a launcher */
    bool is_in_script;                 /* so the other ranks may run other commands */
    const struct transport *transport; /* NULL unless MPI can be started safely */
};

/* In launcher.c. */
struct launch launcher_inspect(void);

#endif
