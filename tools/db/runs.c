#include "tools/db/runs.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tools/arrays.h"
#include "tools/texts.h"

#define READ_AHEAD_BYTES_MOST (64 << 20)

static void free_run(gpointer data)
{
    struct run *run = data;
    g_array_unref(run->processes);
    g_free(run);
}

static int by_start(gconstpointer a, gconstpointer b)
{
    return COMPARE(process_start_date(a), process_start_date(b));
}

static int by_rank(gconstpointer a, gconstpointer b)
{
    return COMPARE((unsigned)((const struct process *)a)->rank,
                   (unsigned)((const struct process *)b)->rank);
}

/* A recorded script may launch several MPI jobs, which inherit its run. Their ranks must not be
 * mixed, so the later jobs become NAME.2 and so on. A name that the user chose is left alone. */
static const char *name_for(GHashTable *jobs, const struct process *process)
{
    if (process->rank < 0 || !process->job || !run_name_is_generated(process->run))
        return process->run;
    GArray *known = g_hash_table_lookup(jobs, process->run);
    if (!known)
        g_hash_table_insert(jobs, (gpointer)process->run, known = ARRAY_OF(int64_t));
    guint index = 0;
    while (index < known->len && g_array_index(known, int64_t, index) != process->job)
        index++;
    if (index == known->len)
        g_array_append_val(known, process->job);
    g_autofree char *numbered = g_strdup_printf("%s.%u", process->run, index + 1);
    return index ? intern(numbered) : process->run;
}

GPtrArray *runs_of(const GArray *processes)
{
    GPtrArray *runs = g_ptr_array_new_with_free_func(free_run);
    g_autoptr(GHashTable) jobs =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    g_autoptr(GHashTable) named = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GArray) in_order =
        g_array_append_vals(ARRAY_OF(struct process), processes->data, processes->len);
    g_array_sort(in_order, by_start);
    EACH (struct process, process, in_order) {
        process->run = name_for(jobs, process);
        g_autofree char *key = g_strdup_printf("%d %s", process->pass, process->run);
        struct run *run = g_hash_table_lookup(named, key);
        if (!run) {
            run = g_new(struct run, 1);
            *run = (struct run){.name = process->run,
                                .pass = process->pass,
                                .number = (int)runs->len + 1,
                                .processes = ARRAY_OF(struct process),
                                .start = process_start_date(process),
                                .end = INT64_MIN};
            g_hash_table_insert(named, g_steal_pointer(&key), run);
            g_ptr_array_add(runs, run);
        }
        g_array_append_val(run->processes, *process);
        run->end = MAX(run->end, process_end_date(process));
    }
    EACH_POINTER (struct run, run, runs) {
        g_array_sort(run->processes, by_rank); /* stable */
        run->realtime_offset = run_leader(run)->realtime_offset;
    }
    return runs;
}

const struct process *run_leader(const struct run *run)
{
    return &g_array_index(run->processes, struct process, 0);
}

void run_read_ahead(const struct run *run, guint index)
{
    struct stat info;
    int file = index < run->processes->len
                   ? open(run_leader(run)[index].file, O_RDONLY | O_NONBLOCK | O_CLOEXEC)
                   : -1;
    if (file < 0)
        return;
    if (fstat(file, &info) == 0 && info.st_size <= READ_AHEAD_BYTES_MOST)
        posix_fadvise(file, 0, 0, POSIX_FADV_WILLNEED);
    close(file);
}

bool run_has_rank_twice(const struct run *run)
{
    EACH (const struct process, process, run->processes)
        if (process != run_leader(run) && process->rank >= 0 && process->rank == process[-1].rank)
            return true;
    return false;
}
