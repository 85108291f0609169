/* Tells the calls that the program makes from a callback apart from others inside a recorded call.
 *
 * MPI runs the program's code to copy and delete attributes, to handle errors and to serve
 * generalized requests. The other calls come from the library itself, or from another tool. The
 * return address cannot tell these apart, since a callback may end with a jump to its call. */
#include <dlfcn.h>
#include <link.h>

#include "libtrace/probes/mpi/probe.h"

static struct segment {
    uintptr_t start, size;
} fortran_binding;

static int find_segment(struct dl_phdr_info *object, size_t size, void *address)
{
    (void)size;
    for (int i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *header = &object->dlpi_phdr[i];
        struct segment segment = {object->dlpi_addr + header->p_vaddr, header->p_memsz};
        if (header->p_type == PT_LOAD && (uintptr_t)address - segment.start < segment.size) {
            fortran_binding = segment;
            return 1;
        }
    }
    return 0;
}

static bool is_in_fortran_binding(const void *address)
{
    return (uintptr_t)address - fortran_binding.start < fortran_binding.size;
}

/* A binding that is part of the library cannot be told from it. */
__attribute__((constructor)) static void find_fortran_binding(void)
{
    dl_iterate_phdr(find_segment, dlsym(RTLD_DEFAULT, "pmpi_init_"));
    if (is_in_fortran_binding((void *)PMPI_Comm_rank))
        fortran_binding.size = 0;
}

/* Libraries and tools call PMPI_*, and so do Fortran bindings for the program. The exception is
 * ROMIO, the code behind file calls. It also uses some MPI_* names, and goes on inside any call
 * while one of its requests is open. */
bool callback_has_made(const struct origin *origin, enum mpi_call_id outer)
{
    if (origin->is_profiling && !is_in_fortran_binding(origin->caller))
        return false;
    return origin->id == ID_Abort ||
           (outer < FIRST_FILE_CALL && origin->id < FIRST_ONE_SIDED_CALL &&
            origin->id != ID_Ialltoall);
}
