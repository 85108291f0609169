/* The state of one import, and the parts that it is made of.
 *
 * Each part (CUDA, MPI, ...) handles its own record types and writes its own tables. Names and
 * stacks may be defined after their first use, so a key gets its row id on first sight, and its
 * row is written at the end. */
#ifndef WARPTRACE_IMPORT_SPOOL_IMPORTER_H
#define WARPTRACE_IMPORT_SPOOL_IMPORTER_H

#include "tools/base/arrays.h"
#include "tools/db/db.h"
#include "tools/import/spool/spool_reader.h"
#include "tools/import/symbols/frames.h"

#define LOST_NAME "(lost name)"

struct importer {
    struct db *db;
    const struct spool_header *header;
    struct spool_outcome outcome;
    int64_t latest;      /* time seen in any record */
    uint64_t lost;       /* records that could not be placed */
    int64_t source_date; /* for source_line; see source_date_of_spool */
    bool aborted;
    int rank, world_size;
    struct launcher_record launcher;
    char *command, *build_id, *cores;
    uint64_t arguments_hash;

    bool is_partial;

    GArray *window_changes; /* struct window_record */
    struct strings *strings;
    struct stacks *stacks;
    struct shapes *shapes;
    struct cuda_part *cuda;
    struct acc_part *acc;
    struct nvtx_part *nvtx;
    struct mpi_part *mpi;
    struct memory_part *memory;
    struct ending_part *ending;
    struct launches_part *launches;
};

struct handler {
    enum record_type type;
    size_t body_size;
    void (*handle)(struct importer *importer, const struct record *record);
};

/* `finish` writes what is left and frees the part's state. */
struct part {
    void (*start)(struct importer *importer);
    void (*finish)(struct importer *importer);
    const struct handler *handlers; /* ends with a zeroed one */
};

extern const struct part process_part, strings_part, stacks_part, shapes_part, cuda_part, acc_part,
    nvtx_part, mpi_part, memory_part, windows_part, ending_part, launches_part;

/* import.c */

/* A record's tail as valid UTF-8. The caller frees it. */
char *record_text(const struct record *record);

/* A part's state for the record's thread, zeroed at first, from a table that frees its values. */
void *thread_state(GHashTable *table, const struct record *record, size_t size);

/* Notes the time, and returns how long after `start` it is. Never negative. */
int64_t import_duration(struct importer *importer, int64_t start, int64_t end);

/* process.c */

void import_note(struct importer *importer, const char *probe, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* The last time at which the process is known to have lived. */
int64_t import_end(const struct importer *importer);

/* strings.c: ids are rows of `string`, and 0 stands for key 0 and for NULL */

int64_t string_of_key(struct importer *importer, uint64_t key);
int64_t string_of_text(struct importer *importer, const char *text);

/* The key's text, or NULL if it is not defined yet. It may be shortened in place. */
char *text_of_key(struct importer *importer, uint64_t key);

/* stacks.c: ids are rows of `stack` */

int64_t stack_of_key(struct importer *importer, uint64_t key);

/* Writes a stack whose frames are known already, as those of device code are. */
int64_t stack_of_frames(struct importer *importer, GArray *frames);

/* shapes.c: ids are rows of `shape` */

int64_t shape_id(struct importer *importer, const struct launch_shape *shape);

/* cuda.c */

/* The CUDA call that is open on the record's thread, or 0. */
int64_t cuda_open_call(struct importer *importer, const struct record *record);

/* launches.c */

/* The GPU has reported the end of a kernel that is no node of a graph. */
void launch_finished(struct importer *importer, uint32_t correlation);

/* acc.c */

/* The innermost OpenACC event that is open on the record's thread, or 0. */
int64_t acc_open_event(struct importer *importer, const struct record *record);

#endif
