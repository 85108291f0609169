/* Where each process stands, for programs: a row for each, and the details of each group of like
 * ones. */
#include "tools/analyses/debug/parts.h"

static json_t *stack_json(const struct site *site)
{
    json_t *frames = json_array();
    if (site->place.function || site->place.file)
        json_array_append_new(frames, place_json(&site->place));
    for (int i = 0; i < site->caller_count; i++)
        json_array_append_new(frames, place_json(&site->callers[i]));
    return frames;
}

static const char *doing_name(const struct thread *thread)
{
    static const char *const names[] = {"own-code", "mpi", "mpi-polls", "cuda", "cuda-polls"};
    return thread ? names[thread->doing] : NULL;
}

static json_t *thread_json(const struct thread *thread)
{
    json_t *ranges = json_array();
    json_t *constructs = json_array();
    EACH_POINTER (const char, range, thread->ranges)
        json_array_append_new(ranges, cell_text(range));
    EACH (const struct construct, construct, thread->constructs)
        json_array_append_new(constructs,
                              with_place(json_pack("{so}", "kind", cell_text(construct->kind)),
                                         &construct->site->place));
    return json_pack("{ss so so so so}", "doing", doing_name(thread), "call",
                     cell_text(thread->call), "stack", stack_json(thread_site(thread)),
                     "nvtx_ranges", ranges, "acc_events", constructs);
}

static json_t *group_json(const GPtrArray *standings)
{
    const struct standing *first = standings->pdata[0];
    json_t *threads = json_array();
    json_t *launches = json_array();
    EACH (const struct thread, thread, first->threads)
        json_array_append_new(threads, thread_json(thread));
    EACH (const struct launch, launch, first->launches)
        json_array_append_new(
            launches, with_place(json_pack("{so sI sI}", "kernel", cell_text(launch->kernel),
                                           "stream", (json_int_t)launch->stream, "for_ns",
                                           (json_int_t)(first->process->end - launch->time)),
                                 &launch->site->place));
    return json_pack("{so so so}", "ranks", ranks_json(standings), "threads", threads,
                     "unfinished_launches", launches);
}

static const char *awaited_in_words(const struct blocking *blocking,
                                    const struct standing *standing)
{
    const struct blocked_rank *rank = blocking_of(blocking, standing);
    g_autoptr(GPtrArray) all = g_ptr_array_new();
    if (!rank)
        return NULL;
    EACH (const struct block, block, rank->blocks)
        EACH (const struct need, need, block->needs)
            EACH_POINTER (struct standing, other, need->others)
                g_ptr_array_add(all, other);
    return wording_who(all);
}

static void add_row(json_t *rows, const struct blocking *blocking, const struct standing *standing,
                    int64_t group)
{
    static const char *const fates[] = {"missing",  "running",   "silent",  "finished",
                                        "vanished", "signalled", "aborted", "exited"};
    const struct process *process = standing->process;
    const struct thread *thread = standing_thread(standing);
    bool is_there = standing->fate != FATE_MISSING;
    TABLE_ADD(rows, cell_if(process->rank >= 0, process->rank), cell_text(process->host),
              cell_if(is_there, process->pid), json_integer(group),
              cell_text(fates[standing->fate]), cell_text(standing->ending.signal),
              cell_if(standing->ending.status >= 0, standing->ending.status),
              cell_if(is_there, standing_age(blocking->job, standing)),
              cell_text(doing_name(thread)), cell_text(thread ? thread->call : NULL),
              cell_if(thread, thread ? thread_ns(standing, thread) : 0),
              cell_text(awaited_in_words(blocking, standing)),
              json_boolean(blocking_is_stuck(blocking, standing)),
              PLACE_CELLS((thread ? thread_site(thread) : standing->ending.site)->place));
}

struct table *standings_table(const struct blocking *blocking, const GPtrArray *groups,
                              struct document *document)
{
    static const struct column columns[] = {
        {.key = "rank"},       {.key = "host"},   {.key = "pid"},    {.key = "group"},
        {.key = "state"},      {.key = "signal"}, {.key = "status"}, {.key = "age_ns"},
        {.key = "doing"},      {.key = "call"},   {.key = "for_ns"}, {.key = "waits_for"},
        {.key = "deadlocked"}, PLACE_COLUMNS};
    json_t *rows = DOCUMENT_TABLE(document, "ranks", NULL, columns);
    json_t *details = json_array();
    g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL);
    EACH_POINTER (const GPtrArray, standings, groups) {
        EACH_POINTER (struct standing, standing, standings)
            g_hash_table_insert(numbers, standing, AS_POINTER(json_array_size(details)));
        json_array_append_new(details, group_json(standings));
    }
    EACH_POINTER (const struct standing, standing, blocking->job->standings)
        add_row(rows, blocking, standing, AS_NUMBER(g_hash_table_lookup(numbers, standing)));
    json_object_set_new(document->fields, "groups", details);
    return &g_array_index(document->tables, struct table, document->tables->len - 1);
}
