#include "libtrace/core/stacks/modules.h"

#include <limits.h>
#include <link.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>

#include "libtrace/core/recorder.h"
#include "libtrace/core/spool/key_cache.h"
#include "libtrace/core/stacks/unloads.h"

static _Atomic uint32_t last_ordinal;

struct search {
    void *const *addresses;
    size_t count;
    bool wants_known;
    unsigned skipped, seen; /* modules, in the loader's order */
    struct module_record found;
    char name[PATH_MAX];
    struct extent code; /* of the module found */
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

/* Returns the kernel's path for the file that is mapped here, or NULL. The caller frees it. The
 * loader's own path may be relative to a directory that the program has left. */
static char *mapped_path(uint64_t address)
{
    FILE *maps = fopen("/proc/self/maps", "rce"); /* c: no cancellation point */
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

static uint64_t key_of(const struct module_record *record)
{
    return key_of_bytes(record, sizeof *record,
                        RECORD_MODULE + ((uint64_t)unloads_generation() << 32));
}

static struct extent code_of(const struct dl_phdr_info *module)
{
    struct extent code = {0};
    for (int i = 0; i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X))
            continue;
        /* the segments are sorted by address */
        uintptr_t start = module->dlpi_addr + segment->p_vaddr;
        code = (struct extent){code.end ? code.start : start, start + segment->p_memsz};
    }
    return code;
}

/* Runs under the loader's lock, so it must not allocate. The sampler may have interrupted a thread
 * that holds the allocator's lock, and may be waiting for the loader's lock. */
static int stop_if_wanted(struct dl_phdr_info *module, size_t size, void *data)
{
    (void)size;
    struct search *search = data;
    if (search->seen++ < search->skipped)
        return 0;
    search->found = describe(module);
    bool wanted = false;
    for (size_t i = 0; i < search->count; i++) {
        uint64_t address = (uintptr_t)search->addresses[i];
        wanted |= address >= search->found.start && address < search->found.end;
    }
    if (!wanted || (!search->wants_known && key_cache_has(key_of(&search->found))))
        return 0;
    search->code = code_of(module);
    size_t length = strnlen(module->dlpi_name, sizeof search->name - 1);
    *(char *)mempcpy(search->name, module->dlpi_name, length) = '\0';
    return 1;
}

static void emit_module(struct module_record record, const char *name)
{
    uint64_t key = key_of(&record);
    char *absolute = name[0] == '/' ? realpath(name, NULL) : mapped_path(record.start);
    const char *path = absolute ? absolute : name;
    stamp_if_without_id(&record, path);
    record.ordinal = ++last_ordinal;
    unloads_watch(record.start, record.end);
    if (warptrace_emit(RECORD_MODULE, &record, sizeof record, path, strlen(path)))
        key_cache_add(key);
    free(absolute);
}

uint32_t modules_emit_for(void *const *addresses, size_t count)
{
    struct search search = {.addresses = addresses, .count = count};
    for (; dl_iterate_phdr(stop_if_wanted, &search); search.skipped = search.seen, search.seen = 0)
        emit_module(search.found, search.name);
    return last_ordinal;
}

struct extent modules_code_at(uintptr_t address)
{
    struct search search = {&(void *){(void *)address}, 1, .wants_known = true};
    return address && dl_iterate_phdr(stop_if_wanted, &search) ? search.code : (struct extent){0};
}

void modules_emit_executable(void)
{
    void *entry = (void *)getauxval(AT_ENTRY);
    modules_emit_for(&entry, 1);
}

void modules_reset_in_child(void)
{
    last_ordinal = 0;
}
