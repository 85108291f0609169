/* Converts NVTX ranges, marks and names. */
#include "tools/base/texts.h"
#include "tools/import/nsys/converter.h"

enum event_type {
    TYPE_CATEGORY = 33,
    TYPE_MARK = 34,
    TYPE_THREAD = 39,
    TYPE_PUSHED = 59,
    TYPE_STARTED = 60,
    TYPE_DOMAIN = 75
};

static const char *without_numbers(const char *name)
{
    g_autoptr(GString) blanked = g_string_new(NULL);
    for (const char *at = name; *at;) {
        size_t digits = strspn(at, G_CSET_DIGITS);
        if (digits && !g_ascii_isalpha(at[digits])) /* not as in conv2d */
            g_string_append_c(blanked, '#');
        else
            g_string_append_len(blanked, at, (gssize)MAX(digits, 1));
        at += MAX(digits, 1);
    }
    return intern(blanked->str);
}

/* How many ranges of its thread and domain are open around it. */
static int depth_of(GHashTable *stacks, gpointer key, int64_t start, int64_t end)
{
    GArray *ends = g_hash_table_lookup(stacks, key);
    if (!ends)
        g_hash_table_insert(stacks, key, ends = ARRAY_OF(int64_t));
    while (ends->len && g_array_index(ends, int64_t, ends->len - 1) <= start)
        g_array_set_size(ends, ends->len - 1);
    return (int)g_array_append_val(ends, end)->len - 1;
}

static void write_name(struct converter *converter, const char *kind, int64_t domain,
                       int64_t handle, int64_t name)
{
    DB_RUN(converter->out, "INSERT INTO resource_name VALUES (?, ?,?,?,?)",
           INT(convert_id(converter, "resource_name")), INT(convert_string(converter, kind)),
           REF(domain), INT(handle), REF(name));
}

void nvtx_convert(struct converter *converter)
{
    g_autoptr(GHashTable) domains = g_hash_table_new(NULL, NULL); /* ids of their names */
    g_autoptr(GHashTable) stacks =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    sqlite3_stmt *row =
        DB_QUERY(converter->in,
                 "SELECT domainId, " NVTX_NAME " FROM nvtx WHERE process = ? AND eventType = ?",
                 INT(converter->subject->key), INT(TYPE_DOMAIN));
    while (db_next(converter->in, row))
        g_hash_table_insert(domains, AS_POINTER(db_int(row, 0)),
                            AS_POINTER(convert_string(converter, db_text(row, 1))));
    row = ROWS(converter, "SELECT start, end, eventType, thread, domainId, category, " NVTX_NAME
                          " FROM nvtx WHERE process = ?1 AND NOT " NVTX_IS_MPI
                          " ORDER BY start, end NOTNULL, end DESC");
    while (db_next(converter->in, row)) {
        const int64_t start = convert_time(converter, row, 0);
        const int64_t end = convert_time(converter, row, 1);
        const int64_t type = db_int(row, 2);
        const uint32_t thread = (uint32_t)db_int(row, 3);
        const int64_t domain = AS_NUMBER(g_hash_table_lookup(domains, AS_POINTER(db_int(row, 4))));
        const char *name = db_text(row, 6);
        if (type == TYPE_THREAD)
            write_name(converter, "thread", 0, thread, convert_string(converter, name));
        if (type == TYPE_CATEGORY)
            write_name(converter, "category", domain, db_int(row, 5),
                       convert_string(converter, name));
        if (type != TYPE_MARK && type != TYPE_PUSHED && type != TYPE_STARTED)
            continue;
        converter->dropped += !start;
        if (!start)
            continue;
        const int64_t until = end >= start ? end : INT64_MAX;
        const int depth =
            type == TYPE_PUSHED
                ? depth_of(stacks, AS_POINTER((uint64_t)db_int(row, 4) << 32 | thread), start,
                           until)
                : -1;
        if (type == TYPE_PUSHED && name)
            g_array_append_val(converter->ranges,
                               ((struct nvtx_range){start, until, without_numbers(name), thread}));
        DB_RUN(converter->out, "INSERT INTO nvtx_event VALUES (?,?, ?,?,?, ?,?, ?,?)",
               INT(convert_id(converter, "nvtx_event")), INT(type == TYPE_MARK), REF(domain),
               REF(convert_string(converter, name)), REF(db_int(row, 5)), INT(thread),
               INT_IF(depth >= 0, depth), INT(start), INT_IF(end >= start, end - start));
    }
}
