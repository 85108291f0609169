#include "tools/import/nsys/lacks.h"

#include "tools/base/arrays.h"

static const struct {
    enum lack lack;
    const char *name, *effect;
} words[] = {
    {LACKS_CUDA, "no CUDA calls", "no gaps or transfers; profile with `-t cuda`"},
    {LACKS_MPI, "no MPI calls", "no `mpi`, and waits count as host work; profile with `-t mpi`"},
    {LACKS_GRAPH_NODES, "no graph nodes",
     "a graph counts as one kernel; profile with `--cuda-graph-trace=node`"},
    {LACKS_LINES, "no source lines", "findings name calls instead"},
    {LACKS_MEMORY_PASS, "no memory pass", "no `coalescing`"},
    {LACKS_ADDRESSES, "no buffer addresses", "data that is copied twice goes unseen"},
    {LACKS_ALLOCATIONS, "no allocation sizes", "no leaks"},
    {LACKS_ENDING, "no unfinished calls", "no hangs or crashes in `debug`"},
};

char *lacks_note(unsigned lacks)
{
    GString *note = g_string_new("this export of Nsight Systems has ");
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++) {
        if (!(lacks & words[i].lack))
            continue;
        lacks &= ~words[i].lack;
        const char *joint = !lacks ? "" : lacks & (lacks - 1) ? ", " : " and ";
        g_string_append_printf(note, "%s (%s)%s", words[i].name, words[i].effect, joint);
    }
    return g_string_free(note, FALSE);
}

unsigned lacks_of_note(const char *note)
{
    unsigned lacks = 0;
    for (size_t i = 0; note && i < G_N_ELEMENTS(words); i++)
        lacks |= strstr(note, words[i].name) ? words[i].lack : 0;
    return lacks;
}

const char *lacks_reason(const struct run *run, unsigned needed)
{
    unsigned lacks = 0;
    EACH (const struct process, process, run->processes)
        lacks |= process->lacks;
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
        if (lacks & needed & words[i].lack)
            return words[i].name;
    return NULL;
}
