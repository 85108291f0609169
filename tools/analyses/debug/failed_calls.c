/* Makes a `cuda-error` of the CUDA calls from one site that failed with one error.
 *
 * All later calls return a kernel's fault too, so only the first call counts, and its finding names
 * the launches that may be the cause. cudaGetLastError only repeats an earlier call's result. */
#include "tools/analyses/debug/cuda_errors.h"
#include "tools/analyses/debug/device_memory.h"
#include "tools/analyses/debug/launches.h"

#define SUSPECTS_SHOWN 6
#define HOLDERS_SHOWN 3

struct failure { /* keyed by site, function and error code */
    struct group_key key;
    GPtrArray *processes;
    int64_t count;
    int64_t repeats;          /* later calls that returned the same fault of a kernel */
    int64_t call, time;       /* of the first call */
    const struct site *check; /* of a cudaGetLastError that returned the error, or NULL */
    GArray *suspects;         /* for a kernel's fault: struct launch; otherwise NULL */
};

struct scan { /* of one process */
    struct groups *failures;
    const struct batch *batch;
    GHashTable *callers; /* enum caller, by stack */
    GHashTable *last;    /* by thread and code: the last failure, or NULL if it was harmless */
    struct failure *kernel_fault; /* that later calls repeat */
    int64_t last_allocation;      /* the id of the last call that allocated; 0 until it is read */
};

/* True if the call is inside an OpenACC event or a call of another API. This reveals a runtime
 * that the stack does not show, such as one that is linked statically. */
static bool is_nested(const struct batch *batch, const struct api_call_row *call)
{
    if (call->acc_event || !batch_uses(batch, DOMAIN_MPI, 0))
        return call->acc_event;
    DB_EACH (batch->db, api_call, outer, batch->process->base, .where = DB_COLUMN(api_call, thread),
             .equals = call->thread)
        if (outer.start_ns <= call->start_ns && outer.inside_ns == DB_NULL &&
            (outer.duration_ns == DB_NULL || outer.start_ns + outer.duration_ns > call->start_ns) &&
            lookup_function(batch->lookup, outer.function)->domain != DOMAIN_CUDA)
            return true;
    return false;
}

static enum caller caller_of(struct scan *scan, const struct api_call_row *call)
{
    gpointer known = NULL;
    if (g_hash_table_lookup_extended(scan->callers, AS_POINTER(call->stack), NULL, &known))
        return (enum caller)AS_NUMBER(known);
    enum caller caller = batch_caller(scan->batch, call->stack);
    if (caller != CALLER_RUNTIME && is_nested(scan->batch, call))
        caller = CALLER_RUNTIME;
    g_hash_table_insert(scan->callers, AS_POINTER(call->stack), AS_POINTER(caller));
    return caller;
}

/* Libraries try calls that may fail. If an allocation fails, they often free a cache and retry. */
static bool is_harmless(struct scan *scan, const struct function *function,
                        const struct api_call_row *call)
{
    if (function_is(function, FN_TESTS_POINTER))
        return true;
    if (function_is(function, FN_LAUNCHES) || caller_of(scan, call) == CALLER_PROGRAM)
        return false;
    if (caller_of(scan, call) == CALLER_UNKNOWN)
        return function_is(function, FN_READS_STATE) && !function_is(function, FN_REPEATS_ERROR);
    if (call->result == ERROR_OUT_OF_MEMORY && !scan->last_allocation) {
        scan->last_allocation = -1;
        DB_EACH (scan->batch->db, allocation, row, scan->batch->process->base)
            scan->last_allocation = MAX(scan->last_allocation, row.is_free ? -1 : row.call);
    }
    return call->result != ERROR_OUT_OF_MEMORY || call->id < scan->last_allocation;
}

