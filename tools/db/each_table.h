/* Expands tables.def with the four macros that the including file has defined, and undefines them.
 * It is included several times, so it has no guard. */
#include "tools/db/tables.def"

#undef TABLE
#undef COLUMN
#undef REFERENCE
#undef END
