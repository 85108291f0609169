/* The records of OpenACC events. ../records.h has the rules. */
#ifndef WARPTRACE_FORMAT_RECORDS_OPENACC_H
#define WARPTRACE_FORMAT_RECORDS_OPENACC_H

#include <stdint.h>

struct acc_begin_record {
    int64_t time;
    uint64_t kind, construct;  /* keys */
    uint64_t file, function;   /* keys, where the runtime gives them */
    uint64_t variable, kernel; /* keys, where the runtime gives them */
    uint64_t stack;            /* key */
    int64_t bytes;             /* -1 if the event moves no data */
    int64_t queue;             /* negative if synchronous or on the default queue */
    int32_t line;
    uint8_t is_instant; /* no end record follows */
    uint8_t is_implicit;
    uint8_t on_host;
    uint8_t has_queue;
};

struct acc_end_record {
    int64_t time;
    uint64_t kind; /* key */
    int64_t queue; /* libgomp knows a construct's queue only at its end */
    uint64_t has_queue;
};

#endif
