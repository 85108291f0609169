/* Carries things from one process to another of the same program. Each function writes its argument
 * or reads into it, whichever the wire does, so the two cannot disagree. */
#ifndef WARPTRACE_ENGINE_DISTRIBUTED_SERIALIZE_H
#define WARPTRACE_ENGINE_DISTRIBUTED_SERIALIZE_H

#include "tools/timeline/reader.h"

struct wire {
    char *data;
    size_t size, at;

    /* What many pointers share is sent once, and has a number from then on. */
    GHashTable *numbers; /* while writing, else NULL */
    GPtrArray *things;   /* while reading */
};

struct wire wire_to_write(void);
struct wire wire_to_read(size_t size); /* whose data the caller fills */
void wire_close(struct wire *wire);

void wire_bytes(struct wire *wire, void *bytes, size_t count);
void wire_processes(struct wire *wire, GArray *processes);

/* As timeline_read leaves it. It is read into one from timeline_new. */
void wire_timeline(struct wire *wire, struct timeline *timeline);

#endif
