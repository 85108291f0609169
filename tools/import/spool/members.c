#include "tools/import/spool/members.h"

#define CACHED_LISTS_MAX 256

struct members {
    struct writer *writer;
    GHashTable *cached; /* by communicator: an array of its peers' world ranks (int32_t) */
};

struct members *members_new(struct writer *writer)
{
    db_execute(writer->db, "CREATE TEMP TABLE member_list (comm INTEGER PRIMARY KEY, ranks BLOB)");
    return POOL_STRUCT(writer->pool, struct members, writer, POOL_ARRAY_TABLE(writer->pool));
}

/* The result is valid until the next call. */
static GArray *list_of(struct members *members, int64_t comm)
{
    GArray *ranks = TABLE_GET(members->cached, comm);
    if (ranks)
        return ranks;
    if (g_hash_table_size(members->cached) == CACHED_LISTS_MAX)
        g_hash_table_remove_all(members->cached);
    ranks = table_array(members->cached, comm, sizeof(int32_t));
    sqlite3_stmt *row = DB_QUERY(members->writer->db,
                                 "SELECT ranks FROM temp.member_list WHERE comm = ?", INT(comm));
    while (db_next(members->writer->db, row)) {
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
    DB_RUN(members->writer->db, "REPLACE INTO temp.member_list (comm, ranks) VALUES (?, ?)",
           INT(comm->comm), BLOB(ranks->data, ranks->len * sizeof(int32_t)));
    for (guint i = comm->first; i < ranks->len; i++)
        WRITE(members->writer, comm_member, .domain = DOMAIN_MPI, .comm = comm->comm,
              .comm_rank = i, .world_rank = null_if_negative(g_array_index(ranks, int32_t, i)));
}

int members_world_rank(struct members *members, int64_t comm, int peer)
{
    if (comm == COMM_WORLD || peer < 0)
        return peer;
    const GArray *ranks = list_of(members, comm);
    return (guint)peer < ranks->len ? g_array_index(ranks, int32_t, peer) : -1;
}
