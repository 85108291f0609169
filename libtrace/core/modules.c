#include "libtrace/core/modules.h"

#include <limits.h>
#include <link.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>

#include "libtrace/core/names.h"
#include "libtrace/core/recorder.h"

static _Atomic uint32_t last_ordinal;

struct search {
    void *const *addresses;
    size_t count;
};

static size_t round_up(size_t size, size_t alignment)
{
    return (size + alignment - 1) / alignment * alignment;
}

static void read_build_id(const char *notes, size_t size, size_t alignment,
                          struct module_record *record)
{
    for (size_t at = 0; at + sizeof(ElfW(Nhdr)) <= size;) {
        const ElfW(Nhdr) *note = (const ElfW(Nhdr) *)(notes + at);
        size_t id = round_up(at + sizeof *note + note->n_namesz, alignment);
        at = round_up(id + note->n_descsz, alignment);
        if (note->n_type == NT_GNU_BUILD_ID && note->n_namesz == sizeof ELF_NOTE_GNU &&
            note->n_descsz <= BUILD_ID_MAX && id + note->n_descsz <= size) {
            record->build_id_size = (uint16_t)note->n_descsz;
            memcpy(record->build_id, notes + id, note->n_descsz);
        }
    }
}

static struct module_record describe(const struct dl_phdr_info *module)
{
    struct module_record record = {.bias = module->dlpi_addr, .start = UINT64_MAX};
    for (int i = 0; i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
        uint64_t start = module->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_LOAD && start < record.start)
            record.start = start;
        if (segment->p_type == PT_LOAD && start + segment->p_memsz > record.end)
            record.end = start + segment->p_memsz;
        if (segment->p_type == PT_NOTE)
            read_build_id((const char *)start, segment->p_memsz, segment->p_align == 8 ? 8 : 4,
                          &record);
    }
    record.is_executable = !module->dlpi_name[0];
    return record;
}

/* The kernel's name for the file, since the loader's may be relative to a directory that the
 * program has left. The caller frees it. NULL if there is none. */
static char *mapped_path(uint64_t address)
{
    FILE *maps = fopen("/proc/self/maps", "re");
    char *line = NULL;
    char *path = NULL;
    size_t room = 0;
    while (maps && !path && getline(&line, &room, maps) > 0) {
        char *rest;
        uint64_t start = strtoull(line, &rest, 16);
        const char *name = strchr(rest, '/');
        if (name && address >= start && address < strtoull(rest + 1, NULL, 16))
            path = strndup(name, strcspn(name, "\n"));
    }
    free(line);
    if (maps)
        fclose(maps);
    return path;
}

static void stamp_if_without_id(struct module_record *record, const char *path)
{
    struct stat file;
    if (record->build_id_size || stat(path, &file) != 0)
        return;
    struct file_stamp stamp = file_stamp_of(&file);
    memcpy(record->build_id, &stamp, sizeof stamp);
    record->build_id_size = sizeof stamp;
    record->is_stamp = true;
}

static int emit_if_wanted(struct dl_phdr_info *module, size_t size, void *data)
{
    (void)size;
    const struct search *search = data;
    struct module_record record = describe(module);
    bool wanted = false;
    for (size_t i = 0; i < search->count; i++) {
        uint64_t address = (uintptr_t)search->addresses[i];
        wanted |= address >= record.start && address < record.end;
    }
    uint64_t key = names_key(&record, sizeof record, RECORD_MODULE);
    if (!wanted || names_known(key))
        return 0;
    char *absolute =
        module->dlpi_name[0] == '/' ? realpath(module->dlpi_name, NULL) : mapped_path(record.start);
    const char *path = absolute ? absolute : module->dlpi_name;
    stamp_if_without_id(&record, path);
    record.ordinal = ++last_ordinal;
    if (warptrace_emit(RECORD_MODULE, &record, sizeof record, path, strlen(path)))
        names_remember(key);
    free(absolute);
    return 0;
}

uint32_t modules_emit_for(void *const *addresses, size_t count)
{
    dl_iterate_phdr(emit_if_wanted, &(struct search){addresses, count});
    return last_ordinal;
}

void modules_emit_executable(void)
{
    void *entry = (void *)getauxval(AT_ENTRY);
    modules_emit_for(&entry, 1);
}

void modules_forget(void)
{
    last_ordinal = 0;
}
