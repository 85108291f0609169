/* Finds out what the host does between two calls, from the samples and NVTX ranges of all ranks. */
#ifndef WARPTRACE_ANALYSES_COMMON_HOST_CODE_H
#define WARPTRACE_ANALYSES_COMMON_HOST_CODE_H

#include "tools/analyses/common/host_tasks.h"
#include "tools/base/groups.h"
#include "tools/results/document.h"
#include "tools/timeline/timeline.h"

#define STRETCH_PARTS 8
#define IN_RANGE_SHARE 0.75 /* of host code's time, that an NVTX range must hold to be named */

struct host_code {
    struct group_key key;         /* the sites of the two calls */
    struct group_key identity;    /* equal if the same code runs between other calls */
    const struct site *site;      /* the line with the most samples, else `from` */
    const struct site *from, *to; /* the calls, in the innermost function that makes both */
    double function_share;        /* of the samples, in that line's function; or 0 */
    const char *range;            /* the NVTX range that holds its time, or NULL */
    enum host_task task;          /* that takes most of the time; `site` is in it */
    struct main_task main;        /* the largest task that is not computing, even if it is small */
    struct host_tasks tasks;
    int64_t ns, steady_ns, sample_count;
    int64_t handover_ns; /* of `steady_ns`, where another thread makes the second call */
    int64_t samples_by_part[STRETCH_PARTS]; /* from the start of a stretch to its end */
    struct groups ranges;  /* struct group_sum: the time in steady state, by NVTX range */
    struct groups samples; /* the time by site, process and task */
};

struct host_codes { /* A zeroed struct is empty. */
    struct groups all;
    bool has_samples;
};

void host_codes_clear(struct host_codes *codes);
void host_codes_add(struct host_codes *codes, const struct timeline *timeline);
void host_codes_wire(struct wire *wire, struct host_codes *codes); /* adds to the reader's */

/* Returns the code between two calls, never NULL. Call it only after the last host_codes_add. */
const struct host_code *host_codes_find(struct host_codes *codes, const struct site *from,
                                        const struct site *to);

/* Returns a copy of `code` with the line in which the `heavy` processes spend more time than the
 * others. `others` is the number of those. Without enough samples the line stays the same. */
struct host_code host_code_excess(const struct host_code *code, const GPtrArray *heavy,
                                  guint others);

/* Returns a sentence, with a space before it, if the host does more than compute there. Otherwise
 * "". */
const char *host_code_remark(const struct host_code *code);

/* An interned text such as "in smooth, between the calls at lines 12 and 19". */
const char *host_code_words(const struct host_code *code);

/* Sets the finding's place, and adds to its evidence. */
void host_code_blame(const struct host_code *code, struct finding *finding);

/* True if the work passes from one thread to another there, and no samples show what takes the
 * time. */
bool host_code_is_handover(const struct host_code *code);

#endif
