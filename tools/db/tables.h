/* The tables of tables.def as data, for the code in db/ that treats all of them alike. */
#ifndef WARPTRACE_DB_TABLES_H
#define WARPTRACE_DB_TABLES_H

#include "tools/db/rows.h"

struct db_column {
    const char *name;
    enum column_type type;
    const char *references; /* a table, or NULL */
};

struct db_table {
    const char *name;
    size_t column_count;
    const struct db_column *columns; /* the id first */
};

extern const struct db_table db_tables[TABLE_COUNT];

#endif
