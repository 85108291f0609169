/* A serial program may ask whether MPI is linked in by testing a weak reference to MPI_Init. The
 * loader has bound that to our trampoline, so where there is no MPI we set it back to NULL. */
#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

struct object {
    const struct dl_phdr_info *info;
    const ElfW(Phdr) * relro; /* or NULL */
    const ElfW(Dyn) * dynamic;
};

static ElfW(Addr) entry(const struct object *object, ElfW(Sxword) tag)
{
    for (const ElfW(Dyn) *at = object->dynamic; at->d_tag != DT_NULL; at++)
        if (at->d_tag == tag)
            return at->d_un.d_val;
    return 0;
}

/* The loader has made the addresses absolute, unless the section is read-only. */
static const void *table(const struct object *object, ElfW(Sxword) tag)
{
    ElfW(Addr) address = entry(object, tag);
    ElfW(Addr) bias = object->info->dlpi_addr;
    return (const void *)(address && address < bias ? address + bias : address);
}

static bool is_ours(const void *address)
{
    Dl_info self;
    Dl_info owner;
    return dladdr((void *)is_ours, &self) && dladdr(address, &owner) &&
           owner.dli_fbase == self.dli_fbase;
}

static bool is_writable(const struct object *object, ElfW(Addr) offset)
{
    for (int i = 0; i < object->info->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->info->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD && offset - segment->p_vaddr < segment->p_memsz)
            return segment->p_flags & PF_W;
    }
    return false;
}

static void clear(const struct object *object, ElfW(Addr) offset)
{
    const ElfW(Addr) page_size = (ElfW(Addr))getpagesize();
    void **slot = (void **)(object->info->dlpi_addr + offset);
    void *page = (void *)((ElfW(Addr))slot / page_size * page_size);
    /* The loader seals the whole pages of that segment. */
    const ElfW(Phdr) *relro = object->relro;
    bool is_sealed = relro && offset >= relro->p_vaddr / page_size * page_size &&
                     offset < (relro->p_vaddr + relro->p_memsz) / page_size * page_size;
    if (!is_writable(object, offset) || !is_ours(*slot) ||
        (is_sealed && mprotect(page, page_size, PROT_READ | PROT_WRITE) != 0))
        return;
    *slot = NULL;
    if (is_sealed)
        mprotect(page, page_size, PROT_READ);
}

static int clear_weak_references(struct dl_phdr_info *info, size_t size, void *unused)
{
    (void)size, (void)unused;
    struct object object = {.info = info};
    for (int i = 0; i < info->dlpi_phnum; i++) {
        if (info->dlpi_phdr[i].p_type == PT_DYNAMIC)
            object.dynamic = (const ElfW(Dyn) *)(info->dlpi_addr + info->dlpi_phdr[i].p_vaddr);
        if (info->dlpi_phdr[i].p_type == PT_GNU_RELRO)
            object.relro = &info->dlpi_phdr[i];
    }
    const ElfW(Rela) *relocations = object.dynamic ? table(&object, DT_RELA) : NULL;
    if (!relocations)
        return 0;
    const ElfW(Sym) *symbols = table(&object, DT_SYMTAB);
    const char *names = table(&object, DT_STRTAB);
    size_t count = entry(&object, DT_RELASZ) / sizeof *relocations;
    /* The first ones, which are nearly all, name no symbol. */
    for (size_t i = entry(&object, DT_RELACOUNT); i < count; i++) {
        const ElfW(Sym) *symbol = &symbols[ELF64_R_SYM(relocations[i].r_info)];
        if (ELF64_ST_BIND(symbol->st_info) == STB_WEAK && symbol->st_shndx == SHN_UNDEF &&
            strstr(names + symbol->st_name, "MPI_"))
            clear(&object, relocations[i].r_offset);
    }
    return 0;
}

__attribute__((constructor)) static void hide_if_serial(void)
{
    int saved_errno = errno;
    if (!dlsym(RTLD_NEXT, "MPI_Init"))
        dl_iterate_phdr(clear_weak_references, NULL);
    dlerror(); /* the program must not find our error */
    errno = saved_errno;
}
