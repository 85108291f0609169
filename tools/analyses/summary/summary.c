/* Adds up time by name, for each kind of event, and by process. */
#include "tools/analyses/analysis.h"
#include "tools/analyses/common/spread.h"
#include "tools/base/arrays.h"
#include "tools/base/groups.h"
#include "tools/base/texts.h"
#include "tools/db/schema.h"

/* Each query gives: name, short name, count, total, longest, bytes. */
#define TIMES "count(*), total(x.duration_ns), max(x.duration_ns)"
/* A call that never returned has lasted until its process's end. */
#define CALL_NS                                                                     \
    "coalesce(x.duration_ns, max(0, (SELECT end_ns FROM process WHERE " OF_PROCESS( \
        "id") ") - x.start_ns))"
#define FROM(table) " FROM " table " x WHERE " OF_PROCESS("x.id")

enum section_id {
    KERNELS,
    TRANSFERS,
    CUDA_CALLS,
    MPI_CALLS,
    ACC_EVENTS,
    NVTX_RANGES,
    SECTION_COUNT
};

/* clang-format off */
static const struct section {
    const char *key, *title, *query;
} sections[SECTION_COUNT] = {
    [KERNELS] = {"kernels", "Kernels",
        "SELECT " STRING("h.name") ", " STRING("h.short_name") ", " TIMES ", NULL FROM kernel x "
        "LEFT JOIN shape h ON h.id = x.shape WHERE " OF_PROCESS("x.id") " GROUP BY h.name"},
    [TRANSFERS] = {"transfers", "Transfers",
        "SELECT " DIRECTION("direction") " || "
        "CASE WHEN 1 IN (source_kind, destination_kind) THEN ', pageable' ELSE '' END, "
        "NULL, " TIMES ", total(bytes)" FROM("copy") " GROUP BY 1 UNION ALL "
        "SELECT 'memset', NULL, " TIMES ", total(bytes)" FROM("memset") " GROUP BY 1"},
    [CUDA_CALLS] = {"cuda_calls", "CUDA calls",
        "SELECT " STRING("name") ", NULL, count(*), total(" CALL_NS "), max(" CALL_NS "), "
        "NULL" FROM("cuda_call") " GROUP BY name"},
    [MPI_CALLS] = {"mpi_calls", "MPI calls",
        "SELECT " STRING("name") ", NULL, total(calls), total(coalesce(inside_ns, " CALL_NS ")), "
        "max(coalesce(inside_ns / calls, " CALL_NS ")), NULL" FROM("mpi_call") " GROUP BY name"},
    [ACC_EVENTS] = {"acc_events", "OpenACC directives",
        "SELECT " STRING("x.kind") ", "
        "coalesce(" STRING("x.file") ", s.file) || ':' || coalesce(x.line, s.line), "
        TIMES ", NULL FROM acc_event x LEFT JOIN stack s ON s.id = x.stack "
        "WHERE " OF_PROCESS("x.id") " AND x.parent IS NULL GROUP BY 1, 2"},
    [NVTX_RANGES] = {"nvtx_ranges", "NVTX ranges",
        "SELECT coalesce(" STRING("domain") " || ': ', '') || coalesce(" STRING("name") ", ''), "
        "NULL, " TIMES ", NULL" FROM("nvtx_event") " AND NOT is_mark GROUP BY domain, name"},
};
/* clang-format on */

struct entry {
    struct group_key key;
    const char *label;
    int64_t count, total_ns, longest_ns, bytes;
};

struct summary {
    struct groups entries;
    json_t *processes;

    /* Processes are read at once, but added up in their order. The lock guards the whole state. */
    GMutex lock;
    const struct run *run;
    GArray **waiting; /* for each process, its entries until they are added */
    guint added;      /* processes */
};

static void *start(const struct analysis_context *context)
{
    const struct run *run = context->selection->timeline;
    struct summary *summary = g_new(struct summary, 1);
    *summary = (struct summary){groups_new(sizeof(struct entry)), json_array(), .run = run,
                                .waiting = g_new0(GArray *, run ? run->processes->len + 1 : 1)};
    g_mutex_init(&summary->lock);
    return summary;
}

static struct entry entry_of(enum section_id section, sqlite3_stmt *row)
{
    const char *name = db_text(row, 0);
    const char *label = db_text(row, 1);
    if (section == ACC_EVENTS && name && label) {
        g_autofree char *place = g_path_get_basename(label);
        name = label = interned("%s at %s", name, place);
    }
    return (struct entry){{.first = name, .kind = section},
                          label ? label : name,
                          db_int(row, 2),
                          db_int(row, 3),
                          db_int(row, 4),
                          db_int(row, 5)};
}

static GArray *gather(struct db *db, const struct process *process)
{
    GArray *entries = ARRAY_OF(struct entry);
    for (enum section_id section = 0; section < SECTION_COUNT; section++) {
        sqlite3_stmt *row = DB_QUERY(db, sections[section].query, INT(process->base));
        while (db_next(db, row)) {
            struct entry entry = entry_of(section, row);
            g_array_append_val(entries, entry);
        }
    }
    return entries;
}

