/* What the conversion of OpenACC events shares with the inference of GCC's directives. */
#ifndef WARPTRACE_IMPORT_NSYS_OPENACC_H
#define WARPTRACE_IMPORT_NSYS_OPENACC_H

#include "tools/import/nsys/converter.h"

enum kind { /* CUPTI's */
    COMPUTE = 9,
    UPDATE,
    ENTER_DATA,
    EXIT_DATA
};

struct event {
    int64_t start, end;
    const struct acc_place *directive;
    uint32_t number, parent, root, thread;
    int kind;
    bool maps_data; /* as its root does */
    const char *construct, *variable, *kernel;
    int64_t bytes;
    bool on_host;
};

/* openacc.c */

/* The one that equals it, which the converter owns. `known` has texts as keys, and frees them. */
const struct acc_place *openacc_share(struct converter *converter, GHashTable *known,
                                      struct acc_place directive);

/* Sets its number, and where it has no root, that too. */
void openacc_write(struct converter *converter, struct event *event);

/* Tells the call that it was made for this event. */
void openacc_adopt(const struct event *event, struct api_call *call);

/* gcc_directives.c */
void gcc_directives_infer(struct converter *converter);

#endif
