#include "libtrace/core/base/objects.h"

#include <stddef.h>

bool object_holds(const struct dl_phdr_info *object, const void *address)
{
    for (int i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD &&
            (ElfW(Addr))address - object->dlpi_addr - segment->p_vaddr < segment->p_memsz)
            return true;
    }
    return false;
}

struct search {
    const void *address; /* or NULL, to search by index */
    unsigned index;
    struct dl_phdr_info *found;
};

static int stop_if_wanted(struct dl_phdr_info *object, size_t size, void *data)
{
    (void)size;
    struct search *search = data;
    if (search->address ? !object_holds(object, search->address) : search->index-- > 0)
        return 0;
    *search->found = *object;
    return 1;
}

bool object_at(const void *address, struct dl_phdr_info *object)
{
    return address && dl_iterate_phdr(stop_if_wanted, &(struct search){address, 0, object});
}

bool object_numbered(unsigned index, struct dl_phdr_info *object)
{
    return dl_iterate_phdr(stop_if_wanted, &(struct search){NULL, index, object});
}

const ElfW(Phdr) * object_segment(const struct dl_phdr_info *object, ElfW(Word) type)
{
    for (int i = 0; i < object->dlpi_phnum; i++)
        if (object->dlpi_phdr[i].p_type == type)
            return &object->dlpi_phdr[i];
    return NULL;
}

ElfW(Addr) object_dynamic_entry(const struct dl_phdr_info *object, ElfW(Sxword) tag)
{
    const ElfW(Phdr) *section = object_segment(object, PT_DYNAMIC);
    if (!section)
        return 0;
    for (const ElfW(Dyn) *at = (const ElfW(Dyn) *)(object->dlpi_addr + section->p_vaddr);
         at->d_tag != DT_NULL; at++)
        if (at->d_tag == tag)
            return at->d_un.d_val;
    return 0;
}
