/* Decides who has made an MPI call that arrives inside another MPI call.
 *
 * MPI calls back into the program to copy and delete attributes, to handle errors and to serve
 * generalized requests. The program's calls from such a callback are recorded. All other inner
 * calls come from the MPI library or from another tool. The return address cannot distinguish the
 * two, because a callback may end with a tail call. */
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

/* If the Fortran binding is part of the MPI library itself, its calls cannot be recognised. */
__attribute__((constructor)) static void find_fortran_binding(void)
{
    dl_iterate_phdr(find_segment, dlsym(RTLD_DEFAULT, "pmpi_init_"));
    if (is_in_fortran_binding((void *)PMPI_Comm_rank))
        fortran_binding.size = 0;
}

/* The MPI library and other tools call PMPI_*. The Fortran binding does too, but on behalf of the
 * program. The exception is ROMIO, which implements the file calls. It also calls some MPI_*
 * functions, and it runs inside any MPI call while one of its requests is open. */
bool is_call_from_callback(const struct origin *origin, enum mpi_call_id outer)
{
    if (origin->is_profiling && !is_in_fortran_binding(origin->caller))
        return false;
    return origin->id == ID_Abort ||
           (outer < FIRST_FILE_CALL && origin->id < FIRST_ONE_SIDED_CALL &&
            origin->id != ID_Ialltoall);
}
