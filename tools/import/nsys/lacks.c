#include "tools/import/nsys/lacks.h"

#include "tools/base/texts.h"
#include "tools/db/capabilities.h"

static const struct {
    enum capability capability;
    const char *name, *effect;
} words[] = {
    {HAS_CUDA, "no CUDA calls", "no gaps or transfers; profile with `-t cuda`"},
    {HAS_MPI, "no MPI calls", "no `mpi`, and waits count as host work; profile with `-t mpi`"},
    {HAS_GRAPH_NODES, "no graph nodes",
     "a graph counts as one kernel; profile with `--cuda-graph-trace=node`"},
    {HAS_LINES, "no source lines", "findings name calls instead"},
    {HAS_MEMORY_PASS, "no memory pass", "no `coalescing`"},
    {HAS_ADDRESSES, "no buffer addresses", "data that is copied twice goes unseen"},
    {HAS_ALLOCATIONS, "no allocation sizes", "no leaks"},
    {HAS_ENDING, "no unfinished calls", "no hangs or crashes in `debug`"},
};

const char *lacks_note(unsigned lacks)
{
    g_autoptr(GString) note = g_string_new("this export of Nsight Systems has ");
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++) {
        if (!(lacks & words[i].capability))
            continue;
        lacks &= ~words[i].capability;
        const char *joint = !lacks ? "" : lacks & (lacks - 1) ? ", " : " and ";
        g_string_append_printf(note, "%s (%s)%s", words[i].name, words[i].effect, joint);
    }
    return intern(note->str);
}

const char *lacks_phrase(unsigned lacks)
{
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
        if (lacks & words[i].capability)
            return words[i].name;
    return NULL;
}
