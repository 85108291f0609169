/* Makes a `cuda-error` of the calls from one place that failed in one way.
 *
 * A kernel's fault is returned by all later calls, so only the first counts, and it names the
 * launches that may have caused it. cudaGetLastError only repeats an earlier call's result. */
#include "tools/analyses/debug/cuda_errors.h"
#include "tools/analyses/debug/holdings.h"
#include "tools/analyses/debug/parts.h"
#include "tools/base/texts.h"
#include "tools/base/units.h"

#define SUSPECTS_TOLD 6

struct failure { /* keyed by site, call and code; the details are those of the first */
    struct group_key key;
    GPtrArray *standings;
    int64_t count, repeats; /* calls; later ones that returned a kernel's fault */
    int64_t call_id, time;
    const struct site *check; /* a cudaGetLastError that returned it, or NULL */
    GArray *suspects;         /* launches, or NULL */
};

struct scan {
    struct groups *failures;
    const struct standing *standing;
    struct reading *reading;
    GHashTable *callers;    /* enum caller plus 1, by stack */
    GHashTable *last;       /* by thread and code: the failure, or the scan if it did not count */
    struct failure *sticky; /* the kernel's fault that is being repeated */
    int64_t last_allocation;
};

struct groups failures_new(void)
{
    return groups_new(sizeof(struct failure));
}

enum {
    ID,
    NAME,
    STACK,
    THREAD,
    START,
    CODE
};

static bool only_repeats(const char *name)
{
    return g_str_has_suffix(name, "LastError");
}

static bool is_launch(const char *name)
{
    return strstr(name, "Launch");
}

/* In an OpenACC event or an MPI call. That shows a runtime whose frames do not, as a static one. */
static bool is_nested(struct reading *reading, int64_t call)
{
    return reading_number(
        reading,
        "SELECT c.acc_event IS NOT NULL OR EXISTS (SELECT 1 FROM mpi_call m "
        "WHERE m.thread = c.thread AND m.start_ns <= c.start_ns AND m.inside_ns IS NULL "
        "AND coalesce(m.start_ns + m.duration_ns > c.start_ns, 1) "
        "AND " OF_PROCESS("m.id") ") FROM cuda_call c WHERE c.id = ?2",
        call);
}

/* A library that fails to allocate often frees its cache and tries again. */
static bool is_probing(struct scan *scan, const char *name, const int64_t *cells)
{
    gpointer known = g_hash_table_lookup(scan->callers, AS_POINTER(cells[STACK]));
    if (!known)
        g_hash_table_insert(scan->callers, AS_POINTER(cells[STACK]),
                            known = AS_POINTER((is_nested(scan->reading, cells[ID])
                                                    ? CALLER_RUNTIME
                                                    : caller_of(scan->reading, cells[STACK])) +
                                               1));
    enum caller caller = (enum caller)(AS_NUMBER(known) - 1);
    if (strstr(name, "PointerGet"))
        return true;
    if (caller == CALLER_PROGRAM || is_launch(name))
        return false;
    if (caller == CALLER_UNKNOWN)
        return !only_repeats(name) &&
               (strstr(name, "Get") || strstr(name, "Query") || strstr(name, "Attribute"));
    if (cells[CODE] == ERROR_OUT_OF_MEMORY && !scan->last_allocation)
        scan->last_allocation = reading_number(scan->reading,
                                               "SELECT coalesce(max(call), -1) FROM cuda_memory "
                                               "WHERE NOT is_free AND " OF_PROCESS("id"),
                                               0);
    return cells[CODE] != ERROR_OUT_OF_MEMORY || cells[ID] < scan->last_allocation;
}

static struct failure *add_failure(struct scan *scan, const char *name, const int64_t *cells)
{
    struct group_key key = {reading_site(scan->reading, cells[STACK]), name, cells[CODE], 0};
    struct failure *failure = groups_get(scan->failures, key);
    standings_add(&failure->standings, scan->standing);
    if (failure->count++)
        return failure;
    failure->call_id = cells[ID];
    failure->time = cells[START];
    return failure;
}

static void take_call(struct scan *scan, const int64_t *cells)
{
    const char *name = reading_text(scan->reading, cells[NAME]);
    enum error_kind kind = cuda_error_of((int)cells[CODE]).kind;
    gpointer key = AS_POINTER((uint64_t)cells[THREAD] << 32 | (uint32_t)cells[CODE]);
    gpointer last = g_hash_table_lookup(scan->last, key);
    if (kind == ERROR_OF_KERNEL && scan->sticky && scan->sticky->key.kind == cells[CODE]) {
        scan->sticky->repeats++;
    } else if (kind == ERROR_OF_KERNEL) {
        scan->sticky = add_failure(scan, name, cells);
    } else if (kind == ERROR_OF_CALL && !(last && only_repeats(name))) {
        g_hash_table_insert(scan->last, key,
                            is_probing(scan, name, cells) ? (gpointer)scan
                                                          : add_failure(scan, name, cells));
    } else if (kind == ERROR_OF_CALL && last != scan && !((struct failure *)last)->check) {
        ((struct failure *)last)->check = reading_site(scan->reading, cells[STACK]);
    }
}

