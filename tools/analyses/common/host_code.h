/* What the host does between two calls, as far as samples and NVTX ranges tell, over all ranks. */
#ifndef WARPTRACE_ANALYSES_COMMON_HOST_CODE_H
#define WARPTRACE_ANALYSES_COMMON_HOST_CODE_H

#include "tools/base/groups.h"
#include "tools/results/document.h"
#include "tools/timeline/timeline.h"

struct host_code {
    struct group_key key;         /* the sites of the two calls */
    struct group_key identity;    /* equal for the same code between other calls */
    const struct site *site;      /* the line with the most samples, else `from` */
    const struct site *from, *to; /* the calls, in the innermost function that makes both */
    double function_share;        /* of the samples, in that line's function; 0 without any */
    const char *range;            /* of NVTX, or NULL */
    int64_t ns, longest_ns, cpu_ns, sample_count;
    struct groups samples; /* by site and process */
};

struct host_codes *host_codes_new(void);
void host_codes_free(struct host_codes *codes);
void host_codes_add(struct host_codes *codes, const struct timeline *timeline);

/* Only after the last add. Never NULL. */
const struct host_code *host_codes_find(struct host_codes *codes, const struct site *from,
                                        const struct site *to);

/* The same, but with the line that the `heavy` processes have beyond the `others`, who are only
 * counted. Without telling samples, that is the line of `code`. */
struct host_code host_code_excess(const struct host_code *code, const GPtrArray *heavy,
                                  guint others);

/* A sentence with a space before it if the host hardly computes there, else an empty text. */
const char *host_code_remark(const struct host_code *code);

/* As "in smooth, between lines 12 and 19". To be freed. */
char *host_code_words(const struct host_code *code);

/* Sets the finding's place, and adds to its evidence. */
void host_code_blame(const struct host_code *code, struct finding *finding);

#endif
