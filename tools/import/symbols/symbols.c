#include "tools/import/symbols/symbols.h"

#include <elfutils/libdwfl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "tools/base/arrays.h"
#include "tools/base/texts.h"
#include "tools/import/symbols/debug_data.h"
#include "tools/import/symbols/demangle.h"
#include "tools/import/symbols/ranges.h"

struct symbols {
    Dwfl *session;
    Dwfl_Module *module;
    const char *path;
    GArray *ranges;                /* of the symbols, which libdw would search linearly */
    struct debug_data *debug_data; /* NULL for a runtime: its data is large, and never blamed */
};

static bool is_same_build(Dwfl_Module *module, const struct stat *file,
                          const struct module_record *record)
{
    struct file_stamp stamp = file_stamp_of(file);
    const unsigned char *id = (const unsigned char *)&stamp;
    GElf_Addr id_address;
    int size =
        record->is_stamp ? (int)sizeof stamp : dwfl_module_build_id(module, &id, &id_address);
    return size > 0 && size == record->build_id_size && memcmp(id, record->build_id, size) == 0;
}

/* Of several names for the same code, a global one is best, and then a weak one. */
static uint32_t priority_of(const GElf_Sym *symbol)
{
    const int binding = GELF_ST_BIND(symbol->st_info);
    return binding == STB_GLOBAL ? 2 : binding == STB_WEAK;
}

static GArray *read_symbol_table(Dwfl_Module *module)
{
    GArray *ranges = ARRAY_OF(struct range);
    const int count = dwfl_module_getsymtab(module);
    for (int i = 1; i < count; i++) {
        GElf_Sym symbol;
        GElf_Addr start;
        if (!dwfl_module_getsym_info(module, i, &symbol, &start, NULL, NULL, NULL))
            continue;
        const int type = GELF_ST_TYPE(symbol.st_info);
        struct range range = {start, start + symbol.st_size, i, priority_of(&symbol), 0};
        if (symbol.st_size && symbol.st_shndx != SHN_UNDEF &&
            (type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_NOTYPE))
            g_array_append_val(ranges, range);
    }
    ranges_sort(ranges);
    return ranges;
}

struct symbols *symbols_open(const char *path, const struct module_record *record)
{
    static const Dwfl_Callbacks callbacks = {.find_elf = dwfl_build_id_find_elf,
                                             .find_debuginfo = dwfl_standard_find_debuginfo,
                                             .section_address = dwfl_offline_section_address};
    struct stat file;
    if (stat(path, &file) != 0 || !S_ISREG(file.st_mode))
        return NULL;
    unsetenv("DEBUGINFOD_URLS"); /* a job's exit must not wait for a download */
    Dwfl *session = dwfl_begin(&callbacks);
    Dwfl_Module *module = dwfl_report_elf(session, path, path, -1, 0, true);
    dwfl_report_end(session, NULL, NULL);
    if (!module || !is_same_build(module, &file, record)) {
        dwfl_end(session);
        return NULL;
    }
    struct symbols *symbols = g_new(struct symbols, 1);
    *symbols = (struct symbols){session, module, intern(path), NULL, NULL};
    symbols->ranges = read_symbol_table(module);
    symbols->debug_data = module_is_runtime(path) ? NULL : debug_data_open(module);
    return symbols;
}

void symbols_close(struct symbols *symbols)
{
    g_clear_pointer(&symbols->debug_data, debug_data_close);
    g_array_unref(symbols->ranges);
    dwfl_end(symbols->session);
    g_free(symbols);
}

static const char *function_in(const struct symbols *symbols, const struct range *range)
{
    GElf_Sym symbol;
    GElf_Addr start;
    const char *name = dwfl_module_getsym_info(symbols->module, (int)range->index, &symbol, &start,
                                               NULL, NULL, NULL);
    return name && *name ? function_of_symbol(name) : NULL;
}

/* True if another function has the same code, as after the compiler merged two equal ones. */
static bool is_shared(const struct symbols *symbols, const struct range *range,
                      const char *function)
{
    const struct range *first = &g_array_index(symbols->ranges, struct range, 0);
    return range > first && range[-1].start == range->start &&
           function_in(symbols, range - 1) != function;
}

void symbols_resolve(struct symbols *symbols, uint64_t address, GArray *frames)
{
    const struct range *range = ranges_find(symbols->ranges, address);
    struct frame frame = {.function = range ? function_in(symbols, range) : NULL,
                          .module = symbols->path,
                          .address = address};
    const char *function_of_lines =
        symbols->debug_data ? debug_data_resolve(symbols->debug_data, &frame, frames) : NULL;
    if (function_of_lines && (!frame.function || is_shared(symbols, range, frame.function)))
        frame.function = function_of_lines;
    g_array_append_val(frames, frame);
}

const char *symbols_complete_path(struct symbols *symbols, const char *relative)
{
    return symbols->debug_data ? debug_data_complete_path(symbols->debug_data, relative) : relative;
}

const char *symbols_problem(const struct symbols *symbols)
{
    return symbols->debug_data ? debug_data_problem(symbols->debug_data) : NULL;
}
