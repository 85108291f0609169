/* The records of NVTX ranges, marks and names. ../records.h has the rules. */
#ifndef WARPTRACE_FORMAT_RECORDS_NVTX_H
#define WARPTRACE_FORMAT_RECORDS_NVTX_H

#include <stdint.h>

enum nvtx_kind {
    NVTX_PUSH,
    NVTX_POP,
    NVTX_START,
    NVTX_END,
    NVTX_MARK
};

struct nvtx_record {
    int64_t time;
    uint64_t domain, name; /* keys */
    uint64_t range;        /* pairs a start with its end */
    uint32_t kind;         /* enum nvtx_kind */
    uint32_t category;
    uint64_t stack; /* the key of its Python frames; without any, the body ends before this */
};

struct resource_name_record {
    uint64_t kind, domain, name; /* keys */
    uint64_t handle;
};

#endif
