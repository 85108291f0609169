/* Serializes data for another process of the same program. Each function writes its argument to the
 * wire or reads into it, depending on the wire, so writer and reader cannot disagree. */
#ifndef WARPTRACE_ENGINE_DISTRIBUTED_SERIALIZE_H
#define WARPTRACE_ENGINE_DISTRIBUTED_SERIALIZE_H

#include "tools/timeline/reader.h"

struct wire {
    char *data;
    size_t size, at;

    /* An object that many pointers share is sent once, and after that only its number is sent. */
    GHashTable *numbers; /* while writing, else NULL */
    GPtrArray *objects;  /* while reading */
};

struct wire wire_to_write(void);
struct wire wire_to_read(size_t size); /* the caller then fills `data` */
void wire_close(struct wire *wire);

void wire_bytes(struct wire *wire, void *bytes, size_t count);
void wire_processes(struct wire *wire, GArray *processes);

/* Sends a timeline as timeline_read returns it. The receiver passes one from timeline_new. */
void wire_timeline(struct wire *wire, struct timeline *timeline);

#endif