static struct failure *add_failure(struct scan *scan, const struct function *function,
                                   const struct api_call_row *call)
{
    struct group_key key = {lookup_site(scan->batch->lookup, call->stack), function, call->result,
                            0};
    struct failure *failure =
        PROCESS_GROUP(struct failure, scan->failures, key, scan->batch->process);
    if (failure->count++)
        return failure;
    failure->call = call->id;
    failure->time = call->start_ns;
    if (cuda_error_of((int)call->result).kind == ERROR_OF_KERNEL)
        failure->suspects = launches_unfinished(scan->batch, call->id);
    return failure;
}

static void add_call(struct scan *scan, const struct function *function,
                     const struct api_call_row *call)
{
    enum error_kind kind = cuda_error_of((int)call->result).kind;
    gpointer key = AS_POINTER((uint64_t)call->thread << 32 | (uint32_t)call->result);
    struct failure *last = g_hash_table_lookup(scan->last, key);
    bool repeats =
        function_is(function, FN_REPEATS_ERROR) && g_hash_table_contains(scan->last, key);
    if (scan->kernel_fault && scan->kernel_fault->key.kind == call->result)
        scan->kernel_fault->repeats++;
    else if (kind == ERROR_OF_KERNEL)
        scan->kernel_fault = add_failure(scan, function, call);
    else if (kind == ERROR_OF_CALL && !repeats)
        g_hash_table_insert(scan->last, key,
                            is_harmless(scan, function, call) ? NULL
                                                              : add_failure(scan, function, call));
    else if (last && !last->check)
        last->check = lookup_site(scan->batch->lookup, call->stack);
}

/* Returns the ids of the CUDA calls that have failed. */
static GArray *extract(const struct batch *batch)
{
    if ((batch->timeline && !batch->timeline->has_errors) || !batch_uses(batch, DOMAIN_CUDA, 0))
        return NULL;
    GArray *ids = ARRAY_OF(int64_t);
    DB_EACH (batch->db, api_call, call, batch->process->base, .where = DB_COLUMN(api_call, result),
             .differs = true,
             .columns = DB_COLUMN(api_call, function) | DB_COLUMN(api_call, result))
        if (lookup_function(batch->lookup, call.function)->domain == DOMAIN_CUDA &&
            call.result != ERROR_NOT_READY)
            g_array_append_val(ids, call.id);
    return ids;
}

static void visit(void *failures, const struct batch *batch)
{
    g_autoptr(GHashTable) callers = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) last = g_hash_table_new(NULL, NULL);
    struct scan scan = {failures, batch, callers, last, NULL, 0};
    EACH (const int64_t, id, batch->extract) {
        const struct api_call_row call = batch_call(batch, *id);
        add_call(&scan, lookup_function(batch->lookup, call.function), &call);
    }
}

struct suspect { /* keyed by the site of a launch and the kernel's name */
    struct group_key key;
    int64_t launches;
};

static void add_suspects(struct finding *finding, const GArray *launches)
{
    SCOPED(groups) suspects = {0};
    json_t *list = json_array();
    EACH (const struct launch, launch, launches)
        GROUP(struct suspect, &suspects, launch->site, launch->kernel)->launches++;
    EACH_POINTER (const struct suspect, suspect, suspects.all) {
        const struct site *site = suspect->key.first;
        const char *times = interned("%s times ", words_count(suspect->launches).text);
        if (json_array_size(list) < SUSPECTS_SHOWN)
            finding_add_place(finding, site->place, "%s, launched %sat %s.",
                              capitalized(launch_text(suspect->key.second)),
                              suspect->launches > 1 ? times : "", site_label(site));
        json_t *object =
            OBJECT_OF("kernel", cell_text(suspect->key.second), "launches", suspect->launches);
        json_array_append_new(list, with_place(object, &site->place));
    }
    size_t count = json_array_size(list);
    if (count > SUSPECTS_SHOWN)
        finding_add_place(finding, (struct place){0}, "And %zu more, which the JSON lists.",
                          count - SUSPECTS_SHOWN);
    text_append(
        &finding->message, " %s",
        !count ? "The trace does not show which launch that was."
        : count == 1
            ? "One launch was not known to have finished by then:"
            : "It is one of these launches, which were not known to have finished by then:");
    if (count > 1)
        text_append(&finding->fix, " With CUDA_LAUNCH_BLOCKING=1 the launch itself fails.");
    json_object_set_new(finding->evidence, "suspects", list);
}

