/* What the conversion of OpenACC events shares with the inference of GCC's directives. */
#ifndef WARPTRACE_IMPORT_NSYS_OPENACC_H
#define WARPTRACE_IMPORT_NSYS_OPENACC_H

#include "tools/import/nsys/converter.h"

enum acc_kind { /* the numbers are CUPTI's */
    COMPUTE = 9,
    UPDATE,
    ENTER_DATA,
    EXIT_DATA
};

struct acc_event {
    int64_t end, start;
    const struct directive *directive;
    uint32_t id, parent, root, thread;
    int kind;
    bool maps_data; /* its root is a construct or a data directive */
    const char *construct, *variable, *kernel;
    int64_t bytes;
    bool on_host;
};

/* Gives equal directives one address. `known` comes from pool_table, and frees its values. */
const struct directive *openacc_share(GHashTable *known, struct directive directive);

/* Writes the event, and sets its id. An event without a root becomes its own root. */
void openacc_write(struct converter *converter, struct acc_event *event);

/* Records in the call that it was made for this event. */
void openacc_assign(const struct acc_event *event, struct api_call *call);

void gcc_directives_infer(struct converter *converter);

#endif
