/* Finds a section of an ELF file. */
#ifndef WARPTRACE_IMPORT_SYMBOLS_SECTIONS_H
#define WARPTRACE_IMPORT_SYMBOLS_SECTIONS_H

#include <gelf.h>
#include <glib.h>

/* The first section with that name, or NULL. */
static inline Elf_Scn *section_named(Elf *elf, const char *name)
{
    size_t names;
    GElf_Shdr header;
    if (elf_getshdrstrndx(elf, &names) != 0)
        return NULL;
    for (Elf_Scn *section = NULL; gelf_getshdr(section = elf_nextscn(elf, section), &header);)
        if (g_strcmp0(elf_strptr(elf, names, header.sh_name), name) == 0)
            return section;
    return NULL;
}

#endif
