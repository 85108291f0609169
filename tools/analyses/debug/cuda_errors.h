/* What CUDA's result codes mean. The runtime and the driver share their numbers. */
#ifndef WARPTRACE_ANALYSES_DEBUG_CUDA_ERRORS_H
#define WARPTRACE_ANALYSES_DEBUG_CUDA_ERRORS_H

#define ERROR_INVALID_VALUE 1
#define ERROR_OUT_OF_MEMORY 2
#define ERROR_INVALID_SHAPE 9 /* from CUDA 13 on, such a launch returns ERROR_INVALID_VALUE */
#define ERROR_NOT_READY 600

enum error_kind {
    ERROR_OF_CALL,   /* the call that returns it has failed */
    ERROR_OF_KERNEL, /* an earlier kernel has failed, and every later call returns this too */
    ERROR_EXPECTED   /* it is an answer, and no failure */
};

struct cuda_error {
    int code;
    enum error_kind kind;
    const char *name;    /* as the runtime has it, or NULL if the code is unknown */
    const char *meaning; /* a clause that follows the name */
    const char *fix;     /* whole sentences */
};

struct cuda_error cuda_error_of(int code);

#endif
