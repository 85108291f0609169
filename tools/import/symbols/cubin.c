/* A cubin keeps each function in a section of its own, all at address 0, and leaves the line table
 * to be relocated by the driver. We relocate it as if section N lay at N << 32. */
#include "tools/import/symbols/cubin.h"

#include <elfutils/libdw.h>
#include <gelf.h>
#include <string.h>

#include "tools/base/arrays.h"
#include "tools/base/texts.h"
#include "tools/import/symbols/demangle.h"
#include "tools/import/symbols/python.h"
#include "tools/import/symbols/sections.h"

#define NO_ROW SIZE_MAX

struct line_table {
    Dwarf_Lines *lines;
    size_t count;
    size_t *sequence_starts; /* for each row, the first row of its sequence */
};

struct cubin {
    Elf *elf;
    Dwarf *dwarf;          /* or NULL */
    GHashTable *functions; /* addresses by mangled name */
    GArray *tables;
};

static uint64_t address_of(const GElf_Sym *symbol)
{
    return ((uint64_t)symbol->st_shndx << 32) + symbol->st_value;
}

static void read_functions(struct cubin *cubin, Elf_Scn *section, const GElf_Shdr *header)
{
    Elf_Data *symbols = elf_getdata(section, NULL);
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(symbols, i, &symbol); i++) {
        char *name = elf_strptr(cubin->elf, header->sh_link, symbol.st_name);
        if (name && GELF_ST_TYPE(symbol.st_info) == STT_FUNC)
            g_hash_table_insert(cubin->functions, name, AS_POINTER(address_of(&symbol)));
    }
}

static bool read_relocation(Elf_Data *data, const GElf_Shdr *header, int index, GElf_Rela *entry)
{
    GElf_Rel plain;
    if (header->sh_type == SHT_RELA)
        return gelf_getrela(data, index, entry) != NULL;
    if (!gelf_getrel(data, index, &plain))
        return false;
    *entry = (GElf_Rela){plain.r_offset, plain.r_info, 0};
    return true;
}

static void relocate(Elf *elf, Elf_Scn *section, const GElf_Shdr *header, Elf_Scn *lines)
{
    Elf_Data *table = elf_getdata(lines, NULL);
    Elf_Data *symbols = elf_getdata(elf_getscn(elf, header->sh_link), NULL);
    Elf_Data *entries = elf_getdata(section, NULL);
    if (!table || !table->d_buf || table->d_size < sizeof(uint64_t))
        return;
    GElf_Rela entry;
    for (int i = 0; read_relocation(entries, header, i, &entry); i++) {
        GElf_Sym symbol;
        GElf_Shdr home;
        /* Only addresses of code need this. Other entries refer to the names of inlined functions.
         */
        if (!gelf_getsym(symbols, (int)GELF_R_SYM(entry.r_info), &symbol) ||
            !gelf_getshdr(elf_getscn(elf, symbol.st_shndx), &home) ||
            !(home.sh_flags & SHF_EXECINSTR) || entry.r_offset > table->d_size - sizeof(uint64_t))
            continue;
        char *place = (char *)table->d_buf + entry.r_offset;
        uint64_t addend = (uint64_t)entry.r_addend;
        if (header->sh_type == SHT_REL)
            memcpy(&addend, place, sizeof addend);
        uint64_t address = address_of(&symbol) + addend;
        memcpy(place, &address, sizeof address);
    }
}

static bool ends_sequence(const struct line_table *table, size_t index)
{
    bool is_end = true;
    dwarf_lineendsequence(dwarf_onesrcline(table->lines, index), &is_end);
    return is_end;
}

static void add_table(struct cubin *cubin, struct line_table table)
{
    table.sequence_starts = g_new(size_t, table.count);
    for (size_t row = 0; row < table.count; row++)
        table.sequence_starts[row] =
            row == 0 || ends_sequence(&table, row - 1) ? row : table.sequence_starts[row - 1];
    g_array_append_val(cubin->tables, table);
}

