#include "tools/import/symbols/debug_data.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>

#include "tools/base/arrays.h"
#include "tools/base/texts.h"
#include "tools/import/symbols/ranges.h"
#include "tools/import/symbols/scopes.h"
#include "tools/import/symbols/sections.h"

struct debug_data {
    const char *path;
    Dwarf_Addr bias;
    GArray *units;  /* Dwarf_Die; with split DWARF, the skeletons */
    GArray *ranges; /* of the units' code, since clang writes no such index */
    GHashTable *scopes;
    const char *problem;
};

static const char *die_text(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr(die, name, &attribute));
}

static Dwarf_Word die_number(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number = 0;
    dwarf_formudata(dwarf_attr(die, name, &attribute), &number);
    return number;
}

/* Only the first problem of a module is reported. */
#define REPORT(data, ...) \
    ((data)->problem = (data)->problem ? (data)->problem : interned(__VA_ARGS__))

static void report_unreadable(struct debug_data *data)
{
    REPORT(data,
           "the debug data of %s could not be read, so its lines are unknown; it is damaged, or "
           "too new for libdw %s (zstd compression needs 0.189): rebuild it with plain -g",
           data->path, dwfl_version(NULL));
}

static void report_missing(struct debug_data *data, const char *file, const char *consequence)
{
    REPORT(data,
           "the debug file %s of %s was missing or from another build when the trace was imported, "
           "so %s",
           file, data->path, consequence);
}

/* A distribution's files name debug files that few people install, and are not the user's code. */
static bool is_of_distribution(const char *path)
{
    return g_str_has_prefix(path, "/lib/") || g_str_has_prefix(path, "/lib64/") ||
           g_str_has_prefix(path, "/bin/") ||
           (g_str_has_prefix(path, "/usr/") && !g_str_has_prefix(path, "/usr/local/"));
}

/* A module that was built without debug data is no problem. */
static void explain_absence(struct debug_data *data, Dwfl_Module *module)
{
    Dwarf_Addr bias;
    Elf *elf = dwfl_module_getelf(module, &bias);
    const char *debug_file = NULL;
    GElf_Word checksum;
    const char *link = dwelf_elf_gnu_debuglink(elf, &checksum);
    dwfl_module_info(module, NULL, NULL, NULL, NULL, NULL, NULL, &debug_file);
    if (debug_file || section_named(elf, ".debug_info"))
        report_unreadable(data);
    else if (link && !is_of_distribution(data->path))
        report_missing(data, link, "its lines are unknown; keep the two files in one directory");
}

static void read_units(struct debug_data *data, Dwarf *dwarf)
{
    Dwarf_Die unit;
    uint8_t type;
    int status;
    for (Dwarf_CU *at = NULL;
         (status = dwarf_get_units(dwarf, at, &at, NULL, &type, &unit, NULL)) == 0;) {
        if (type != DW_UT_compile && type != DW_UT_skeleton)
            continue;
        if (dwarf_tag(&unit) == DW_TAG_invalid)
            report_unreadable(data);
        die_append_ranges(&unit, data->units->len, 0, data->ranges);
        g_array_append_val(data->units, unit);
    }
    ranges_sort(data->ranges);
    if (status < 0)
        report_unreadable(data);
    const char *shared; /* the file in which dwz collects what several modules have in common */
    const void *build_id;
    if (dwelf_dwarf_gnu_debugaltlink(dwarf, &shared, &build_id) > 0 && !dwarf_getalt(dwarf))
        report_missing(data, shared, "inlined functions may lack their names; put that file back");
}

