/* Makes the uncoalesced-access and bank-conflict findings, and the tables of `coalescing`. */
#include "tools/analysis/accesses.h"
#include "tools/arrays.h"
#include "tools/output/units.h"

#define LINES_NAMED 6

static const char *const spaces[] = {"global", "shared"};
static const char *const ops[] = {"load", "store", "atomic"};

static int by_excess(gconstpointer a, gconstpointer b)
{
    const struct line *left = *(const struct line *const *)a;
    const struct line *right = *(const struct line *const *)b;
    int order = COMPARE(right->all_excess, left->all_excess);
    return order ? order : COMPARE(left->site->place.line, right->site->place.line);
}

static void append_other_lines(GString *message, const GPtrArray *wasteful)
{
    g_autoptr(GHashTable) named = g_hash_table_new(NULL, NULL);
    const struct line *worst = wasteful->pdata[0];
    g_hash_table_add(named, (gpointer)worst->key.second);
    guint others = 0;
    EACH_POINTER (const struct line, line, wasteful) {
        if (!line->site->place.file || !g_hash_table_add(named, (gpointer)line->key.second) ||
            ++others > LINES_NAMED)
            continue;
        g_string_append(message, others == 1 ? " Other wasteful lines: " : ", ");
        if (line->site->place.file == worst->site->place.file)
            g_string_append_printf(message, "%d", line->site->place.line);
        else
            g_string_append(message, site_label(line->site));
    }
    if (others > LINES_NAMED)
        g_string_append_printf(message, " and %u more", others - LINES_NAMED);
    if (others)
        g_string_append_c(message, '.');
}

static char *describe(const struct kernel *kernel, int other_kernels, const GPtrArray *wasteful)
{
    const struct line *worst = wasteful->pdata[0];
    GString *message = g_string_new(NULL);
    g_string_printf(message, "In the kernel %s", kernel->short_name);
    if (other_kernels)
        g_string_append_printf(message, " and %s like it",
                               words_of(other_kernels, "other", "others").text);
    g_string_append_printf(
        message,
        worst->key.kind == SPACE_SHARED
            ? ", a warp's %s takes %.3g turns at shared memory where %.3g would do"
            : ", a warp's %s touches %.3g sectors of 32 bytes where %.3g would do",
        ops[worst->key.detail], (double)worst->sectors / (double)worst->requests,
        (double)worst->ideal / (double)worst->requests);
    if (worst->pattern.kind == PATTERN_SCATTERED)
        g_string_append(message, ": the threads' addresses are scattered.");
    else if (worst->pattern.kind == PATTERN_MISALIGNED)
        g_string_append(message, ": the threads' addresses form short or misaligned runs.");
    else
        g_string_append_printf(message, ": neighbouring threads are %s bytes apart.",
                               words_count((int64_t)worst->pattern.stride).text);
    if (!worst->site->place.file)
        g_string_append_printf(message, " To see the line, compile with %s.",
                               kernel->is_openacc ? "-g (GCC) or -gpu=lineinfo (NVHPC)"
                                                  : "nvcc -lineinfo");
    append_other_lines(message, wasteful);
    return g_string_free(message, FALSE);
}

static json_t *evidence_of(const struct kernel *kernel, const GPtrArray *wasteful)
{
    const struct line *worst = wasteful->pdata[0];
    json_t *lines = json_array();
    EACH_POINTER (const struct line, line, wasteful)
        json_array_append_new(
            lines,
            json_pack("{so so ss sI sI sI}", "file", cell_text(line->site->place.file), "line",
                      cell_if(line->site->place.file, line->site->place.line), "op",
                      ops[line->key.detail], "requests", (json_int_t)line->requests, "sectors",
                      (json_int_t)line->sectors, "ideal_sectors", (json_int_t)line->ideal));
    return json_pack("{so ss so so so so so}", "kernel", cell_text(kernel->key.first), "pattern",
                     pattern_name(worst->pattern.kind), "stride_bytes",
                     cell_if(worst->pattern.stride, (int64_t)worst->pattern.stride),
                     "sectors_over_ideal",
                     cell_quotient((double)worst->sectors, (double)worst->ideal), "launches",
                     cell_if(kernel->launches, kernel->launches), "kernel_ns",
                     cell_if(kernel->launches, kernel->ns), "lines", lines);
}

