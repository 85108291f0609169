/* Finds the ELF objects that the process has loaded. A description is valid while its object stays
 * loaded. */
#ifndef WARPTRACE_CORE_BASE_OBJECTS_H
#define WARPTRACE_CORE_BASE_OBJECTS_H

#include <link.h>
#include <stdbool.h>

bool object_holds(const struct dl_phdr_info *object, const void *address);

/* False if the address lies in no object. */
bool object_at(const void *address, struct dl_phdr_info *object);

/* Finds an object by its position in the loader's list, where the executable is 0. False if there
 * is no such position. */
bool object_numbered(unsigned index, struct dl_phdr_info *object);

/* The value of an entry in the object's dynamic section, or 0. */
ElfW(Addr) object_dynamic_entry(const struct dl_phdr_info *object, ElfW(Sxword) tag);

/* The program header of that type, or NULL. */
const ElfW(Phdr) * object_segment(const struct dl_phdr_info *object, ElfW(Word) type);

#endif
