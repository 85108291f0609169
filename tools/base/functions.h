/* What each function of CUDA and MPI does. This is the only place that looks at a function's name:
 * all other code asks for its role and its flags. functions.def has the table.
 *
 * A database stores only the name and the domain, so a corrected row also applies to old traces. */
#ifndef WARPTRACE_BASE_FUNCTIONS_H
#define WARPTRACE_BASE_FUNCTIONS_H

#include <stdbool.h>
#include <stdint.h>

#define SMALL_COPY_BYTES 65536      /* a smaller copy costs mostly latency */
#define ARGUMENT_BLOCK_BYTES 4096   /* what an OpenACC runtime allocates per launch is smaller */
#define GCC_KERNEL_MARK "$_omp_fn$" /* in the name of a directive's body, as GCC compiles it */

enum domain { /* stored in databases: append only */
    DOMAIN_CUDA,
    DOMAIN_MPI,
    DOMAIN_COUNT
};

enum function_role {
    FUNCTION_OTHER,
    FUNCTION_LAUNCH, /* of a kernel, a graph or a memset */
    FUNCTION_COPY,
    FUNCTION_SYNC,
    FUNCTION_ALLOCATION, /* or freeing */
    FUNCTION_LOADING,    /* of device code */
    FUNCTION_COMMUNICATION
};

enum function_flag {
    /* CUDA */
    FN_ASYNC = 1 << 0,
    FN_LAUNCHES = 1 << 1, /* a kernel, a graph or a host function */
    FN_GRAPH = 1 << 2,
    FN_FREES = 1 << 3,
    FN_HOST_MEMORY = 1 << 4, /* allocates, pins or frees it */
    FN_POLLS = 1 << 5,       /* asks whether a stream or an event is done */
    FN_SETS_DEVICE = 1 << 6,
    FN_BEGINS_CAPTURE = 1 << 7,
    FN_ENDS_CAPTURE = 1 << 8,
    FN_REPEATS_ERROR = 1 << 9,  /* returns the error of an earlier call */
    FN_TESTS_POINTER = 1 << 10, /* failing is how it says no */
    FN_READS_STATE = 1 << 11,
    /* MPI */
    FN_INIT = 1 << 12,
    FN_FINALIZE = 1 << 13,
    FN_ABORT = 1 << 14,
    FN_SESSION = 1 << 15,
    FN_SETS_UP = 1 << 16, /* MPI itself, a session or a communicator */
    FN_PROBES = 1 << 17,
    FN_AWAITS_ANY = 1 << 18, /* one finished request is enough */
    FN_STARTS = 1 << 19,     /* persistent requests, whose operation its name does not tell */
    /* Collectives */
    FN_NEIGHBORS = 1 << 20,
    FN_FROM_ROOT = 1 << 21,
    FN_ROOT_NEEDS_ALL = 1 << 22, /* the root cannot return before every rank has called */
    FN_ALL_NEED_ROOT = 1 << 23,  /* no rank can return before the root has called */
    FN_ALL_NEED_ALL = 1 << 24,   /* no rank can return before every rank has called */
    FN_UNIFORM = 1 << 25,        /* every rank gives the same number of bytes */
    FN_BARRIER = 1 << 26,
    FN_ALIGNS_CLOCKS = 1 << 27, /* blocks until every rank has called, if it has data to move */
    /* Functions that open or close a library, a session or a communicator */
    FN_OPENS_SESSION = 1 << 28,
    FN_CLOSES_SESSION = 1 << 29,
    FN_RESETS_DEVICE = 1 << 30 /* which frees all its memory */
};

struct function {
    const char *name; /* interned */
    enum domain domain;
    enum function_role role;
    uint64_t flags; /* enum function_flag */
};

/* Never NULL, and never freed: equal functions are equal pointers. Any thread may call this. */
const struct function *function_of(enum domain domain, const char *name);

/* True if the function has any of the flags. */
static inline bool function_is(const struct function *function, uint64_t flags)
{
    return function->flags & flags;
}

/* True for a kernel of NCCL, which moves data between GPUs and computes nothing of the program's.
 */
bool kernel_is_communication(const char *short_name);

#endif
