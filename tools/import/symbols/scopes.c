/* libdw's dwarf_getscopes is not used. It walks the unit for each address, finds no function inside
 * a module, a namespace or another function, and fails if an inlined function is declared in
 * another unit, as it is after link-time optimisation. */
#include "tools/import/symbols/scopes.h"

#include <dwarf.h>
#include <stdlib.h>

#include "tools/base/arrays.h"
#include "tools/base/texts.h"
#include "tools/import/symbols/demangle.h"
#include "tools/import/symbols/ranges.h"

#define NO_SCOPE UINT32_MAX
/* These two limits end the cycles that damaged data may have. */
#define REFERENCES_MAX 16
#define QUALIFIERS_MAX 64

struct unit {
    GArray *scopes; /* in the order of the file */
    GArray *ranges;
    uint64_t discarded_end;
};

/* An entry that the walk has yet to visit, with its later siblings. */
struct pending {
    Dwarf_Die die;
    uint32_t parent, depth;
    bool is_discarded;
};

static void free_unit(gpointer data)
{
    struct unit *unit = data;
    g_array_unref(unit->scopes);
    g_array_unref(unit->ranges);
    g_free(unit);
}

GHashTable *scopes_new(void)
{
    return g_hash_table_new_full(NULL, NULL, NULL, free_unit);
}

uint64_t die_append_ranges(Dwarf_Die *die, uint32_t index, uint32_t priority, GArray *ranges)
{
    struct range range = {.index = index, .priority = priority};
    Dwarf_Addr base;
    uint64_t discarded = 0;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &range.start, &range.end)) > 0;) {
        if (range.start == 0)
            discarded = MAX(discarded, range.end);
        else if (range.start < range.end)
            g_array_append_val(ranges, range);
    }
    return discarded;
}

static bool is_class(int tag)
{
    return tag == DW_TAG_class_type || tag == DW_TAG_structure_type || tag == DW_TAG_union_type;
}

static bool is_namespace(int tag)
{
    return tag == DW_TAG_namespace || tag == DW_TAG_module;
}

/* Notes the entry if it is a scope. Returns true if its children may be or hold scopes. */
static bool visit(struct unit *unit, struct pending *entry)
{
    const int tag = dwarf_tag(&entry->die);
    if (tag == DW_TAG_lexical_block || tag == DW_TAG_try_block || tag == DW_TAG_catch_block)
        return true;
    const bool is_code = tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine;
    if (!is_code && !is_class(tag) && !is_namespace(tag))
        return false;
    const uint32_t index = unit->scopes->len;
    struct scope scope = {entry->die, entry->parent == NO_SCOPE ? 0 : index - entry->parent, NULL};
    g_array_append_val(unit->scopes, scope);
    entry->parent = index;
    entry->depth++;
    if (tag == DW_TAG_subprogram) {
        if (dwarf_hasattr(&entry->die, DW_AT_declaration))
            return false;
        const uint64_t discarded =
            die_append_ranges(&entry->die, index, entry->depth, unit->ranges);
        unit->discarded_end = MAX(unit->discarded_end, discarded);
        entry->is_discarded = discarded > 0;
    } else if (is_code && !entry->is_discarded) {
        die_append_ranges(&entry->die, index, entry->depth, unit->ranges);
    }
    return true;
}

static void walk(struct unit *unit, Dwarf_Die *root)
{
    g_autoptr(GArray) stack = ARRAY_OF(struct pending);
    struct pending entry = {.parent = NO_SCOPE};
    if (dwarf_child(root, &entry.die) == 0)
        g_array_append_val(stack, entry);
    while (stack->len) {
        struct pending *top = &g_array_index(stack, struct pending, stack->len - 1);
        entry = *top;
        if (dwarf_siblingof(&top->die, &top->die) != 0)
            g_array_set_size(stack, stack->len - 1);
        if (visit(unit, &entry) && dwarf_child(&entry.die, &entry.die) == 0)
            g_array_append_val(stack, entry);
    }
}

