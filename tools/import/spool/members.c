#include "tools/import/spool/members.h"

#include "tools/base/arrays.h"

#define CACHED_LISTS_MAX 256

struct members {
    struct db *db;
    GHashTable *cached; /* by communicator: an array of its peers' world ranks (int32_t) */
};

struct members *members_new(struct db *db)
{
    struct members *members = g_new(struct members, 1);
    *members = (struct members){
        db, g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref)};
    db_execute(db, "CREATE TEMP TABLE member_list (comm INTEGER PRIMARY KEY, ranks BLOB)");
    return members;
}

void members_free(struct members *members)
{
    g_hash_table_destroy(members->cached);
    g_free(members);
}

/* Valid until the next call. */
static GArray *list_of(struct members *members, int64_t comm)
{
    GArray *ranks = g_hash_table_lookup(members->cached, AS_POINTER(comm));
    if (ranks)
        return ranks;
    if (g_hash_table_size(members->cached) == CACHED_LISTS_MAX)
        g_hash_table_remove_all(members->cached);
    g_hash_table_insert(members->cached, AS_POINTER(comm), ranks = ARRAY_OF(int32_t));
    sqlite3_stmt *row =
        DB_QUERY(members->db, "SELECT ranks FROM temp.member_list WHERE comm = ?", INT(comm));
    while (db_next(members->db, row)) {
        const void *stored = sqlite3_column_blob(row, 0);
        g_array_append_vals(ranks, stored, sqlite3_column_bytes(row, 0) / sizeof(int32_t));
    }
    return ranks;
}

void members_add(struct members *members, const struct record *record)
{
    const struct mpi_comm_record *comm = record->body;
    GArray *ranks = list_of(members, comm->comm);
    if (comm->first != ranks->len)
        return; /* an earlier piece was lost */
    g_array_append_vals(ranks, record->tail, record->head.tail_size / sizeof(int32_t));
    DB_RUN(members->db, "REPLACE INTO temp.member_list VALUES (?, ?)", INT(comm->comm),
           BLOB(ranks->data, ranks->len * sizeof(int32_t)));
    for (guint i = comm->first; i < ranks->len; i++) {
        int32_t world = g_array_index(ranks, int32_t, i);
        DB_RUN(members->db, "INSERT INTO mpi_member VALUES (NULL, ?,?,?)", INT(comm->comm), INT(i),
               INT_IF(world >= 0, world));
    }
}

int members_world_rank(struct members *members, int64_t comm, int peer)
{
    if (comm == COMM_WORLD || peer < 0)
        return peer;
    const GArray *ranks = list_of(members, comm);
    return (guint)peer < ranks->len ? g_array_index(ranks, int32_t, peer) : -1;
}