/* Keyed by a kernel's worst line and its pattern. Kernels that share both, as instances of one
 * template do, share the fix, and the kernel's other lines mostly share the cause. */
struct fault {
    struct group_key key;
    const struct kernel *kernel; /* the one with the largest saving */
    GPtrArray *wasteful;         /* its lines, the worst first */
    int kernel_count;
    int64_t saving_ns;
};

static void add_fault(struct groups *faults, const struct kernel *kernel, enum access_space space)
{
    g_autoptr(GPtrArray) wasteful = g_ptr_array_new();
    EACH_POINTER (struct line, line, kernel->lines)
        if (line->key.kind == space && line_is_wasteful(line))
            g_ptr_array_add(wasteful, line);
    if (wasteful->len == 0)
        return;
    g_ptr_array_sort(wasteful, by_excess);
    const struct line *worst = wasteful->pdata[0];
    struct fault *fault = groups_get(
        faults, (struct group_key){worst->key.second, worst->site->place.file ? NULL : kernel,
                                   space, (int64_t)worst->pattern.stride});
    int64_t saving_ns = tally_most(&kernel->saving[space]);
    if (!fault->kernel || saving_ns > tally_most(&fault->kernel->saving[space])) {
        g_clear_pointer(&fault->wasteful, g_ptr_array_unref);
        fault->kernel = kernel;
        fault->wasteful = g_steal_pointer(&wasteful);
    }
    fault->kernel_count++;
    fault->saving_ns += saving_ns;
}

static void add_finding(const struct fault *fault, struct study *study)
{
    const struct kernel *kernel = fault->kernel;
    const struct line *worst = fault->wasteful->pdata[0];
    const struct tally *saving = &kernel->saving[fault->key.kind];
    bool is_shared = fault->key.kind == SPACE_SHARED;
    struct finding finding = tally_finding(saving->processes ? saving : &kernel->measured, study,
                                           is_shared ? "bank-conflict" : "uncoalesced-access");
    const struct place launch = finding.site.place;
    finding.site = worst->site->place.file ? *worst->site
                                           : (struct site){.place.function = kernel->short_name};
    if (launch.file && finding.site.caller_count < SITE_CALLERS)
        finding.site.callers[finding.site.caller_count++] = launch;
    finding.saving_ns = saving->processes ? fault->saving_ns : SAVING_UNKNOWN;
    finding.message = describe(kernel, fault->kernel_count - 1, fault->wasteful);
    finding.fix = g_strdup(
        is_shared ? "Pad each row of the shared array by one element, so that a "
                    "column lies in different banks."
                  : pattern_fix(worst->pattern.kind, kernel->is_openacc, worst->site->place.file));
    finding.evidence = evidence_of(kernel, fault->wasteful);
    json_object_set_new(finding.evidence, "kernels", json_integer(fault->kernel_count));
    study_add(study, finding);
}