struct debug_data *debug_data_open(Dwfl_Module *module)
{
    struct debug_data *data = g_new(struct debug_data, 1);
    *data = (struct debug_data){
        .path = dwfl_module_info(module, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
        .units = ARRAY_OF(Dwarf_Die),
        .ranges = ARRAY_OF(struct range),
        .scopes = scopes_new()};
    Dwarf *dwarf = dwfl_module_getdwarf(module, &data->bias);
    if (dwarf)
        read_units(data, dwarf);
    else
        explain_absence(data, module);
    return data;
}

void debug_data_close(struct debug_data *data)
{
    g_array_unref(data->units);
    g_array_unref(data->ranges);
    g_hash_table_unref(data->scopes);
    g_free(data);
}

const char *debug_data_problem(const struct debug_data *data)
{
    return data->problem;
}

static const char *full_path(Dwarf_Die *unit, const char *file)
{
    const char *directory = g_path_is_absolute(file) ? "/" : die_text(unit, DW_AT_comp_dir);
    if (!directory || !g_path_is_absolute(directory))
        return intern(file);
    g_autofree char *path = absolute_path(file, directory);
    return intern(path);
}

static void set_place(struct frame *frame, Dwarf_Die *unit, const char *file, int line)
{
    const bool is_known = file && line > 0;
    frame->file = is_known ? full_path(unit, file) : NULL;
    frame->line = is_known ? line : 0;
    frame->line_before = 0;
}

static int line_before(Dwarf_Die *unit, Dwarf_Line *row)
{
    Dwarf_Addr start;
    int line = 0;
    Dwarf_Line *before =
        dwarf_lineaddr(row, &start) == 0 ? dwarf_getsrc_die(unit, start - 1) : NULL;
    return before && dwarf_linesrc(before, NULL, NULL) == dwarf_linesrc(row, NULL, NULL) &&
                   dwarf_lineno(before, &line) == 0
               ? line
               : 0;
}

static void set_innermost_place(struct frame *frame, Dwarf_Die *unit, Dwarf_Addr address)
{
    Dwarf_Line *row = dwarf_getsrc_die(unit, address);
    int line = 0;
    if (row && dwarf_lineno(row, &line) == 0)
        set_place(frame, unit, dwarf_linesrc(row, NULL, NULL), line);
    if (frame->file)
        frame->line_before = line_before(unit, row);
}

/* With split DWARF the module keeps the lines, and the functions lie in a .dwo file. */
static Dwarf_Die unit_with_functions(struct debug_data *data, Dwarf_Die *unit)
{
    uint8_t type;
    Dwarf_Die split;
    if (dwarf_cu_info(unit->cu, NULL, &type, NULL, &split, NULL, NULL, NULL) != 0 ||
        type != DW_UT_skeleton)
        return *unit;
    if (split.cu)
        return split;
    const char *file = die_text(unit, DW_AT_dwo_name);
    file = file ? file : die_text(unit, DW_AT_GNU_dwo_name);
    report_missing(data, file ? full_path(unit, file) : "(no name)",
                   "inlined calls are unknown and a line may belong to another function; keep "
                   "the .dwo files where they were built (a .dwp file needs libdw 0.191)");
    return *unit; /* clang can keep the inlined calls in the skeleton too */
}

const char *debug_data_resolve(struct debug_data *data, struct frame *frame, GArray *inlined)
{
    const Dwarf_Addr address = frame->address - data->bias;
    const struct range *range = ranges_find(data->ranges, address);
    if (!range)
        return NULL;
    Dwarf_Die *unit = &g_array_index(data->units, Dwarf_Die, range->index);
    Dwarf_Files *files = NULL;
    if (dwarf_getsrcfiles(unit, &files, NULL) != 0)
        report_unreadable(data);
    Dwarf_Die functions = unit_with_functions(data, unit);
    /* libdw sorts a unit's lines into one list, which mixes those of a discarded function in. */
    if (scopes_discarded_at(data->scopes, &functions, address))
        REPORT(data,
               "some lines of %s are unknown, because the lines of a long function that the linker "
               "discarded lie at the same addresses; link it with -no-pie or without --gc-sections",
               data->path);
    else
        set_innermost_place(frame, unit, address);
    struct scope *scope = scope_at(data->scopes, &functions, address);
    for (; scope && dwarf_tag(&scope->die) == DW_TAG_inlined_subroutine;
         scope = scope_parent(scope)) {
        struct frame call = *frame;
        call.function = scope_name(data->scopes, scope);
        g_array_append_val(inlined, call);
        set_place(frame, unit,
                  dwarf_filesrc(files, die_number(&scope->die, DW_AT_call_file), NULL, NULL),
                  (int)die_number(&scope->die, DW_AT_call_line));
    }
    return scope ? scope_name(data->scopes, scope) : NULL;
}

const char *debug_data_complete_path(struct debug_data *data, const char *relative)
{
    g_autofree char *name = g_path_get_basename(relative);
    EACH (Dwarf_Die, unit, data->units) {
        Dwarf_Files *files;
        size_t count = 0;
        dwarf_getsrcfiles(unit, &files, &count);
        for (size_t i = 0; i < count; i++) {
            const char *listed = dwarf_filesrc(files, i, NULL, NULL);
            if (listed && g_str_has_suffix(listed, name) &&
                full_path(unit, listed) == full_path(unit, relative))
                return full_path(unit, relative);
        }
    }
    return relative;
}
