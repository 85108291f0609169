/* Gives each communicator an id on which all its members agree, without sending a message.
 *
 * The id is a hash of the members' world ranks and of the communicator's *ancestry*. Usually that
 * is the parent's id, and the ordinal of the creating call among the parent's collectives. (Only
 * the collectives of one communicator have the same order on all ranks.) Without a common parent,
 * it is the tag, and the number of communicators that this process has seen with the same members
 * and tag. The id is cached in an attribute of the communicator. */
#include <stdlib.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "libtrace/core/base/search_tree.h"
#include "libtrace/probes/mpi/probe.h"

#define RANKS_PER_RECORD 4096
#define ID_BITS 48 /* exact as a JSON number */

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int keyval = MPI_KEYVAL_INVALID;

struct membership {
    uint64_t hash;
    uint64_t count;
};

struct ancestry {
    uint64_t tag;     /* a hash of the tag, or the parent's id */
    uint64_t ordinal; /* 0 without a parent */
};

struct known_comm {
    int64_t id;
    uint64_t collectives; /* no lock: MPI requires the program to order its collectives */
};

static int forget_comm(MPI_Comm comm, int key, void *known, void *unused)
{
    (void)comm, (void)key, (void)unused;
    free(known);
    return MPI_SUCCESS;
}

void comms_start(void)
{
    PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, forget_comm, &keyval, NULL);
}

static bool is_inter(MPI_Comm comm)
{
    int inter = 0;
    PMPI_Comm_test_inter(comm, &inter);
    return inter;
}

int comm_rank(MPI_Comm comm)
{
    int rank = 0;
    PMPI_Comm_rank(comm, &rank);
    return rank;
}

int comm_size(MPI_Comm comm)
{
    int size = 0;
    PMPI_Comm_size(comm, &size);
    return size;
}

int comm_peers(MPI_Comm comm)
{
    int size = 0;
    if (!is_inter(comm))
        return comm_size(comm);
    PMPI_Comm_remote_size(comm, &size);
    return size;
}

int comm_neighbours(MPI_Comm comm)
{
    int topology = MPI_UNDEFINED;
    int count = 0;
    int unused;
    PMPI_Topo_test(comm, &topology);
    if (topology == MPI_CART)
        PMPI_Cartdim_get(comm, &count);
    if (topology == MPI_GRAPH)
        PMPI_Graph_neighbors_count(comm, comm_rank(comm), &count);
    if (topology == MPI_DIST_GRAPH)
        PMPI_Dist_graph_neighbors_count(comm, &unused, &count, &unused);
    return topology == MPI_CART ? 2 * count : count;
}

bool comm_is_root(MPI_Comm comm, int root)
{
    return is_inter(comm) ? root == MPI_ROOT : root == comm_rank(comm);
}

/* Returns the world ranks of a group, or NULL, and frees the group. The caller frees the result. */
static int *world_ranks(MPI_Group group, int *size)
{
    MPI_Group world;
    bool has_world = lifetime_world_group(&world);
    PMPI_Group_size(group, size);
    int *ranks = has_world ? calloc(2 * (size_t)*size, sizeof *ranks) : NULL;
    if (ranks) {
        int *local = ranks + *size;
        for (int i = 0; i < *size; i++)
            local[i] = i;
        PMPI_Group_translate_ranks(group, *size, local, world, ranks);
    }
    if (has_world)
        PMPI_Group_free(&world);
    PMPI_Group_free(&group);
    return ranks;
}

/* The caller holds the lock. */
static int64_t next_id(uint64_t members, struct ancestry ancestry)
{
    static void *memberships;
    struct membership unique = {XXH3_64bits_withSeed(&ancestry, sizeof ancestry, members), 0};
    if (!ancestry.ordinal) {
        struct membership *known = find_or_add(&memberships, unique.hash, sizeof *known);
        if (!known)
            return COMM_NONE;
        unique.count = ++known->count;
    }
    return (int64_t)(XXH3_64bits(&unique, sizeof unique) >> (64 - ID_BITS) | 1);
}