/* A sum of damaged numbers stops at the largest one. */
static void add_to(int64_t *sum, int64_t more)
{
    if (__builtin_add_overflow(*sum, more, sum))
        *sum = more > 0 ? INT64_MAX : INT64_MIN;
}

static void take(struct summary *summary, const struct process *process, const GArray *entries)
{
    int64_t total_ns[SECTION_COUNT] = {0};
    EACH (const struct entry, own, entries) {
        struct entry *entry = groups_get(&summary->entries, own->key);
        entry->label = own->label;
        entry->count += own->count;
        add_to(&entry->total_ns, own->total_ns);
        entry->longest_ns = MAX(entry->longest_ns, own->longest_ns);
        add_to(&entry->bytes, own->bytes);
        add_to(&total_ns[own->key.kind], own->total_ns);
    }
    TABLE_ADD(summary->processes, cell_if(process->rank >= 0, process->rank),
              cell_text(process->host), json_integer(process->pid),
              json_integer(process->end - process->start), json_integer(total_ns[KERNELS]),
              json_integer(total_ns[TRANSFERS]), json_integer(total_ns[CUDA_CALLS]),
              json_integer(total_ns[MPI_CALLS]), json_boolean(process_is_complete(process)));
}

static void visit(void *state, const struct batch *batch)
{
    struct summary *summary = state;
    const struct process *first = run_leader(summary->run);
    GArray *own = gather(batch->db, batch->process);
    g_mutex_lock(&summary->lock);
    summary->waiting[batch->process - first] = own;
    for (GArray *entries; (entries = summary->waiting[summary->added]); summary->added++) {
        take(summary, first + summary->added, entries);
        g_array_unref(entries);
    }
    g_mutex_unlock(&summary->lock);
}

static void finish(void *state, struct analysis_results *results)
{
    static const struct column columns[] = {
        {"total_ns", "total", UNIT_NS}, {"count", "count", UNIT_COUNT},
        {"mean_ns", "mean", UNIT_NS},   {"longest_ns", "longest", UNIT_NS},
        {"name", NULL, UNIT_TEXT},      {"short_name", "name", UNIT_TEXT},
        {"bytes", "bytes", UNIT_BYTES}, {"bytes_per_second", "rate", UNIT_BYTES_PER_S}};
    static const struct column process_columns[] = {
        {"rank", "rank", UNIT_PLAIN},         {"host", "host", UNIT_TEXT},
        {"pid", "pid", UNIT_PLAIN},           {"wall_ns", "wall", UNIT_NS},
        {"kernel_ns", "kernels", UNIT_NS},    {"transfer_ns", "transfers", UNIT_NS},
        {"cuda_call_ns", "in CUDA", UNIT_NS}, {"mpi_ns", "in MPI", UNIT_NS},
        {"complete", "complete", UNIT_TEXT}};
    struct summary *summary = state;
    if (json_array_size(summary->processes) > 1)
        document_say(results->document->opening, "Times and counts are summed over ranks.");
    for (enum section_id section = 0; section < SECTION_COUNT; section++) {
        size_t column_count = G_N_ELEMENTS(columns) - (section == TRANSFERS ? 0 : 2);
        json_t *rows = document_table(results->document, sections[section].key,
                                      sections[section].title, columns, column_count);
        EACH_POINTER (const struct entry, entry, summary->entries.all) {
            if (entry->key.kind != section)
                continue;
            TABLE_ADD(rows, json_integer(entry->total_ns), json_integer(entry->count),
                      json_integer(entry->total_ns / MAX(entry->count, 1)),
                      json_integer(entry->longest_ns), cell_text(entry->key.first),
                      cell_text(entry->label));
            json_t *row = json_array_get(rows, json_array_size(rows) - 1);
            if (section == TRANSFERS) {
                json_array_append_new(row, json_integer(entry->bytes));
                json_array_append_new(
                    row, cell_quotient(1e9 * (double)entry->bytes, (double)entry->total_ns));
            }
        }
        table_sort(rows, 0);
    }
    spread_tell(results->document, summary->processes, 4, "A rank's time in kernels");
    spread_tell(results->document, summary->processes, 7, "A rank's time in MPI");
    json_array_extend(DOCUMENT_TABLE(results->document, "ranks", "Ranks", process_columns),
                      summary->processes);
    groups_clear(&summary->entries);
    json_decref(summary->processes);
    g_mutex_clear(&summary->lock);
    g_free(summary->waiting);
    g_free(summary);
}

const struct analysis summary_analysis = {
    "summary",      SUBJECT_SUMMARY, INPUT_TABLES | INPUT_ANY_ORDER, DETAIL_TABLES, .start = start,
    .visit = visit, .finish = finish};
