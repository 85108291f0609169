/* Makes an `out-of-bounds` of the bad accesses of one kind that a kernel makes on one line. */
#include "tools/analyses/debug/cuda_errors.h"
#include "tools/analyses/debug/fault.h"
#include "tools/analyses/memory/instruction.h"

#define NEAR_BYTES (2 << 20) /* from further away, another allocation may have been meant */

struct bad_access { /* keyed by site, kernel and enum access_op */
    struct group_key key;
    GPtrArray *processes;
    struct out_of_bounds_row nearest;
    const struct site *launch, *array_site; /* the second is NULL for a variable of a module */
    bool is_update;                         /* a load and a store of the same address */
};

static bool is_before(const struct out_of_bounds_row *row)
{
    return (uint64_t)row->address < (uint64_t)row->array_address;
}

/* In bytes from the start of the array. */
static int64_t offset_of(const struct out_of_bounds_row *row, int64_t address)
{
    return (int64_t)((uint64_t)address - (uint64_t)row->array_address);
}

/* In bytes before the start of the array, or past its end. */
static uint64_t distance_of(const struct out_of_bounds_row *row)
{
    uint64_t offset = offset_of(row, row->address);
    return is_before(row) ? -offset : offset - MIN(offset, (uint64_t)row->array_bytes);
}

static void visit(void *accesses, const struct batch *batch)
{
    DB_EACH (batch->db, out_of_bounds, row, batch->process->base) {
        struct shape_row shape;
        DB_GET(batch->db, shape, row.shape, &shape);
        struct group_key key = {lookup_site(batch->lookup, row.stack),
                                batch_name(batch, shape.short_name), row.op, 0};
        struct bad_access *access = PROCESS_GROUP(struct bad_access, accesses, key, batch->process);
        int order = COMPARE(distance_of(&row), distance_of(&access->nearest));
        if (access->launch && (order > 0 || (order == 0 && row.error <= access->nearest.error)))
            continue;
        access->nearest = row;
        access->launch = lookup_site(batch->lookup, row.launch_stack);
        access->array_site = row.array_stack ? lookup_site(batch->lookup, row.array_stack) : NULL;
    }
}

static const char *position_text(const struct out_of_bounds_row *row)
{
    const uint64_t distance = distance_of(row);
    const int64_t offset = offset_of(row, row->address);
    const bool is_null = (uint64_t)row->address < NEAR_BYTES;
    const char *array = interned("an allocation of %s", exact_bytes_text(row->array_bytes));
    if (row->is_freed)
        return interned("at byte %s of %s that has been freed", words_count(offset).text, array);
    if (!row->array_bytes || is_null)
        return interned("at address 0x%" G_GINT64_MODIFIER "x, %s", row->address,
                        is_null ? "through a null pointer" : "where nothing is allocated");
    const char *side = is_before(row)
                           ? interned("%s before the start of", exact_bytes_text(distance))
                       : distance ? interned("%s past the end of", exact_bytes_text(distance))
                       : offset == row->array_bytes ? "just past the end of"
                                                    : "across the end of";
    if (distance >= NEAR_BYTES || row->width <= 0 || row->width > SECTOR_BYTES ||
        row->array_bytes < 0 || row->array_bytes % row->width)
        return interned("%s %s", side, array);
    return interned("%s %s: at index %s, where 0 to %s are valid", side, array,
                    words_count(offset / row->width).text,
                    words_count(row->array_bytes / row->width - 1).text);
}

static const char *consequence_text(const struct out_of_bounds_row *row)
{
    const char *error = cuda_error_of((int)row->error).name;
    uint64_t reach = is_before(row) ? -(uint64_t)offset_of(row, row->lowest)
                                    : (uint64_t)offset_of(row, row->highest) - row->array_bytes;
    if (row->error)
        return interned(" The kernel faulted with %s.", error ? error : "an error");
    if (!row->accesses)
        return "";
    return interned(" The launch made %s%s, and CUDA reported no error.",
                    words_of(row->accesses, "such access", "such accesses").text,
                    row->accesses > 1 && !row->is_freed && reach < NEAR_BYTES
                        ? interned(", up to %s out", exact_bytes_text(reach))
                        : "");
}