static int64_t define_comm(MPI_Comm comm, struct ancestry ancestry)
{
    MPI_Group group;
    int size = 0;
    PMPI_Comm_group(comm, &group);
    int *ranks = world_ranks(group, &size);
    uint64_t hash = ranks ? XXH3_64bits(ranks, size * sizeof *ranks) : 0;
    if (is_inter(comm)) {
        free(ranks);
        PMPI_Comm_remote_group(comm, &group);
        ranks = world_ranks(group, &size);
        hash += ranks ? XXH3_64bits(ranks, size * sizeof *ranks) : 0; /* the same on both sides */
    }
    int64_t id = ranks ? next_id(hash, ancestry) : COMM_NONE;
    for (int first = 0; id != COMM_NONE && first < size; first += RANKS_PER_RECORD) {
        struct mpi_comm_record record = {id, (uint32_t)first, (uint32_t)size};
        int count = size - first < RANKS_PER_RECORD ? size - first : RANKS_PER_RECORD;
        warptrace_emit(RECORD_MPI_COMM, &record, sizeof record, ranks + first,
                       count * sizeof *ranks);
    }
    free(ranks);
    return id;
}

static struct reservation {
    struct reservation *next;
    MPI_Comm comm;
    int64_t id;
} * reservations;

/* The caller holds the lock. Returns COMM_NONE if no id is reserved for this communicator. */
static int64_t take_reserved_id(MPI_Comm comm)
{
    for (struct reservation **link = &reservations; *link; link = &(*link)->next) {
        struct reservation *reservation = *link;
        if (reservation->comm == comm) {
            int64_t id = reservation->id;
            *link = reservation->next;
            free(reservation);
            return id;
        }
    }
    return COMM_NONE;
}

static struct ancestry ancestry_of(const struct mpi_post *collective)
{
    return (struct ancestry){(uint64_t)collective->comm, collective->ordinal};
}

int64_t comm_derive_id(MPI_Comm parent, const struct mpi_post *collective)
{
    pthread_mutex_lock(&lock);
    int64_t id = define_comm(parent, ancestry_of(collective));
    pthread_mutex_unlock(&lock);
    return id;
}

void comm_reserve_id(MPI_Comm parent, MPI_Comm duplicate, const struct mpi_post *collective)
{
    struct reservation *reservation = malloc(sizeof *reservation);
    pthread_mutex_lock(&lock);
    if (reservation) {
        *reservation = (struct reservation){reservations, duplicate,
                                            define_comm(parent, ancestry_of(collective))};
        reservations = reservation;
    }
    pthread_mutex_unlock(&lock);
}

/* Returns false if the handle is not a communicator. The program's own call will report that
 * error. */
static bool look_up(MPI_Comm comm, struct known_comm **known)
{
    void *value = NULL;
    int found = 0;
    bool is_valid = PMPI_Comm_get_attr(comm, keyval, &value, &found) == MPI_SUCCESS;
    *known = is_valid && found ? value : NULL;
    return is_valid;
}

/* Returns NULL for an invalid communicator, or if there is no memory. The ancestry is used only for
 * a communicator that we have not seen before. */
static struct known_comm *find_or_define(MPI_Comm comm, struct ancestry ancestry)
{
    static struct known_comm world = {.id = COMM_WORLD};
    if (comm == MPI_COMM_WORLD)
        return &world;
    struct known_comm *known = NULL;
    if (IS_NO_COMM(comm) || keyval == MPI_KEYVAL_INVALID || !look_up(comm, &known) || known)
        return known;
    pthread_mutex_lock(&lock);
    look_up(comm, &known);
    if (!known && (known = calloc(1, sizeof *known))) {
        int64_t reserved = take_reserved_id(comm);
        known->id = reserved == COMM_NONE ? define_comm(comm, ancestry) : reserved;
        PMPI_Comm_set_attr(comm, keyval, known);
    }
    pthread_mutex_unlock(&lock);
    return known;
}

int64_t comm_id(MPI_Comm comm)
{
    const struct known_comm *known = find_or_define(comm, (struct ancestry){0});
    return known ? known->id : COMM_NONE;
}

void comm_name_by_origin(MPI_Comm comm, const struct mpi_post *collective)
{
    find_or_define(comm, ancestry_of(collective));
}

void comm_name_by_tag(MPI_Comm comm, int64_t number, const char *text)
{
    find_or_define(comm,
                   (struct ancestry){
                       XXH3_64bits_withSeed(text, text ? strlen(text) : 0, (uint64_t)number), 0});
}

uint64_t comm_count_collective(MPI_Comm comm)
{
    struct known_comm *known = find_or_define(comm, (struct ancestry){0});
    return known ? ++known->collectives : 0;
}
