/* The functions and inlined calls in a module's DWARF data. Each unit is walked once, when it is
 * first needed. */
#ifndef WARPTRACE_IMPORT_SYMBOLS_SCOPES_H
#define WARPTRACE_IMPORT_SYMBOLS_SCOPES_H

#include <elfutils/libdw.h>
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* A function, an inlined call, or something that qualifies a name, such as a class. */
struct scope {
    Dwarf_Die die;
    uint32_t parent_distance; /* how many scopes before this one its parent lies; 0 without one */
    const char *name;         /* set by scope_name */
};

/* The scopes of each unit that has been walked, by Dwarf_CU. The caller frees the table. */
GHashTable *scopes_new(void);

/* The innermost function or inlined call at an address in the unit, or NULL. */
struct scope *scope_at(GHashTable *scopes, Dwarf_Die *unit, Dwarf_Addr address);

static inline struct scope *scope_parent(struct scope *scope)
{
    return scope->parent_distance ? scope - scope->parent_distance : NULL;
}

/* The function's name, with its namespaces, classes or module. Interned, or NULL. */
const char *scope_name(GHashTable *scopes, struct scope *scope);

/* Linkers move the debug data of code that they discard to address 0. True if such a function of
 * the unit is long enough to reach the address. */
bool scopes_discarded_at(GHashTable *scopes, Dwarf_Die *unit, Dwarf_Addr address);

/* Appends a struct range for each piece of the entry's code. Returns the size of the longest piece
 * that the linker discarded, or 0. */
uint64_t die_append_ranges(Dwarf_Die *die, uint32_t index, uint32_t priority, GArray *ranges);

#endif