/* The memory pass may have seen the same fault. Its finding names the access. */
static void refer_to_access(struct finding *finding, int code, const GArray *findings)
{
    EACH (const struct finding, access, findings) {
        if (access->id == FINDING_OUT_OF_BOUNDS &&
            json_integer_value(json_object_get(access->evidence, "error")) == code) {
            g_free(finding->fix);
            finding->fix =
                g_strdup_printf("In the memory pass the access at %s faulted. Mend that.",
                                site_label(&access->site));
            return;
        }
    }
}

/* The UUIDs of the process's GPUs, as a set, and the size of the last GPU. */
static GHashTable *read_gpus(const struct batch *batch, int64_t *memory_bytes)
{
    GHashTable *uuids = g_hash_table_new(NULL, NULL);
    DB_EACH (batch->db, device, device, batch->process->base) {
        g_hash_table_add(uuids, (gpointer)device.uuid);
        *memory_bytes = device.memory_bytes;
    }
    return uuids;
}

/* Adds the other processes that use just one GPU, which is among `gpus`. They are on the same host,
 * so they have the same clock. */
static void add_neighbours(struct finding *finding, const struct process *own, GHashTable *gpus,
                           int64_t time, struct analysis_results *results)
{
    g_autoptr(GPtrArray) neighbours = g_ptr_array_new();
    int64_t bytes = 0;
    EACH (struct process, other, results->context->selection->runs[own->pass]->processes) {
        if (other == own || other->boot_id != own->boot_id || other->end < time)
            continue;
        SCOPED(reopened) reopened = process_reopen(other, results->document);
        const struct batch *batch = &reopened.batch;
        g_autoptr(GHashTable) theirs = read_gpus(batch, &(int64_t){0});
        g_autoptr(GList) uuids = g_hash_table_get_keys(theirs);
        if (uuids && uuids->data && !uuids->next && g_hash_table_contains(gpus, uuids->data)) {
            SCOPED(device_memory) memory = device_memory_read(batch, time);
            bytes += memory.live_bytes;
            g_ptr_array_add(neighbours, other);
        }
    }
    json_object_set_new(finding->evidence, "neighbour_bytes", json_integer(bytes));
    if (bytes)
        finding_add_place(finding, (struct place){0}, "On the same GPU, %s held %s.",
                          process_set_text(neighbours), words_bytes((double)bytes).text);
}

/* Adds the sites and the processes that held the device's memory when an allocation failed. */
static void add_holders(struct finding *finding, const struct process *process,
                        const struct failure *failure, struct analysis_results *results)
{
    SCOPED(reopened) reopened = process_reopen(process, results->document);
    const struct batch *batch = &reopened.batch;
    SCOPED(device_memory) memory = device_memory_read(batch, failure->time);
    int64_t asked = 0;
    DB_EACH (batch->db, failed_allocation, row, batch->process->base)
        asked = row.call == failure->call ? row.bytes : asked;
    int64_t total = 0;
    g_autoptr(GHashTable) gpus = read_gpus(batch, &total);
    text_append(&finding->message, " It asked for %s while the process held %s%s.",
                asked ? words_bytes((double)(uint64_t)asked).text : "more",
                words_bytes((double)memory.live_bytes).text,
                g_hash_table_size(gpus) == 1
                    ? interned(" of the GPU's %s", words_bytes((double)total).text)
                    : "");
    json_t *list = json_array();
    EACH_POINTER (const struct site_memory, held, memory.sites.all) {
        const struct site *site = held->key.first;
        if (!held->live_bytes)
            break;
        if (json_array_size(list) < HOLDERS_SHOWN && held->live_bytes >= memory.live_bytes / 100)
            finding_add_place(finding, site->place, "%s in %s came from %s%s.",
                              words_bytes((double)held->live_bytes).text,
                              words_of(held->live_calls->len, "allocation", "allocations").text,
                              site_label(site),
                              held->label ? interned(" as \"%s\"", held->label) : "");
        json_t *object = OBJECT_OF("bytes", held->live_bytes, "allocations", held->live_calls->len,
                                   "label", held->label);
        json_array_append_new(list, with_place(object, &site->place));
    }
    OBJECT_ADD(finding->evidence, "requested_bytes", cell_if(asked > 0, asked), "live_bytes",
               memory.live_bytes, "holders", list);
    add_neighbours(finding, process, gpus, failure->time, results);
}

