/* Makes an `out-of-bounds` of the stray accesses of one kind that a kernel makes on one line. */
#include "tools/analyses/debug/cuda_errors.h"
#include "tools/analyses/debug/parts.h"
#include "tools/analyses/memory/advice.h"
#include "tools/base/texts.h"
#include "tools/base/units.h"

#define NEAR_BYTES \
    (2 << 20) /* further away, the nearest allocation may not be the one that was meant */

struct stray { /* keyed by site, kernel and op; the details are those of the nearest */
    struct group_key key;
    GPtrArray *standings;
    const struct site *launch, *array_site; /* the second is NULL for a variable of a module */
    int64_t block[3], thread[3];
    uint64_t address, width, array, bytes;
    uint64_t accesses, lowest, highest;
    bool is_freed;
    bool is_update; /* a load and a store of the same place */
    int error;
};

struct groups strays_new(void)
{
    return groups_new(sizeof(struct stray));
}

static bool is_before(const struct stray *stray)
{
    return stray->address < stray->array;
}

/* From the array's start, or from its end. */
static uint64_t distance_of(const struct stray *stray)
{
    uint64_t end = stray->array + stray->bytes;
    return is_before(stray)       ? stray->array - stray->address
           : stray->address > end ? stray->address - end
                                  : 0;
}

enum {
    KERNEL,
    STACK,
    OP,
    LAUNCH_STACK,
    ARRAY_STACK,
    ADDRESS,
    WIDTH,
    ARRAY,
    BYTES,
    ACCESSES,
    LOWEST,
    HIGHEST,
    IS_FREED,
    ERROR,
    BLOCK,
    THREAD = BLOCK + 3
};

static struct stray stray_of(sqlite3_stmt *row, struct reading *reading)
{
    struct stray stray = {{reading_site(reading, db_int(row, STACK)),
                           reading_text(reading, db_int(row, KERNEL)), db_int(row, OP), 0},
                          .launch = reading_site(reading, db_int(row, LAUNCH_STACK)),
                          .array_site = db_is_null(row, ARRAY_STACK)
                                            ? NULL
                                            : reading_site(reading, db_int(row, ARRAY_STACK)),
                          .address = (uint64_t)db_int(row, ADDRESS),
                          .width = (uint64_t)db_int(row, WIDTH),
                          .array = (uint64_t)db_int(row, ARRAY),
                          .bytes = (uint64_t)db_int(row, BYTES),
                          .accesses = (uint64_t)db_int(row, ACCESSES),
                          .lowest = (uint64_t)db_int(row, LOWEST),
                          .highest = (uint64_t)db_int(row, HIGHEST),
                          .is_freed = db_int(row, IS_FREED),
                          .error = (int)db_int(row, ERROR)};
    for (int axis = 0; axis < 3; axis++) {
        stray.block[axis] = db_int(row, BLOCK + axis);
        stray.thread[axis] = db_int(row, THREAD + axis);
    }
    return stray;
}

void strays_read(struct groups *strays, const struct standing *standing, struct reading *reading)
{
    sqlite3_stmt *row =
        DB_QUERY(reading->db,
                 "SELECT h.short_name, x.stack, x.op, x.launch_stack, x.array_stack, x.address, "
                 "x.width, x.array_address, x.array_bytes, "
                 "x.accesses, x.lowest, x.highest, x.is_freed, x.error, x.block_x, x.block_y, "
                 "x.block_z, x.thread_x, x.thread_y, x.thread_z "
                 "FROM stray x LEFT JOIN shape h ON h.id = x.shape WHERE " OF_PROCESS("x.id"),
                 INT(standing->process->base));
    while (db_next(reading->db, row)) {
        struct stray own = stray_of(row, reading);
        struct stray *stray = groups_get(strays, own.key);
        if (!stray->standings || distance_of(&own) < distance_of(stray) ||
            (distance_of(&own) == distance_of(stray) && own.error > stray->error)) {
            own.standings = stray->standings;
            *stray = own;
        }
        standings_add(&stray->standings, standing);
    }
}

static const char *index_in_words(const int64_t index[3])
{
    return interned("(%" G_GINT64_FORMAT ",%" G_GINT64_FORMAT ",%" G_GINT64_FORMAT ")", index[0],
                    index[1], index[2]);
}

static const char *where_in_words(const struct stray *stray)
{
    uint64_t distance = distance_of(stray);
    const char *array = interned("an allocation of %s", wording_bytes(stray->bytes));
    if (stray->is_freed)
        return interned("at byte %s of %s that has been freed",
                        words_count((int64_t)(stray->address - stray->array)).text, array);
    if (!stray->bytes || stray->address < NEAR_BYTES)
        return interned("at address 0x%" G_GINT64_MODIFIER "x, %s", stray->address,
                        stray->address < NEAR_BYTES ? "through a null pointer"
                                                    : "where nothing is allocated");
    const char *side = is_before(stray)
                           ? interned("%s before the start of", wording_bytes(distance))
                       : distance ? interned("%s past the end of", wording_bytes(distance))
                       : stray->address == stray->array + stray->bytes ? "just past the end of"
                                                                       : "across the end of";
    int64_t offset = (int64_t)(stray->address - stray->array);
    if (distance >= NEAR_BYTES || !stray->width || stray->width > SECTOR_BYTES ||
        stray->bytes % stray->width)
        return interned("%s %s", side, array);
    return interned("%s %s: at index %s, where 0 to %s are valid", side, array,
                    words_count(offset / (int64_t)stray->width).text,
                    words_count((int64_t)(stray->bytes / stray->width) - 1).text);
}

