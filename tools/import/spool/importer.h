/* The state of the import of one spool, and the parts that the importer is made of.
 *
 * Each part (CUDA, MPI, ...) handles its own record types and writes its own tables. A name or a
 * stack may be defined after its first use, so its key gets a row id when it is first seen. */
#ifndef WARPTRACE_IMPORT_SPOOL_IMPORTER_H
#define WARPTRACE_IMPORT_SPOOL_IMPORTER_H

#include "tools/import/spool/spool_reader.h"
#include "tools/import/writer.h"

struct importer {
    struct writer *writer;
    GPtrArray *pool; /* the writer's; it owns the state of all parts */
    const struct spool_header *header;
    struct spool_outcome outcome;
    int64_t latest;      /* the latest time in any record */
    uint64_t lost;       /* how many records could not be placed */
    int64_t source_date; /* for source_line; see source_date_of_spool */
    int64_t last_counted_call, first_cuda_call, highest_call; /* ids, or 0 */
    GArray *calls; /* struct api_call_row that are not written yet */
    bool aborted;  /* in MPI_Abort */
    struct launcher_record launcher;
    GArray *window_changes;  /* struct window_record */
    GArray *mapping_changes; /* of mappings.c */
    GHashTable *open_waits;  /* struct host_wait_record, by thread */

    struct names_part *names;
    struct stacks_part *stacks;
    struct labels_part *labels;
    struct cuda_part *cuda;
    struct host_functions_part *host_functions;
    struct acc_part *acc;
    struct nvtx_part *nvtx;
    struct mpi_part *mpi;
    struct nccl_part *nccl;
    struct memory_part *memory;
    struct pc_samples_part *pc_samples;
    struct device_code_part *device_code;
    struct ending_part *ending;
    struct always_on_part *always_on;
};

struct handler {
    enum record_type type;
    size_t body_size; /* a record with a smaller body counts as lost */
    void (*handle)(struct importer *importer, const struct record *record);
};

#define HANDLER(type, handle)                   \
    {                                           \
        type, sizeof(RECORD_BODY(type)), handle \
    }

/* For a record that has grown. The first release wrote its body only up to `member`. */
#define HANDLER_UNTIL(type, member, handle)               \
    {                                                     \
        type, offsetof(RECORD_BODY(type), member), handle \
    }

/* A member that older spools lack. */
#define MEMBER_OR(record, body, member, otherwise)                                            \
    ((record)->head.body_size >= offsetof(__typeof__(*(body)), member) + sizeof(body)->member \
         ? (body)->member                                                                     \
         : (otherwise))

struct part { /* any function may be NULL */
    void (*start)(struct importer *importer);
    void (*finish)(struct importer *importer);                  /* writes the rows that are left */
    const struct handler *handlers;                             /* ends with a zeroed one */
    void (*forget)(struct importer *importer, uint32_t thread); /* its open events, at a gap */
};

extern const struct part process_part, names_part, stacks_part, labels_part, cuda_part,
    devices_part, host_functions_part, acc_part, nvtx_part, mpi_part, nccl_part, memory_part,
    pc_samples_part, device_code_part, always_on_part, windows_part, waits_part, mappings_part,
    ending_part;

/* Imports the spool into a new database, which the caller closes. */
bool import_spool(const char *spool, const struct spool_header *header, struct db *db,
                  GError **error);

/* A record's tail as valid UTF-8. The caller frees it. */
char *record_text(const struct record *record);

/* Returns the nanoseconds from `start` to `end`, at least 0. With an `end` of 0 it returns DB_NULL.
 * It also notes that the process was alive at that time. */
int64_t import_duration(struct importer *importer, int64_t start, int64_t end);

/* The calls of all APIs share a table. A CUDA call has an odd id, made from its correlation id, so
 * that a kernel can refer to its call before that has been read. From the first of these on, other
 * calls leave out the odd ids. */
int64_t cuda_call_id(struct importer *importer, uint32_t correlation);
int64_t next_call_id(struct importer *importer);

/* A call is in the database after calls_flush. A second call with the same id counts as lost. */
void calls_add(struct importer *importer, const struct api_call_row *row);
void calls_flush(struct importer *importer);

static inline bool import_is_always_on(const struct importer *importer)
{
    return importer->writer->capabilities & HAS_STEP_TIMES;
}

/* True if the recorder has kept only some of the events, as it was asked to. */
static inline bool import_is_partial(const struct importer *importer)
{
    return importer->window_changes->len || importer->outcome.oldest.events_before ||
           import_is_always_on(importer);
}

/* The last time at which the process is known to have been alive. */
static inline int64_t import_end(const struct importer *importer)
{
    return MAX(importer->latest, importer->outcome.last_beat);
}

/* These give ids of rows of `string`, `function`, `shape` and `stack`. Key 0 has no string or
 * stack.
 */
int64_t string_of_key(struct importer *importer, uint64_t key);
int64_t function_of_key(struct importer *importer, enum domain domain, uint64_t key);
int64_t shape_id(struct importer *importer, const struct launch_shape *shape);
int64_t stack_of_key(struct importer *importer, uint64_t key);

/* As stack_of_key, with the label that a framework has given to the thread's present work. */
int64_t stack_of_call(struct importer *importer, uint32_t thread, uint64_t key);

/* As stack_of_key, for the allocation of a memory pass's array, with that array's label. Call it in
 * a part's `finish`. */
int64_t stack_of_array(struct importer *importer, uint64_t key, uint64_t address, uint64_t bytes);

/* The call has allocated memory. It gets the label if its thread next names that address. */
void labels_note_allocation(struct importer *importer, uint32_t thread,
                            const struct api_call_row *call, uint64_t address);

/* The key's text, interned. It is "(lost name)" if it is not defined yet, and NULL for key 0. */
const char *text_of_key(struct importer *importer, uint64_t key);

/* Writes a stack of device code, whose frames are known already. Returns its id. */
int64_t stack_of_frames(struct importer *importer, GArray *frames);

/* These give the id of an instruction's stack, or 0 if it has no line, and that of a row of `code`.
 * `cubin` is the hash of an image, and `function` is a key. Call them in a part's `finish`. */
int64_t instruction_stack(struct importer *importer, uint64_t cubin, uint64_t function,
                          uint64_t offset);
int64_t code_id(struct importer *importer, uint64_t cubin, uint64_t function);

/* The CUDA call that is open on the thread. Its id is 0 if there is none. */
const struct api_call_row *cuda_open_call(struct importer *importer, uint32_t thread);

struct last_launch { /* of a kernel, by one thread; all 0 before its first */
    int64_t call, time;
    int64_t count; /* of all its launches so far */
};

struct last_launch cuda_last_launch(struct importer *importer, uint32_t thread);

/* The thread's last launch is new. `name` is the key of its kernel. */
void nccl_note_launch(struct importer *importer, uint32_t id, uint64_t name);

static inline int64_t stream_or_null(uint32_t stream)
{
    return db_if(stream != NO_STREAM, stream);
}

static inline int64_t device_or_null(uint64_t device)
{
    return db_if(device < NO_DEVICE, (int64_t)device);
}

/* The innermost OpenACC event that is open on the thread, or 0. */
int64_t acc_open_event(struct importer *importer, uint32_t thread);

#endif