static void add_tables(const struct accesses *accesses, struct document *document)
{
    static const struct column kernel_columns[] = {{"kernel", NULL, UNIT_TEXT},
                                                   {"short_name", "kernel", UNIT_TEXT},
                                                   {"kernel_ns", "time", UNIT_NS},
                                                   {"launches", "launches", UNIT_COUNT},
                                                   {"measured_launches", "measured", UNIT_COUNT},
                                                   {"sampled_share", "of their blocks", UNIT_SHARE},
                                                   {"wasted_share", "sectors wasted", UNIT_SHARE}};
    static const struct column line_columns[] = {{"kernel", NULL, UNIT_TEXT},
                                                 {"short_name", "kernel", UNIT_TEXT},
                                                 PLACE_COLUMNS,
                                                 {"space", "space", UNIT_TEXT},
                                                 {"op", "op", UNIT_TEXT},
                                                 {"requests", "requests", UNIT_COUNT},
                                                 {"sectors", "sectors", UNIT_COUNT},
                                                 {"ideal_sectors", "ideal", UNIT_COUNT},
                                                 {"sectors_over_ideal", "ratio", UNIT_RATIO}};
    json_t *rows =
        DOCUMENT_TABLE(document, "kernels", "Kernels, summed over ranks", kernel_columns);
    EACH_POINTER (const struct kernel, kernel, accesses->kernels.all) {
        double excess = 0;
        EACH_POINTER (const struct line, line, kernel->lines)
            excess += line->key.kind == SPACE_GLOBAL ? line->all_excess : 0;
        TABLE_ADD(rows, cell_text(kernel->key.first), cell_text(kernel->short_name),
                  cell_if(kernel->launches, kernel->ns),
                  cell_if(kernel->launches, kernel->launches), json_integer(kernel->samples),
                  cell_quotient((double)kernel->sampled_blocks, (double)kernel->blocks),
                  cell_quotient(excess, kernel->sectors[SPACE_GLOBAL]));
    }
    table_sort(rows, 2);
    rows = DOCUMENT_TABLE(document, "accesses",
                          "Sampled accesses, most waste first (shared memory counts wavefronts)",
                          line_columns);
    g_ptr_array_sort(accesses->lines.all, by_excess);
    EACH_POINTER (const struct line, line, accesses->lines.all) {
        const struct kernel *kernel = line->key.first;
        TABLE_ADD(rows, cell_text(kernel->key.first), cell_text(kernel->short_name),
                  PLACE_CELLS(line->site->place), cell_text(spaces[line->key.kind]),
                  cell_text(ops[line->key.detail]), json_integer(line->requests),
                  json_integer(line->sectors), json_integer(line->ideal),
                  cell_quotient((double)line->sectors, (double)line->ideal));
    }
}

static void say_if_unmeasured(const struct accesses *accesses, const struct study *study)
{
    const struct selection *selection = study->selection;
    GPtrArray *warnings = study->document->warnings;
    g_autofree char *remedy = g_strdup_printf(
        "record the same command again with `warptrace record --memory -o %s -- COMMAND`",
        g_file_test(selection->trace->path, G_FILE_TEST_IS_DIR) ? selection->trace->path : "TRACE");
    if (selection->stale_memory)
        document_say(warnings,
                     "coalescing was not measured: the memory pass of run %d does not count, "
                     "because %s; %s",
                     selection->stale_memory->number, selection->stale_reason, remedy);
    else if (!selection->memory)
        document_say(warnings, "coalescing was not measured; %s", remedy);
    else if (accesses->kernels.all->len == 0)
        document_say(warnings,
                     "coalescing was not measured: the memory pass saw no kernel on a GPU");
}

static void finish(void *state, struct study *study)
{
    struct accesses *accesses = state;
    struct groups faults = groups_new(sizeof(struct fault));
    accesses_sum(accesses);
    say_if_unmeasured(accesses, study);
    if (study->wants_tables)
        add_tables(accesses, study->document);
    EACH_POINTER (const struct kernel, kernel, accesses->kernels.all) {
        add_fault(&faults, kernel, SPACE_GLOBAL);
        add_fault(&faults, kernel, SPACE_SHARED);
    }
    EACH_POINTER (const struct fault, fault, faults.all) {
        add_finding(fault, study);
        g_ptr_array_unref(fault->wasteful);
    }
    groups_clear(&faults);
    accesses_free(accesses);
}

const struct analysis coalescing_analysis = {.start = accesses_start,
                                             .visit_memory = accesses_visit_memory,
                                             .visit_timeline = accesses_visit_timeline,
                                             .finish = finish};