static void add_finding(const struct failure *failure, struct analysis_results *results)
{
    const struct function *function = failure->key.second;
    const struct process *first = failure->processes->pdata[0];
    const struct cuda_error error = cuda_error_of((int)failure->key.kind);
    const int64_t calls = failure->count + failure->repeats;
    bool launches = function_is(function, FN_LAUNCHES);
    bool is_bad_shape =
        error.code == ERROR_INVALID_VALUE && launches && !function_is(function, FN_GRAPH);
    bool is_pinning = error.code == ERROR_OUT_OF_MEMORY && function_is(function, FN_HOST_MEMORY);
    struct cuda_error cause = is_bad_shape ? cuda_error_of(ERROR_INVALID_SHAPE) : error;
    if (is_pinning) {
        cause.meaning = "the host cannot pin that much memory";
        cause.fix = "Pin less at a time, such as a buffer that copies pass through.";
    }
    const char *code =
        error.name ? interned("%s (%d)", error.name, error.code) : interned("error %d", error.code);
    struct finding *finding =
        fault_add(results, FINDING_CUDA_ERROR, failure->processes, failure->key.first);
    finding->fix = g_strdup(cause.fix);
    finding->evidence =
        OBJECT_OF("call", function->name, "code", error.code, "error", error.name, "calls", calls,
                  "asynchronous", (bool)(failure->suspects != NULL));
    if (failure->suspects) {
        finding->message = g_strdup_printf(
            "%s was the first%s to report %s: %s. This call is not the cause.", function->name,
            failure->repeats ? interned(" of %s calls", words_count(calls).text) : "", code,
            cause.meaning);
        add_suspects(finding, failure->suspects);
        refer_to_access(finding, error.code, results->document->findings);
    } else {
        finding->message = g_strdup_printf(
            "%s failed%s with %s: %s%s.%s", function->name,
            calls > 1 ? interned(" %s times", words_count(calls).text) : "", code,
            is_bad_shape ? "most likely " : "", cause.meaning, launches ? " Nothing ran." : "");
    }
    if (error.code == ERROR_OUT_OF_MEMORY && !is_pinning && process_has(first, HAS_ALLOCATIONS))
        add_holders(finding, first, failure, results);
    if (failure->check)
        finding_add_place(finding, failure->check->place, "The program learns of it at %s.",
                          site_label(failure->check));
}

static void finish(void *state, struct analysis_results *results)
{
    struct groups *failures = state;
    EACH_POINTER (struct failure, failure, failures->all) {
        add_finding(failure, results);
        if (failure->suspects)
            g_array_unref(failure->suspects);
    }
    groups_clear(failures);
}

const struct analysis failed_calls_analysis = {
    "failed-calls",     SUBJECT_DEBUGGING, INPUT_TABLES,     DETAIL_FINDINGS,
    .extract = extract, .visit = visit,    .finish = finish, .state_size = sizeof(struct groups)};
