#include "tools/db/capabilities.h"

static const char *const names[] = {
#define NAME(enumerator, bit, name) [bit] = (name),
    CAPABILITIES(NAME)};

unsigned capabilities_read(struct db *db, int64_t base)
{
    unsigned capabilities = 0;
    DB_EACH (db, capability, row, base)
        for (unsigned bit = 0; bit < G_N_ELEMENTS(names); bit++)
            capabilities |= (unsigned)(g_strcmp0(row.name, names[bit]) == 0) << bit;
    return capabilities;
}

void capabilities_write(struct db *db, int64_t base, unsigned capabilities)
{
    for (unsigned bit = 0; bit < G_N_ELEMENTS(names); bit++)
        if (capabilities >> bit & 1)
            DB_PUT(db, capability, base + bit + 1, names[bit]);
}
