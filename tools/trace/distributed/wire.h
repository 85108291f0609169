/* A *wire* carries data to another thread, or to another rank of the same program. Each function
 * writes its argument to the wire or reads it from there, depending on the wire. So writer and
 * reader run the same code, and cannot disagree. One thread may use a wire at a time. */
#ifndef WARPTRACE_TRACE_DISTRIBUTED_WIRE_H
#define WARPTRACE_TRACE_DISTRIBUTED_WIRE_H

#include "tools/base/groups.h"
#include "tools/trace/trace.h"

struct wire { /* A zeroed struct is empty, and is ready for writing to another rank. */
    char *data;
    size_t size, at;
    bool is_reading;
    bool is_local; /* It stays in this process, so pointers stay valid. */
    guint sender;  /* the rank that it came from */

    /* The reader sets these: */
    const struct process *process; /* that the data is about */
    uint32_t node_offset;          /* of that process's nodes in the run's graph */

    /* An object that many pointers share is sent once, and after that only its number is sent. */
    GHashTable *numbers; /* while writing */
    GPtrArray *objects;  /* while reading */
};

struct wire wire_to_read(size_t size); /* the caller then fills `data` */
void wire_rewind(struct wire *wire);   /* so that what was written can be read */
void wire_clear(struct wire *wire);

/* Returns `bytes`. */
void *wire_bytes(struct wire *wire, void *bytes, size_t count);

/* WIRE replaces the reader's variable. WIRED only returns the writer's value, on both sides. The
 * target of each pointer in a struct must be sent after the struct. */
#define WIRE(wire, variable) wire_bytes(wire, &(variable), sizeof(variable))
#define WIRED(wire, value) \
    (*(__typeof__(value) *)wire_bytes(wire, (void *)(__typeof__(value)[]){value}, sizeof(value)))

/* Replaces the reader's elements. */
void wire_array(struct wire *wire, GArray *array);

enum wire_type {
    AS_IT_IS, /* a number, or nothing */
    AS_TEXT,  /* the reader's is interned */
    AS_SITE,
    AS_SHAPE,
    AS_FUNCTION,
    AS_PROCESS /* the one that the data is about */
};

/* Returns the reader's pointer to the same object. The pointer may be NULL. */
const void *wire_pointer(struct wire *wire, enum wire_type type, const void *pointer);
#define WIRE_POINTER(wire, type, variable) ((variable) = wire_pointer(wire, type, variable))

/* Sends the key of a group, which may be NULL. Returns the group with that key in `groups`, and
 * adds it there if it is new. `first` and `second` are the types of the key's pointers. */
void *wire_group(struct wire *wire, struct groups *groups, const void *group, size_t size,
                 enum wire_type first, enum wire_type second);

/* Loops over the writer's groups. The reader gets its own groups with the same keys. */
#define WIRE_GROUPS(type, group, wire, groups, first, second)                                 \
    for (guint group##_at = 0; group##_at != G_MAXUINT; group##_at = G_MAXUINT)               \
        for (type * group; (group = wire_group(wire, groups, groups_at(groups, group##_at++), \
                                               sizeof(type), first, second));)

/* Adds the writer's table of struct group_sum to the reader's. */
void wire_sums(struct wire *wire, struct groups *sums, enum wire_type first, enum wire_type second);

/* Returns the reader's copy of a run, for wire_free_run. The run may be NULL. */
const struct run *wire_run(struct wire *wire, const struct run *run);
void wire_free_run(const struct run *run);

#endif