struct cubin *cubin_open(void *image, size_t size)
{
    elf_version(EV_CURRENT);
    Elf *elf = elf_memory(image, size);
    if (elf_kind(elf) != ELF_K_ELF) {
        elf_end(elf);
        return NULL;
    }
    struct cubin *cubin = g_new(struct cubin, 1);
    *cubin = (struct cubin){elf, NULL, g_hash_table_new(g_str_hash, g_str_equal),
                            ARRAY_OF(struct line_table)};
    Elf_Scn *lines = section_named(elf, ".debug_line");
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; gelf_getshdr(section = elf_nextscn(elf, section), &header);) {
        if (header.sh_type == SHT_SYMTAB)
            read_functions(cubin, section, &header);
        if ((header.sh_type == SHT_REL || header.sh_type == SHT_RELA) && lines &&
            header.sh_info == elf_ndxscn(lines))
            relocate(elf, section, &header, lines);
    }
    cubin->dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
    struct line_table table = {0};
    Dwarf_CU *unit = NULL;
    for (Dwarf_Off at = 0; cubin->dwarf && dwarf_next_lines(cubin->dwarf, at, &at, &unit, NULL,
                                                            NULL, &table.lines, &table.count) == 0;)
        add_table(cubin, table);
    return cubin;
}

void cubin_close(struct cubin *cubin)
{
    EACH (struct line_table, table, cubin->tables)
        g_free(table->sequence_starts);
    g_array_unref(cubin->tables);
    g_hash_table_destroy(cubin->functions);
    dwarf_end(cubin->dwarf);
    elf_end(cubin->elf);
    g_free(cubin);
}

static Dwarf_Addr address_at(const struct line_table *table, size_t index)
{
    Dwarf_Addr address = 0;
    dwarf_lineaddr(dwarf_onesrcline(table->lines, index), &address);
    return address;
}

/* The last row at or before the address, if it is in the same section and ends no sequence. */
static size_t row_at(const struct line_table *table, uint64_t address)
{
    size_t low = 0;
    for (size_t high = table->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (address_at(table, middle) <= address)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == 0 || ends_sequence(table, low - 1) ||
        address_at(table, low - 1) >> 32 != address >> 32)
        return NO_ROW;
    return low - 1;
}

/* The row of the call that an inlined row came from. ptxas counts that row from the start of the
 * sequence, but libdw looks it up from the start of the table. */
static size_t caller_of(const struct line_table *table, size_t row)
{
    Dwarf_Line *counted = dwarf_linecontext(table->lines, dwarf_onesrcline(table->lines, row));
    if (!counted)
        return NO_ROW;
    const size_t start = table->sequence_starts[row];
    for (size_t low = 0, high = row - start; low < high;) { /* the rows lie in one array */
        const size_t middle = low + (high - low) / 2;
        const Dwarf_Line *line = dwarf_onesrcline(table->lines, middle);
        if (line == counted)
            return start + middle;
        if (line < counted)
            low = middle + 1;
        else
            high = middle;
    }
    return NO_ROW;
}

static void append_frame(const char *symbol, Dwarf_Line *row, uint64_t offset, GArray *frames)
{
    const char *file = dwarf_linesrc(row, NULL, NULL);
    g_autofree char *path =
        file && g_path_is_absolute(file) ? absolute_path(file, "/") : g_strdup(file);
    g_autofree char *readable = demangle(symbol);
    g_autofree char *name = name_without_signature(readable);
    struct frame frame = {.function = intern(name), .address = offset};
    if (dwarf_lineno(row, &frame.line) == 0 && frame.line > 0)
        frame.file = intern(path);
    g_array_append_val(frames, frame);
}

/* Triton 3.6 does not say which line has called an inlined function. If that function is in
 * another file, the line at which the kernel begins stands for the call. */
static void append_first_line(const struct line_table *table, const char *function, uint64_t start,
                              GArray *frames)
{
    const size_t row = row_at(table, start);
    if (row == NO_ROW)
        return;
    append_frame(function, dwarf_onesrcline(table->lines, row), 0, frames);
    struct frame *inlined = &g_array_index(frames, struct frame, 0);
    const char *kernel_file = g_array_index(frames, struct frame, 1).file;
    if (kernel_file && kernel_file != inlined->file)
        inlined->function = NULL;
    else
        g_array_set_size(frames, 1);
}

void cubin_resolve(struct cubin *cubin, const char *function, uint64_t offset, GArray *frames)
{
    uint64_t start = (uint64_t)AS_NUMBER(g_hash_table_lookup(cubin->functions, function));
    EACH (const struct line_table, table, cubin->tables) {
        for (size_t row = start ? row_at(table, start + offset) : NO_ROW; row != NO_ROW;) {
            Dwarf_Line *line = dwarf_onesrcline(table->lines, row);
            row = caller_of(table, row);
            const char *inlined = row == NO_ROW ? NULL : dwarf_linefunctionname(cubin->dwarf, line);
            append_frame(inlined ? inlined : function, line, offset, frames);
        }
        if (frames->len == 1 && is_python_file(g_array_index(frames, struct frame, 0).file))
            append_first_line(table, function, start, frames);
        if (frames->len)
            return;
    }
}