void failures_read(struct groups *failures, const struct standing *standing,
                   struct reading *reading)
{
    g_autoptr(GHashTable) callers = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) last = g_hash_table_new(NULL, NULL);
    struct scan scan = {failures, standing, reading, callers, last, NULL, 0};
    sqlite3_stmt *row = DB_QUERY(reading->db,
                                 "SELECT id, name, stack, thread, start_ns, result FROM cuda_call "
                                 "WHERE result AND result <> ?2 AND " OF_PROCESS("id"),
                                 INT(standing->process->base), INT(ERROR_NOT_READY));
    while (db_next(reading->db, row)) {
        int64_t cells[CODE + 1];
        for (int i = 0; i <= CODE; i++)
            cells[i] = db_int(row, i);
        take_call(&scan, cells);
    }
    EACH_POINTER (struct failure, failure, failures->all)
        if (!failure->suspects && cuda_error_of((int)failure->key.kind).kind == ERROR_OF_KERNEL)
            failure->suspects = launches_unfinished(reading, failure->call_id);
}

struct suspect { /* keyed by site and kernel */
    struct group_key key;
    int64_t launches;
};

static void tell_suspects(struct finding *finding, const GArray *launches, GString *message)
{
    struct groups suspects = groups_new(sizeof(struct suspect));
    json_t *list = json_array();
    EACH (const struct launch, launch, launches)
        ((struct suspect *)groups_get(&suspects,
                                      (struct group_key){launch->site, launch->kernel, 0, 0}))
            ->launches++;
    EACH_POINTER (const struct suspect, suspect, suspects.all) {
        const struct site *site = suspect->key.first;
        if (json_array_size(list) < SUSPECTS_TOLD)
            finding_mention(
                finding, site->place, "%s, launched %sat %s.",
                wording_raised(wording_launch(&(struct launch){.kernel = suspect->key.second})),
                suspect->launches > 1 ? interned("%s times ", words_count(suspect->launches).text)
                                      : "",
                site_label(site));
        json_array_append_new(
            list, with_place(json_pack("{so sI}", "kernel", cell_text(suspect->key.second),
                                       "launches", (json_int_t)suspect->launches),
                             &site->place));
    }
    guint count = suspects.all->len;
    if (count > SUSPECTS_TOLD)
        finding_mention(finding, (struct place){0}, "And %u more, which the JSON lists.",
                        count - SUSPECTS_TOLD);
    g_string_append(
        message,
        !count ? " The trace does not show which launch that was."
        : count == 1
            ? " One launch was not known to have finished by then:"
            : " It is one of these launches, which were not known to have finished by then:");
    if (count > 1) {
        char *fix = g_strconcat(finding->fix,
                                " With CUDA_LAUNCH_BLOCKING=1 the launch itself fails.", NULL);
        g_free(finding->fix);
        finding->fix = fix;
    }
    json_object_set_new(finding->evidence, "suspects", list);
    groups_clear(&suspects);
}

/* The memory pass may have seen the same fault, and knows the access. */
static void point_to_access(struct finding *finding, int code, const GArray *earlier)
{
    for (guint i = 0; i < earlier->len; i++) {
        const struct finding *access = &g_array_index(earlier, struct finding, i);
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

static void tell_failure(struct failure *failure, const struct job *job,
                         struct analysis_results *results)
{
    const char *name = failure->key.second;
    const struct standing *first = failure->standings->pdata[0];
    struct cuda_error error = cuda_error_of((int)failure->key.kind);
    struct finding finding =
        fault_new(job, FINDING_CUDA_ERROR, failure->standings, failure->key.first);
    bool is_bad_shape =
        error.code == ERROR_INVALID_VALUE && is_launch(name) && !strstr(name, "Graph");
    struct cuda_error cause = is_bad_shape ? cuda_error_of(ERROR_INVALID_SHAPE) : error;
    const char *code =
        error.name ? interned("%s (%d)", error.name, error.code) : interned("error %d", error.code);
    GString *message = g_string_new(NULL);
    bool is_pinning = error.code == ERROR_OUT_OF_MEMORY && strstr(name, "Host");
    if (is_pinning) {
        cause.meaning = "the host cannot pin that much memory";
        cause.fix = "Pin less at a time, such as a buffer that copies pass through.";
    }
    finding.fix = g_strdup(cause.fix);
    finding.evidence =
        json_pack("{so si so sI sb}", "call", cell_text(name), "code", error.code, "error",
                  cell_text(error.name), "calls", (json_int_t)failure->count + failure->repeats,
                  "asynchronous", failure->suspects != NULL);
    if (failure->suspects) {
        g_string_printf(
            message, "%s was the first%s to report %s: %s. This call is not the cause.", name,
            failure->repeats
                ? interned(" of %s calls", words_count(failure->count + failure->repeats).text)
                : "",
            code, cause.meaning);
        tell_suspects(&finding, failure->suspects, message);
        point_to_access(&finding, error.code, results->document->findings);
    } else {
        g_string_printf(message, "%s failed%s with %s: %s%s.", name,
                        failure->count > 1 ? interned(" %s times", words_count(failure->count).text)
                                           : "",
                        code, is_bad_shape ? "most likely " : "", cause.meaning);
        g_string_append(message, is_launch(name) ? " Nothing ran." : "");
    }
    if (error.code == ERROR_OUT_OF_MEMORY && !is_pinning &&
        !(first->process->lacks & LACKS_ALLOCATIONS))
        exhaustion_tell(&finding, job, first, failure->call_id, failure->time, message);
    if (failure->check)
        finding_mention(&finding, failure->check->place, "The program learns of it at %s.",
                        site_label(failure->check));
    finding.message = g_string_free(message, FALSE);
    analysis_add_fault(results, finding);
}

void failures_tell(struct groups *failures, const struct job *job, struct analysis_results *results)
{
    EACH_POINTER (struct failure, failure, failures->all) {
        tell_failure(failure, job, results);
        g_ptr_array_unref(failure->standings);
        g_clear_pointer(&failure->suspects, g_array_unref);
    }
    groups_clear(failures);
}