static const char *extent_in_words(const struct stray *stray)
{
    uint64_t reach = is_before(stray) ? stray->array - stray->lowest
                                      : stray->highest - stray->array - stray->bytes;
    if (stray->error)
        return interned(" The kernel faulted with %s.", cuda_error_of(stray->error).name
                                                            ? cuda_error_of(stray->error).name
                                                            : "an error");
    if (!stray->accesses)
        return "";
    const char *count =
        interned(" The launch made %s",
                 words_of((int64_t)stray->accesses, "such access", "such accesses").text);
    return interned("%s%s, and CUDA reported no error.", count,
                    stray->accesses > 1 && !stray->is_freed && reach < NEAR_BYTES
                        ? interned(", up to %s out", wording_bytes(reach))
                        : "");
}

static json_t *index_json(const int64_t index[3])
{
    return json_pack("[III]", (json_int_t)index[0], (json_int_t)index[1], (json_int_t)index[2]);
}

static json_t *evidence_of(const struct stray *stray, const char *op)
{
    json_t *array =
        !stray->bytes
            ? json_null()
            : with_place(
                  json_pack("{sI sb}", "bytes", (json_int_t)stray->bytes, "freed", stray->is_freed),
                  &(stray->array_site ? stray->array_site : site_of(NULL, 0))->place);
    return json_pack(
        "{so ss sI so so so so so so so so}", "kernel", cell_text(stray->key.second), "op", op,
        "bytes", (json_int_t)stray->width, "block", index_json(stray->block), "thread",
        index_json(stray->thread), "offset",
        cell_if(stray->bytes, (int64_t)(stray->address - stray->array)), "bytes_past_end",
        cell_if(stray->bytes && !is_before(stray) && !stray->is_freed, (int64_t)distance_of(stray)),
        "allocation", array, "accesses", cell_if(stray->accesses, (int64_t)stray->accesses),
        "error", cell_if(stray->error, stray->error), "launch", place_json(&stray->launch->place));
}

static void tell_stray(const struct stray *stray, const struct job *job,
                       struct analysis_results *results)
{
    const char *op = op_name(MIN((uint64_t)stray->key.kind, ACCESS_ATOMIC));
    struct finding finding =
        fault_new(job, FINDING_OUT_OF_BOUNDS, stray->standings, stray->key.first);
    bool is_far = distance_of(stray) >= NEAR_BYTES;
    finding.site.place.function =
        finding.site.place.function ? finding.site.place.function : stray->key.second;
    finding.message = g_strdup_printf(
        "In the kernel %s, thread %s of block %s makes a %d-byte %s %s.%s",
        (const char *)stray->key.second, index_in_words(stray->thread),
        index_in_words(stray->block), (int)stray->width, stray->is_update ? "load and store" : op,
        where_in_words(stray), extent_in_words(stray));
    if (stray->array_site && stray->address >= NEAR_BYTES)
        finding_mention(&finding, stray->array_site->place, "That was allocated at %s.%s",
                        site_label(stray->array_site),
                        is_far ? " So far out, another may have been meant." : "");
    finding_mention(&finding, stray->launch->place, "The launch is at %s.",
                    site_label(stray->launch));
    finding.fix = g_strconcat(
        stray->is_freed ? "Free the memory only after the last launch that uses it."
        : is_far ? "Check that the pointer is set and points to device memory, and that the index "
                   "does not overflow."
        : is_before(stray) ? "Keep the index from going below 0, as at the first cell of a stencil."
                           : "Let threads beyond the array's length do nothing, or allocate as "
                             "many elements as are used.",
        " The memory pass samples launches, so it may have missed more.", NULL);
    finding.evidence = evidence_of(stray, op);
    analysis_add_fault(results, finding);
}

void strays_tell(struct groups *strays, const struct job *job, struct analysis_results *results)
{
    EACH_POINTER (struct stray, load, strays->all) {
        struct group_key key = load->key;
        key.kind = ACCESS_STORE;
        struct stray *store = load->key.kind == ACCESS_LOAD ? groups_find(strays, key) : NULL;
        if (store && store->address == load->address && store->width == load->width &&
            store->standings->len == load->standings->len)
            load->is_update = store->is_update = true;
    }
    EACH_POINTER (struct stray, stray, strays->all) {
        if (!stray->is_update || stray->key.kind == ACCESS_STORE)
            tell_stray(stray, job, results);
        g_ptr_array_unref(stray->standings);
    }
    groups_clear(strays);
}