static struct unit *unit_of(GHashTable *scopes, Dwarf_Die *die)
{
    struct unit *unit = g_hash_table_lookup(scopes, die->cu);
    if (unit)
        return unit;
    unit = g_new(struct unit, 1);
    *unit = (struct unit){ARRAY_OF(struct scope), ARRAY_OF(struct range), 0};
    Dwarf_Die root;
    if (dwarf_diecu(die, &root, NULL, NULL))
        walk(unit, &root);
    ranges_sort(unit->ranges);
    g_hash_table_insert(scopes, die->cu, unit);
    return unit;
}

struct scope *scope_at(GHashTable *scopes, Dwarf_Die *unit, Dwarf_Addr address)
{
    const struct unit *walked = unit_of(scopes, unit);
    const struct range *range = ranges_find(walked->ranges, address);
    return range ? &g_array_index(walked->scopes, struct scope, range->index) : NULL;
}

bool scopes_discarded_at(GHashTable *scopes, Dwarf_Die *unit, Dwarf_Addr address)
{
    return address <= unit_of(scopes, unit)->discarded_end;
}

static int by_position(const void *a, const void *b)
{
    return COMPARE((uintptr_t)((const struct scope *)a)->die.addr,
                   (uintptr_t)((const struct scope *)b)->die.addr);
}

/* The scope in which the source declares the entry, or NULL at the top level. */
static struct scope *declaring_scope(GHashTable *scopes, Dwarf_Die *die)
{
    struct scope declaration = {.die = *die};
    Dwarf_Attribute link;
    for (int i = 0; i < REFERENCES_MAX; i++) {
        if (!dwarf_attr(&declaration.die, DW_AT_abstract_origin, &link) &&
            !dwarf_attr(&declaration.die, DW_AT_specification, &link))
            break;
        if (!dwarf_formref_die(&link, &declaration.die))
            return NULL;
    }
    const GArray *all = unit_of(scopes, &declaration.die)->scopes;
    struct scope *found =
        all->len ? bsearch(&declaration, all->data, all->len, sizeof declaration, by_position)
                 : NULL;
    return found ? scope_parent(found) : NULL;
}

static const char *die_text(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

/* The name that the function has in the symbol table when it is not inlined, or NULL. */
static const char *linkage_name(Dwarf_Die *die)
{
    const char *symbol = die_text(die, DW_AT_linkage_name);
    symbol = symbol ? symbol : die_text(die, DW_AT_MIPS_linkage_name);
    return symbol ? function_of_symbol(symbol) : NULL;
}

/* Symbols leave out the namespace of an extern "C" function, and the host of a contained one. */
static bool qualifies(Dwarf_Die *outer, Dwarf_Die *inner)
{
    if (dwarf_tag(inner) != DW_TAG_subprogram && dwarf_tag(inner) != DW_TAG_inlined_subroutine)
        return true;
    if (is_namespace(dwarf_tag(outer)))
        return !dwarf_hasattr_integrate(inner, DW_AT_external);
    return is_class(dwarf_tag(outer));
}

static const char *qualifier(Dwarf_Die *die, const char *member)
{
    const char *name = die_text(die, DW_AT_name);
    if (name)
        return name;
    if (dwarf_tag(die) == DW_TAG_namespace)
        return "(anonymous namespace)";
    return g_str_has_prefix(member, "operator()") ? "{lambda}" : "{unnamed type}";
}

/* GCC gives no linkage name to static functions, lambdas and private module procedures. */
static const char *qualified_name(GHashTable *scopes, Dwarf_Die *die)
{
    const char *name = die_text(die, DW_AT_name);
    for (int i = 0; name && i < QUALIFIERS_MAX; i++) {
        struct scope *outer = declaring_scope(scopes, die);
        if (!outer || !qualifies(&outer->die, die))
            break;
        die = &outer->die;
        const char *function = is_class(dwarf_tag(die)) ? NULL : linkage_name(die);
        if (function)
            return interned("%s::%s", function, name);
        name = interned("%s::%s", qualifier(die, name), name);
    }
    return intern(name);
}

const char *scope_name(GHashTable *scopes, struct scope *scope)
{
    if (!scope->name)
        scope->name = linkage_name(&scope->die);
    if (!scope->name)
        scope->name = qualified_name(scopes, &scope->die);
    return scope->name;
}