static json_t *evidence_of(const struct bad_access *access, const char *op)
{
    const struct out_of_bounds_row *row = &access->nearest;
    json_t *array = json_null();
    if (row->array_bytes)
        array = with_place(OBJECT_OF("bytes", row->array_bytes, "freed", (bool)row->is_freed),
                           &(access->array_site ? access->array_site : site_unknown())->place);
    return OBJECT_OF(
        "kernel", cell_text(access->key.second), "op", op, "bytes", row->width, "block",
        json_pack("[iii]", (int)row->block_x, (int)row->block_y, (int)row->block_z), "thread",
        json_pack("[iii]", (int)row->thread_x, (int)row->thread_y, (int)row->thread_z), "offset",
        cell_if(row->array_bytes, offset_of(row, row->address)), "bytes_past_end",
        cell_if(row->array_bytes && !is_before(row) && !row->is_freed, (int64_t)distance_of(row)),
        "allocation", array, "accesses", cell_if(row->accesses, row->accesses), "error",
        cell_if(row->error, row->error), "launch", place_json(&access->launch->place));
}

static void add_finding(const struct bad_access *access, struct analysis_results *results)
{
    const struct out_of_bounds_row *row = &access->nearest;
    const char *op = op_name(MIN((uint64_t)row->op, ACCESS_ATOMIC));
    const char *kernel = access->key.second;
    bool is_far = distance_of(row) >= NEAR_BYTES;
    struct finding *finding =
        fault_add(results, FINDING_OUT_OF_BOUNDS, access->processes, access->key.first);
    if (!finding->site.place.function)
        finding->site.place.function = kernel;
    finding->message = g_strdup_printf(
        "In the kernel %s, thread (%d,%d,%d) of block (%d,%d,%d) makes a %d-byte %s %s.%s", kernel,
        (int)row->thread_x, (int)row->thread_y, (int)row->thread_z, (int)row->block_x,
        (int)row->block_y, (int)row->block_z, (int)row->width,
        access->is_update ? "load and store" : op, position_text(row), consequence_text(row));
    if (access->array_site && (uint64_t)row->address >= NEAR_BYTES)
        finding_add_place(finding, access->array_site->place, "That was allocated at %s.%s",
                          site_label(access->array_site),
                          is_far ? " So far out, another may have been meant." : "");
    finding_add_place(finding, access->launch->place, "The launch is at %s.",
                      site_label(access->launch));
    finding->fix = g_strconcat(
        row->is_freed ? "Free the memory only after the last launch that uses it."
        : is_far ? "Check that the pointer is set and points to device memory, and that the index "
                   "does not overflow."
        : is_before(row) ? "Keep the index from going below 0, as at the first cell of a stencil."
                         : "Let threads beyond the array's length do nothing, or allocate as "
                           "many elements as are used.",
        " The memory pass samples launches, so it may have missed more.", NULL);
    finding->evidence = evidence_of(access, op);
}

static void finish(void *state, struct analysis_results *results)
{
    struct groups *accesses = state;
    EACH_POINTER (struct bad_access, load, accesses->all) {
        struct bad_access *store = groups_find(
            accesses, (struct group_key){load->key.first, load->key.second, ACCESS_STORE, 0});
        if (load->key.kind == ACCESS_LOAD && store &&
            store->nearest.address == load->nearest.address &&
            store->nearest.width == load->nearest.width &&
            store->processes->len == load->processes->len)
            load->is_update = store->is_update = true;
    }
    EACH_POINTER (const struct bad_access, access, accesses->all)
        if (!access->is_update || access->key.kind == ACCESS_STORE)
            add_finding(access, results);
    groups_clear(accesses);
}

const struct analysis out_of_bounds_analysis = {"out-of-bounds",
                                                SUBJECT_DEBUGGING,
                                                INPUT_PASS(PASS_MEMORY),
                                                DETAIL_FINDINGS,
                                                .visit = visit,
                                                .finish = finish,
                                                .state_size = sizeof(struct groups)};
